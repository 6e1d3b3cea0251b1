//! From the schemas of any OpenAPI version to true schemas.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::relaxation::{Change, Relaxations, Usage};
use super::targets::{Hidden, Targets};
use super::{
    Keywords, READ_ONLY_FIELDS, REFERENCE_PREFIX, Schema, Schemas, Types, joined, keywords, nullable, pattern,
};
use crate::document::{Files, Node};
use crate::{CatalogError, Location, SourceSpec};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    Request,
    Response,
}

pub(crate) struct Converter<'d> {
    /// From OpenAPI 3.1, keywords beside a `$ref` apply; before it they are ignored.
    siblings_apply: bool,
    direction: Direction,
    schemas: Schemas,
    /// Those past the end of `schemas` wait to be converted, which keeps long chains of references off the stack.
    targets: Targets<'d>,
    usable_patterns: HashMap<&'d str, bool>,
    relaxations: Rc<Relaxations>,
    usage: Usage,
}

impl Schema {
    /// The true form of a schema that is a document of its own. MCP forbids following a `$ref` out of one.
    pub fn standalone(schema: &Value, direction: Direction) -> Result<Self, CatalogError> {
        let spec = SourceSpec::new("", Location::File("schema".into()));
        let mut refuse = |_: &Location| Err("a schema may refer only to its own parts".to_owned());
        let files = Files::alone(&spec, schema.clone(), &mut refuse);
        let mut converter = Converter::new(true, direction);
        let root = converter.convert(Some(files.root()))?;
        Ok(Self { root, store: Arc::new(converter.finish()) })
    }
}

impl<'d> Converter<'d> {
    pub fn new(siblings_apply: bool, direction: Direction) -> Self {
        let (schemas, targets, usable_patterns, relaxations, usage) = Default::default();
        Self { siblings_apply, direction, schemas, targets, usable_patterns, relaxations, usage }
    }

    pub fn relaxed_by(self, relaxations: Relaxations) -> Self {
        Self { relaxations: Rc::new(relaxations), ..self }
    }

