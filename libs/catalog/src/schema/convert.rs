//! From the schemas of any OpenAPI version to true schemas.

use std::collections::{BTreeSet, HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use super::{Keywords, REFERENCE_PREFIX, Schemas, keywords, nullable, pattern};
use crate::CatalogError;
use crate::document::Node;

const MAX_SHARED_SCHEMAS: usize = 200_000;
/// Each link of a chain of `allOf`s looks at all those after it, which takes quadratic time.
const MAX_JOINED_SCHEMAS: usize = 1_000;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    Request,
    Response,
}

/// Fields that some part of their object marks `readOnly` (in a request) or `writeOnly` (in a response). A
/// request leaves them out. A response only need not have them, so that one which leaks can be redacted.
type Hidden<'d> = BTreeSet<&'d str>;

/// The identity of what a `$ref` points at, and the fields that the referrer hides.
type Target<'d> = (usize, Hidden<'d>);

/// Converts schemas, storing each `$ref` target once however many operations reach it.
pub(crate) struct Converter<'d> {
    /// From OpenAPI 3.1, keywords beside a `$ref` apply; before it they are ignored.
    siblings_apply: bool,
    direction: Direction,
    schemas: Schemas,
    /// Every target seen, by index in `schemas`. Those past its end wait to be converted, which keeps
    /// long chains of references off the stack.
    targets: IndexMap<Target<'d>, Found<'d>>,
    /// Targets that lead to an error, so that each further operation does not search for it again.
    broken: HashMap<Target<'d>, CatalogError>,
    usable_patterns: HashMap<&'d str, bool>,
}

struct Found<'d> {
    node: Node<'d>,
    /// The index of the first target that referred to it.
    referrer: Option<usize>,
}

impl<'d> Converter<'d> {
    pub fn new(siblings_apply: bool, direction: Direction) -> Self {
        let (schemas, targets, broken, usable_patterns) = Default::default();
        Self { siblings_apply, direction, schemas, targets, broken, usable_patterns }
    }

    pub fn schemas(&self) -> &Schemas {
        &self.schemas
    }

    pub fn finish(self) -> Schemas {
        self.schemas
    }

    /// The true form of a schema, always an object. An absent one allows anything.
    pub fn convert(&mut self, node: Option<Node<'d>>) -> Result<Value, CatalogError> {
        let Some(node) = node else { return Ok(json!({})) };
        let sound = self.targets.len();
        let converted = self.convert_with_targets(node);
        if converted.is_err() {
            // Whatever else reaches the broken schema must fail too.
            self.targets.truncate(sound);
            self.schemas.targets.truncate(sound);
        }
        converted.map(|schema| if schema.is_object() { schema } else { json!({ "allOf": [schema] }) })
    }

    fn convert_with_targets(&mut self, node: Node<'d>) -> Result<Value, CatalogError> {
        let schema = self.value(node)?;
        while let Some(((_, hidden), found)) = self.targets.get_index(self.schemas.targets.len()) {
            let (index, known) = (self.schemas.targets.len(), self.targets.len());
            let converted =
                self.part(found.node, &hidden.clone()).inspect_err(|error| self.mark_broken(index, error))?;
            self.targets[known..].values_mut().for_each(|found| found.referrer = Some(index));
            self.schemas.targets.push(converted);
        }
        Ok(schema)
    }

    /// Marks the target at `index` as broken, and each on the way to it.
    fn mark_broken(&mut self, index: usize, error: &CatalogError) {
        let way = std::iter::successors(self.targets.get_index(index), |(_, found)| {
            self.targets.get_index(found.referrer?)
        });
        self.broken.extend(way.map(|(target, _)| (target.clone(), error.clone())));
    }

    /// A schema for a value of its own, such as a field or an item.
    fn value(&mut self, node: Node<'d>) -> Result<Value, CatalogError> {
        self.part(node, &Hidden::new())
    }

    /// A schema that describes a value together with others, which hide the fields in `inherited`.
    fn part(&mut self, node: Node<'d>, inherited: &Hidden<'d>) -> Result<Value, CatalogError> {
        match node.value {
            Value::Object(_) => {}
            Value::Bool(_) => return Ok(node.value.clone()),
            Value::Null => return Ok(json!({})),
            _ => return Err(node.error("expected a schema, such as `{type: string}`")),
        }
        let target = node.target()?;
        let mut schema = keywords::annotations(node);
        let mut hidden = inherited.clone();
        if target.is_none() || self.siblings_apply {
            if ["properties", "required", "allOf"].iter().any(|keyword| node.get(keyword).is_some()) {
                hidden.extend(one_way_fields(node, self.direction)?);
            }
            keywords::add_assertions(node, &mut schema);
            if let Some(pattern) = node.text("pattern").filter(|pattern| self.is_usable(pattern)) {
                schema.insert("pattern".into(), pattern.into());
            }
            self.add_fields(node, &hidden, &mut schema)?;
            self.add_subschemas(node, &mut schema)?;
            self.add_combinations(node, &hidden, &mut schema)?;
        }
        if let Some(target) = target {
            node.chain()?;
            schema.insert("$ref".into(), self.reference(target, hidden)?.into());
        }
        Ok(nullable::apply(node, schema))
    }

    fn reference(&mut self, target: Node<'d>, hidden: Hidden<'d>) -> Result<String, CatalogError> {
        if self.targets.len() >= MAX_SHARED_SCHEMAS {
            return Err(target.error(format!("a source may refer to at most {MAX_SHARED_SCHEMAS} schemas")));
        }
        let key = (target.identity(), hidden);
        if let Some(error) = self.broken.get(&key) {
            return Err(error.clone());
        }
        let entry = self.targets.entry(key);
        let index = entry.index();
        entry.or_insert(Found { node: target, referrer: None });
        Ok(format!("{REFERENCE_PREFIX}{index}"))
    }

