//! Schemas that `$ref` and `allOf` join into one, and the fields that any of them marks as one-way.

use std::collections::{BTreeMap, HashSet};

use super::Direction;
use crate::CatalogError;
use crate::document::Node;

/// Each link of a chain of `allOf`s looks at all those after it, which takes quadratic time.
const MAX_JOINED_SCHEMAS: usize = 1_000;

/// The fields that are `readOnly` in a request or `writeOnly` in a response, each with its mark.
pub(super) fn one_way_fields(
    node: Node<'_>,
    direction: Direction,
) -> Result<BTreeMap<&str, Node<'_>>, CatalogError> {
    let keyword = if direction == Direction::Request { "readOnly" } else { "writeOnly" };
    let mut fields = BTreeMap::new();
    if ["properties", "required", "allOf"].iter().all(|keyword| node.get(keyword).is_none()) {
        return Ok(fields);
    }
    for part in conjunction(node)? {
        for (name, field) in part.map("properties")? {
            let mark = conjunction(field)?.into_iter().find_map(|part| part.get(keyword));
            fields.extend(mark.filter(|mark| mark.as_flag() == Some(true)).map(|mark| (name, mark)));
        }
    }
    Ok(fields)
}

/// `node`, and all that its `$ref` and `allOf` lead to.
pub(crate) fn conjunction(node: Node<'_>) -> Result<Vec<Node<'_>>, CatalogError> {
    reachable(node, &["allOf"])
}

/// The names that `node` or any of its parts and alternatives declares or requires. `None` if there are too many.
pub(super) fn field_names(node: Node<'_>) -> Option<HashSet<&str>> {
    let mut names = HashSet::new();
    for part in reachable(node, &["allOf", "anyOf", "oneOf"]).ok()? {
        let fields = part.map("properties").ok()?;
        names.extend(fields.iter().chain(&super::keywords::required(part, &fields)).map(|(name, _)| *name));
    }
    Some(names)
}

fn reachable<'d>(node: Node<'d>, keywords: &[&str]) -> Result<Vec<Node<'d>>, CatalogError> {
    let mut parts = vec![node];
    let mut seen = HashSet::new();
    let mut next = 0;
    while let Some(part) = parts.get(next).copied() {
        parts.extend(part.target()?.filter(|target| seen.insert(target.identity())));
        for keyword in keywords {
            parts.extend(part.list(keyword)?.into_iter().filter(|member| seen.insert(member.identity())));
        }
        if parts.len() > MAX_JOINED_SCHEMAS {
            return Err(
                node.error(format!("`allOf` and `$ref` may join at most {MAX_JOINED_SCHEMAS} schemas"))
            );
        }
        next += 1;
    }
    Ok(parts)
}
