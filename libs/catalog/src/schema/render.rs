//! From a true schema to a published one: no `$ref`, no `allOf`, no cycle, and a bounded size.
//!
//! Every step may drop a constraint but never adds one. That is why `not`, `if` and `oneOf` are left
//! out: under them, a looser subschema makes the whole stricter.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::leaf::{add_note, assertions, set_types};
use super::nullable::allow_null;
use super::object::merged_fields;
use super::types::stated_types;
use super::{Keywords, Property, Schemas, Types, first, list, sole_alternative};
use crate::text::shorten;

const MAX_DESCRIPTION_BYTES: usize = 1024;
const STRUCTURE: [&str; 5] = ["properties", "additionalProperties", "items", "prefixItems", "anyOf"];
/// How many levels below an argument keep their structure, and how many their descriptions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Detail {
    pub depth: usize,
    pub described_depth: usize,
}

/// Renders one argument, giving up (`None`) as soon as it has spent its budget.
pub(super) struct Renderer<'a> {
    schemas: &'a Schemas,
    portable: bool,
    detail: Detail,
    budget: usize,
    spent: usize,
    /// The structured parts of each schema being rendered. Meeting the same again is a cycle.
    ancestors: Vec<Vec<*const Keywords>>,
    /// Finding a stub's types may look through many unions, and the same stub ends many branches.
    stub_types: HashMap<Vec<*const Keywords>, Types>,
}

impl<'a> Renderer<'a> {
    pub fn new(schemas: &'a Schemas, portable: bool, detail: Detail, budget: usize) -> Self {
        Self {
            schemas,
            portable,
            detail,
            budget,
            spent: 0,
            ancestors: Vec::new(),
            stub_types: HashMap::new(),
        }
    }

    /// The published schema and its size.
    pub fn argument(mut self, property: &Property<'a>) -> Option<(Value, usize)> {
        let mut schema = self.render(&[property.schema], 0, &[], property.description)?;
        // Clients send an argument with no stated type as JSON text.
        if !schema.contains_key("type") && !schema.contains_key("anyOf") {
            set_types(&mut schema, Types::ANY);
        }
        if schema.get("format").is_some_and(|format| format == "int64") && schema["type"] != "string" {
            add_note(&mut schema, "Above 2^53, pass it as a string.");
        }
        add_note(&mut schema, property.note);
        Some(measured(schema)).filter(|(_, bytes)| *bytes <= self.budget)
    }

    /// The least that can be said of an argument: its type, and what fits of its description.
    pub fn outline(self, property: &Property<'a>) -> (Value, usize) {
        let mut schema = Keywords::new();
        set_types(&mut schema, self.schemas.types(property.schema));
        let room = self.budget.saturating_sub(measured(schema.clone()).1 + 20) / 2;
        if let Some(text) =
            property.description.or(self.schemas.description(property.schema)).filter(|_| room > 20)
        {
            add_note(&mut schema, &shorten(text, room.min(MAX_DESCRIPTION_BYTES)));
        }
        measured(schema)
    }