    fn add_fields(
        &mut self,
        node: Node<'d>,
        hidden: &Hidden<'d>,
        schema: &mut Keywords,
    ) -> Result<(), CatalogError> {
        let mut has_unusable_pattern = false;
        for keyword in ["properties", "patternProperties", "dependentSchemas"] {
            let Some(declared) = node.get(keyword) else { continue };
            let mut fields = Keywords::new();
            for (name, field) in declared.fields()? {
                if keyword == "patternProperties" && !self.is_usable(name) {
                    has_unusable_pattern = true;
                } else if !hidden.contains(name) || self.direction == Direction::Response {
                    fields.insert(name.into(), self.value(field)?);
                }
            }
            schema.insert(keyword.into(), fields.into());
        }
        if let Some(others) = node.get("additionalProperties").filter(|_| !has_unusable_pattern) {
            schema.insert("additionalProperties".into(), self.value(others)?);
        }
        let required = node.value["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let required: IndexSet<_> = required.filter(|name| !hidden.contains(name)).collect();
        if !required.is_empty() {
            schema.insert("required".into(), required.into_iter().collect());
        }
        Ok(())
    }

    fn add_subschemas(&mut self, node: Node<'d>, schema: &mut Keywords) -> Result<(), CatalogError> {
        // Before 2020-12, a tuple was a list under `items`. With one entry, authors mean "all like this".
        let (tuple, rest) = match node.list("items").as_deref() {
            Ok([only]) => ("prefixItems", Some(*only)),
            Ok([_, _, ..]) => ("items", node.get("additionalItems")),
            Ok([]) => ("prefixItems", None),
            Err(_) => ("prefixItems", node.get("items")),
        };
        let tuple =
            node.list(tuple)?.into_iter().map(|item| self.value(item)).collect::<Result<Vec<_>, _>>()?;
        if !tuple.is_empty() {
            schema.insert("prefixItems".into(), tuple.into());
        }
        let others = [
            "contains",
            "propertyNames",
            "not",
            "if",
            "then",
            "else",
            "unevaluatedProperties",
            "unevaluatedItems",
        ];
        for (keyword, subschema) in
            others.map(|key| (key, node.get(key))).into_iter().chain([("items", rest)])
        {
            if let Some(subschema) = subschema {
                schema.insert(keyword.into(), self.value(subschema)?);
            }
        }
        Ok(())
    }

    fn add_combinations(
        &mut self,
        node: Node<'d>,
        hidden: &Hidden<'d>,
        schema: &mut Keywords,
    ) -> Result<(), CatalogError> {
        let mut members = |keyword| -> Result<Vec<Value>, CatalogError> {
            let convert = |member| match keyword {
                "anyOf" | "oneOf" if nullable::is_bare_mark(member) => Ok(json!({ "type": "null" })),
                _ => self.part(member, hidden),
            };
            node.list(keyword)?.into_iter().map(convert).collect()
        };
        let (mut all, mut any, mut one) = (members("allOf")?, members("anyOf")?, members("oneOf")?);
        // The alternatives of real `oneOf`s overlap, told apart by a `discriminator` or not at all, so
        // "exactly one" would refuse valid calls. It is kept where it only says which fields go together.
        if !one.iter().all(only_requires) {
            let alternatives = std::mem::take(&mut one);
            if any.is_empty() { any = alternatives } else { all.push(json!({ "anyOf": alternatives })) }
        }
        for (keyword, members) in [("allOf", all), ("anyOf", any), ("oneOf", one)] {
            if !members.is_empty() {
                schema.insert(keyword.into(), members.into());
            }
        }
        Ok(())
    }

    fn is_usable(&mut self, pattern: &'d str) -> bool {
        *self.usable_patterns.entry(pattern).or_insert_with(|| pattern::compiles(pattern))
    }
}

/// Whether a schema says nothing but which fields must be present.
pub(super) fn only_requires(schema: &Value) -> bool {
    let is_incidental = |keyword: &String| matches!(keyword.as_str(), "required" | "description" | "type");
    schema
        .as_object()
        .is_some_and(|schema| schema.contains_key("required") && schema.keys().all(is_incidental))
}

/// The fields that `node`, its `$ref` or its `allOf` members mark as for the other direction only.
fn one_way_fields(node: Node<'_>, direction: Direction) -> Result<Hidden<'_>, CatalogError> {
    let mark = if direction == Direction::Request { "readOnly" } else { "writeOnly" };
    let mut hidden = Hidden::new();
    for part in conjunction(node)? {
        for (name, field) in part.map("properties")? {
            if conjunction(field)?.iter().find_map(|part| part.flag(mark)) == Some(true) {
                hidden.insert(name);
            }
        }
    }
    Ok(hidden)
}

fn conjunction(node: Node<'_>) -> Result<Vec<Node<'_>>, CatalogError> {
    let mut parts = vec![node];
    let mut seen = HashSet::new();
    let mut next = 0;
    while let Some(part) = parts.get(next).copied() {
        let more = part.target()?.into_iter().chain(part.list("allOf")?);
        parts.extend(more.filter(|part| seen.insert(part.identity())));
        if parts.len() > MAX_JOINED_SCHEMAS {
            return Err(
                node.error(format!("`allOf` and `$ref` may join at most {MAX_JOINED_SCHEMAS} schemas"))
            );
        }
        next += 1;
    }
    Ok(parts)
}