    /// The relaxations within all that was converted since this was last called, in words.
    pub fn take_relaxations(&mut self) -> Vec<String> {
        self.usage.take(&self.relaxations)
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
            self.schemas.names.truncate(sound);
            self.usage.truncate(sound);
        }
        converted.map(|schema| if schema.is_object() { schema } else { json!({ "allOf": [schema] }) })
    }

    fn convert_with_targets(&mut self, node: Node<'d>) -> Result<Value, CatalogError> {
        let schema = self.value(node)?;
        self.usage.end_root();
        while let Some((hidden, target)) = self.targets.get(self.schemas.targets.len()) {
            let (index, known) = (self.schemas.targets.len(), self.targets.len());
            let (hidden, node, name) = (hidden.clone(), target.node, target.name);
            let converted =
                self.part(node, &hidden).inspect_err(|error| self.targets.mark_broken(index, error))?;
            self.targets.found_in(index, known);
            self.usage.end_target();
            self.schemas.targets.push(converted);
            self.schemas.names.push(name.into());
        }
        Ok(schema)
    }

    /// A schema for a value of its own, such as a field or an item.
    fn value(&mut self, node: Node<'d>) -> Result<Value, CatalogError> {
        self.part(node, &Hidden::default())
    }

    /// A schema that describes a value together with others, which hide the fields in `inherited`.
    fn part(&mut self, node: Node<'d>, inherited: &Hidden<'d>) -> Result<Value, CatalogError> {
        if !node.value.is_object() {
            return Ok(malformed(node));
        }
        let target = node.target()?;
        let mut schema = keywords::annotations(node);
        let mut hidden = inherited.clone();
        if target.is_none() || self.siblings_apply {
            hidden.names.extend(joined::one_way_fields(node, self.direction)?.into_keys());
            keywords::add_assertions(node, &mut schema);
            if let Some(pattern) = node.text("pattern").filter(|pattern| self.is_usable(pattern)) {
                schema.insert("pattern".into(), pattern.into());
            }
            self.add_fields(node, &hidden, &mut schema)?;
            self.add_subschemas(node, &mut schema)?;
            self.add_combinations(node, &hidden, &mut schema)?;
        }
        if let Some((reference, target)) = node.reference().zip(target) {
            node.chain()?;
            let index = self.targets.add(reference, target, hidden, self.direction)?;
            self.usage.refers_to(index);
            schema.insert("$ref".into(), format!("{REFERENCE_PREFIX}{index}").into());
        }
        let mut is_nullable = nullable::is_marked(node);
        for (index, change) in self.relaxations.at(node) {
            self.usage.applies(index);
            is_nullable |= *change == Change::Nullable;
            change.apply(&mut schema);
        }
        Ok(if is_nullable { nullable::or_null(schema) } else { schema.into() })
    }

    fn add_fields(
        &mut self,
        node: Node<'d>,
        hidden: &Hidden<'d>,
        schema: &mut Keywords,
    ) -> Result<(), CatalogError> {
        let declared = node.map("properties")?;
        if node.get("properties").is_some() {
            let (mut fields, mut read_only) = (Keywords::new(), Vec::new());
            for (name, field) in &declared {
                let is_writable =
                    || self.relaxations.at(*field).any(|(_, change)| *change == Change::Writable);
                if hidden.names.contains(name) && self.direction == Direction::Request && !is_writable() {
                    read_only.push(*name);
                } else if is_patch_value(name, *field, &declared) {
                    fields.insert((*name).into(), keywords::annotations(*field).into());
                } else {
                    fields.insert((*name).into(), self.value(*field)?);
                }
            }
            schema.insert("properties".into(), fields.into());
            schema.extend((!read_only.is_empty()).then(|| (READ_ONLY_FIELDS.into(), read_only.into())));
        }
        let mut has_unusable_pattern = false;
        for keyword in
            ["patternProperties", "dependentSchemas"].into_iter().filter(|it| node.get(it).is_some())
        {
            let mut fields = Keywords::new();
            for (name, field) in node.map(keyword)? {
                if keyword == "patternProperties" && !self.is_usable(name) {
                    has_unusable_pattern = true;
                } else {
                    fields.insert(name.into(), self.value(field)?);
                }
            }
            schema.insert(keyword.into(), fields.into());
        }
        if let Some(others) = node.get("additionalProperties").filter(|_| !has_unusable_pattern) {
            schema.insert("additionalProperties".into(), self.value(others)?);
        }
        let required = keywords::required(node, &declared).into_iter().map(|(name, _)| name);
        let required: IndexSet<_> = required.filter(|name| !hidden.names.contains(name)).collect();
        if !required.is_empty() && !hidden.is_unknown {
            schema.insert("required".into(), required.into_iter().collect());
        }
        Ok(())
    }

    fn add_subschemas(&mut self, node: Node<'d>, schema: &mut Keywords) -> Result<(), CatalogError> {
        let (tuple, rest) = item_schemas(node)?;
        let tuple = tuple.into_iter().map(|item| self.value(item)).collect::<Result<Vec<_>, _>>()?;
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
        if let Some(mut options) = keywords::item_options(node) {
            if let Some(description) = schema.get("items").and_then(|items| items.get("description")) {
                options["description"] = description.clone();
            }
            schema.insert("items".into(), options);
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

/// The schemas of a list's first items, and that of the rest.
pub(super) fn item_schemas(node: Node<'_>) -> Result<(Vec<Node<'_>>, Option<Node<'_>>), CatalogError> {
    // Before 2020-12, a tuple was a list under `items`. With one entry, authors mean "all like this".
    Ok(match node.get("items") {
        Some(items) if items.value.as_array().is_some_and(|all| all.len() > 1) => {
            (items.items(), node.get("additionalItems"))
        }
        Some(items) if items.value.is_array() => (node.list("prefixItems")?, items.items().pop()),
        items => (node.list("prefixItems")?, items),
    })
}

/// What is meant where a schema is due, but no mapping stands.
fn malformed(node: Node<'_>) -> Value {
    match (node.as_flag(), Types::named(node.value)) {
        (Some(truth), _) => truth.into(),
        _ if node.value.is_null() || node.is_empty() => json!({}),
        (_, types) if types != Types::ANY => json!({ "type": types.to_value() }),
        _ => {
            node.warn("expected a schema, such as `{type: string}`");
            json!({})
        }
    }
}

/// A JSON Patch's `value` is any JSON (RFC 6902 §4), which generators for C# and Java write as `type: object`.
pub(super) fn is_patch_value(name: &str, field: Node<'_>, siblings: &[(&str, Node<'_>)]) -> bool {
    let is_patch = || ["op", "path"].iter().all(|wanted| siblings.iter().any(|(name, _)| name == wanted));
    name == "value" && field.text("type") == Some("object") && field.get("properties").is_none() && is_patch()
}

/// Whether a schema says nothing but which fields must be present.
pub(super) fn only_requires(schema: &Value) -> bool {
    let is_incidental = |keyword: &String| matches!(keyword.as_str(), "required" | "description" | "type");
    schema
        .as_object()
        .is_some_and(|schema| schema.contains_key("required") && schema.keys().all(is_incidental))
}