    /// Renders the conjunction of `schemas`. `chosen` holds the unions that they are an alternative of.
    fn render(
        &mut self,
        schemas: &[&'a Value],
        depth: usize,
        chosen: &[*const Keywords],
        description: Option<&'a str>,
    ) -> Option<Keywords> {
        let parts = self.schemas.parts(schemas);
        let mut schema = assertions(&parts, self.portable);
        let description = description.or_else(|| first(&parts, "description")?.as_str());
        if let Some(text) = description.filter(|_| depth <= self.detail.described_depth) {
            let notes =
                schema.insert("description".into(), shorten(text.trim(), MAX_DESCRIPTION_BYTES).into());
            add_note(&mut schema, notes.as_ref().and_then(Value::as_str).unwrap_or_default());
        }
        // An estimate that errs low, apart from the work of gathering parts; `argument` measures exactly.
        self.spend(parts.len() + schema.iter().map(|(key, value)| key.len() + weight(value)).sum::<usize>())?;

        let structured = parts.iter().filter(|part| STRUCTURE.iter().any(|key| part.contains_key(*key)));
        let identity: Vec<_> = structured.map(|part| std::ptr::from_ref(*part)).collect();
        let is_cycle = self.ancestors.contains(&identity);
        if is_cycle || self.ancestors.len() > 4 * self.detail.depth + 2 {
            return Some(self.stub(schema, &parts, "Same shape as the enclosing value of its kind."));
        }
        self.ancestors.push(if identity.is_empty() { vec![std::ptr::null()] } else { identity });
        let schema = self.structure(schema, &parts, depth, chosen);
        self.ancestors.pop();
        schema
    }

    fn structure(
        &mut self,
        mut schema: Keywords,
        parts: &[&'a Keywords],
        depth: usize,
        chosen: &[*const Keywords],
    ) -> Option<Keywords> {
        let is_open_union =
            |part: &&&Keywords| part.contains_key("anyOf") && !chosen.contains(&std::ptr::from_ref(**part));
        let union = parts.iter().find(is_open_union);
        let alternatives = union.map_or(&[][..], |part| list(part, "anyOf"));
        let chosen: Vec<_> =
            chosen.iter().copied().chain(union.map(|part| std::ptr::from_ref(*part))).collect();
        let has_children = parts.iter().any(|part| STRUCTURE[..4].iter().any(|key| part.contains_key(*key)));

        if let Some(only) = sole_alternative(alternatives).filter(|_| !has_children) {
            let mut inner = self.render(&[only], depth, &chosen, None)?;
            if alternatives.len() > 1 {
                allow_null(&mut inner);
                if let Some(Value::Array(nested)) = inner.get_mut("anyOf")
                    && !nested.iter().any(|one| one["type"] == "null")
                {
                    nested.push(json!({ "type": "null" }));
                }
            }
            inner.extend(schema);
            return Some(inner);
        }
        if depth >= self.detail.depth && (has_children || union.is_some()) {
            return Some(self.stub(schema, parts, "Inner detail is not shown."));
        }
        let types = stated_types(parts);
        if types.contains(Types::OBJECT) {
            self.add_fields(&mut schema, parts, depth + 1)?;
        }
        if types.contains(Types::ARRAY) {
            self.add_items(&mut schema, parts, depth + 1)?;
        }
        if union.is_some() {
            let each = alternatives.iter().map(|one| self.render(&[one], depth + 1, &chosen, None));
            let mut each: Vec<_> = each.collect::<Option<_>>()?;
            // Alternatives that were cut short look alike.
            each.dedup();
            schema.insert("anyOf".into(), each.into());
        }
        if types != Types::ANY {
            set_types(&mut schema, types);
        }
        Some(schema)
    }

    fn add_fields(&mut self, schema: &mut Keywords, parts: &[&'a Keywords], depth: usize) -> Option<()> {
        let (fields, mut required) = merged_fields(parts);
        required.retain(|name| fields.contains_key(name));
        let mut properties = Keywords::new();
        for (name, schemas) in fields {
            self.spend(name.len() + 5)?;
            properties.insert(name.into(), self.render(&schemas, depth, &[], None)?.into());
        }
        if !properties.is_empty() {
            schema.insert("properties".into(), properties.into());
        }
        if !required.is_empty() {
            schema.insert("required".into(), required.into_iter().collect());
        }
        let others = match first(parts, "additionalProperties") {
            _ if first(parts, "patternProperties").is_some() => true.into(),
            Some(others @ Value::Object(_)) => self.render(&[others], depth, &[], None)?.into(),
            Some(others) => others.clone(),
            None => return Some(()),
        };
        schema.insert("additionalProperties".into(), others);
        Some(())
    }

    fn add_items(&mut self, schema: &mut Keywords, parts: &[&'a Keywords], depth: usize) -> Option<()> {
        let items: Vec<_> = parts.iter().filter_map(|part| part.get("items")).collect();
        if let Some(Value::Array(tuple)) = first(parts, "prefixItems") {
            let each = tuple.iter().map(|item| self.render(&[item], depth, &[], None));
            schema.insert("prefixItems".into(), each.collect::<Option<_>>()?);
        } else if !items.is_empty() {
            schema.insert("items".into(), self.render(&items, depth, &[], None)?.into());
        }
        Some(())
    }

    /// A schema cut short: it keeps its type and allows anything inside.
    fn stub(&mut self, mut schema: Keywords, parts: &[&Keywords], note: &str) -> Keywords {
        let identity = parts.iter().map(|part| std::ptr::from_ref(*part)).collect();
        let types = *self.stub_types.entry(identity).or_insert_with(|| self.schemas.types_of(parts));
        if types != Types::ANY {
            set_types(&mut schema, types);
        }
        if types & (Types::OBJECT | Types::ARRAY) != Types::NONE {
            add_note(&mut schema, note);
        }
        schema
    }

    fn spend(&mut self, bytes: usize) -> Option<()> {
        self.spent += bytes;
        (self.spent <= self.budget).then_some(())
    }
}

fn weight(value: &Value) -> usize {
    value.as_str().map_or_else(|| value.to_string().len(), str::len) + 4
}

fn measured(schema: Keywords) -> (Value, usize) {
    let schema = Value::from(schema);
    let bytes = schema.to_string().len();
    (schema, bytes)
}
