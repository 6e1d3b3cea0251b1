//! Follows an example into its fields and items, and a schema into its parts and alternatives.

use serde_json::Value;

use super::{Change, Contradiction, Contradictions, Evidence, ExampleKind, Marks, kind_of};
use crate::document::Node;
use crate::schema::idioms::{is_patch_value, item_schemas, only_requires};
use crate::schema::{keywords, nullable};

impl<'d> Evidence<'d> {
    pub(super) fn check_children(
        &mut self,
        node: Node<'d>,
        value: &Value,
        marks: &Marks<'d>,
        depth: usize,
        found: &mut Contradictions<'d>,
    ) {
        if let Value::Array(items) = value {
            let (tuple, rest) = item_schemas(node).unwrap_or_default();
            for (item, schema) in
                items.iter().zip(tuple.into_iter().chain(std::iter::repeat(rest).map_while(|it| it)))
            {
                found.extend(self.check_member(schema, item, depth + 1));
            }
        }
        let Value::Object(fields) = value else { return };
        let declared = node.map("properties").unwrap_or_default();
        for (name, mark) in keywords::required(node, &declared) {
            // A shared schema's example may be of a reply, which has no password.
            let is_write_only = || declared.iter().any(|(it, field)| *it == name && field.is("writeOnly"));
            let is_excused =
                marks.contains_key(name) || (self.kind == ExampleKind::Schema && is_write_only());
            if !fields.contains_key(name) && !is_excused {
                let is_pinned =
                    node.list("required").unwrap_or_default().into_iter().chain([mark]).any(|it| {
                        it.is_from_overlay() && (it.value == name || it.identity() == mark.identity())
                    });
                let change = Change::Optional(name.into());
                found.push(Contradiction { schema: node, change, depth, is_pinned });
            }
        }
        let others = node.get("additionalProperties").filter(|_| node.get("patternProperties").is_none());
        for (name, field) in fields {
            let schema = declared.iter().find(|(declared, _)| declared == name).map(|(_, schema)| *schema);
            match (schema, marks.get(name.as_str()), others) {
                (Some(_), Some(_), _) if self.kind == ExampleKind::Schema => {}
                (Some(schema), ..) if is_patch_value(name, schema, &declared) => {}
                (Some(schema), mark, _) => {
                    let is_pinned = mark.is_some_and(|mark| mark.is_from_overlay());
                    found.extend(mark.map(|_| Contradiction {
                        schema,
                        change: Change::Writable,
                        depth,
                        is_pinned,
                    }));
                    found.extend(self.check_member(schema, field, depth + 1));
                }
                (None, _, Some(others)) if others.as_flag() == Some(false) => {
                    let mut contradiction = Contradiction::of(node, "additionalProperties", depth);
                    contradiction.is_pinned |=
                        node.get("properties").is_some_and(Node::is_trimmed_by_overlay);
                    found.push(contradiction);
                }
                (None, _, Some(others)) => found.extend(self.check_member(others, field, depth + 1)),
                (None, _, None) => {}
            }
        }
    }

    pub(super) fn check_combinations(
        &mut self,
        node: Node<'d>,
        value: &Value,
        marks: &Marks<'d>,
        depth: usize,
        found: &mut Contradictions<'d>,
    ) {
        for member in node.list("allOf").unwrap_or_default() {
            found.extend(self.check(member, value, marks, depth));
        }
        for keyword in ["anyOf", "oneOf"] {
            found.extend(self.check_union(node, keyword, value, marks, depth));
        }
        let mut holds = |keyword| Some(self.check(node.get(keyword)?, value, marks, depth).is_empty());
        if holds("not") == Some(true) {
            found.push(Contradiction::of(node, "not", depth));
        }
        if let Some(branch) = holds("if").and_then(|holds| node.get(if holds { "then" } else { "else" })) {
            found.extend(self.check(branch, value, marks, depth));
        }
    }

    /// What it takes for the value to fit the alternative that it comes closest to.
    fn check_union(
        &mut self,
        node: Node<'d>,
        keyword: &str,
        value: &Value,
        marks: &Marks<'d>,
        depth: usize,
    ) -> Contradictions<'d> {
        let alternatives = node.list(keyword).unwrap_or_default();
        let only_names_fields = alternatives.iter().all(|it| only_requires(it.value));
        let mut each = Vec::new();
        for alternative in
            alternatives.into_iter().filter(|it| value.is_null() || !nullable::is_bare_mark(*it))
        {
            each.push(self.check(alternative, value, marks, depth));
            if !only_names_fields && each.last().is_some_and(Vec::is_empty) {
                return Vec::new();
            }
        }
        if only_names_fields && !each.is_empty() {
            let fitting = each.iter().filter(|found| found.is_empty()).count();
            let is_met = fitting == 1 || (fitting > 1 && keyword == "anyOf");
            let mut broken = Contradiction::of(node, keyword, depth);
            broken.is_pinned |= each.iter().flatten().any(|it| it.is_pinned);
            return Vec::from_iter((!is_met).then_some(broken));
        }
        // Lower is closer: the right type, then the right tag (`"type": "image"`), then the fewest changes.
        let distance = |found: &Contradictions<'d>| {
            let is_wrong_tag = |it: &Contradiction<'d>| it.depth <= depth + 1 && it.drops(&["enum", "const"]);
            (found.iter().any(|it| it.is_about_type(depth)), found.iter().any(is_wrong_tag), found.len())
        };
        let is_pinned = each.iter().flatten().any(|it| it.is_pinned && it.is_about_type(depth));
        match each.into_iter().min_by_key(distance) {
            Some(closest) if distance(&closest).0 => {
                let union = Contradiction::of(node, keyword, depth);
                let change = Change::Alternative(kind_of(value));
                vec![Contradiction { change, is_pinned: is_pinned || union.is_pinned, ..union }]
            }
            closest => closest.unwrap_or_default(),
        }
    }
}
