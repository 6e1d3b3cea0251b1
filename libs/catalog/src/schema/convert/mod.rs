//! From the schemas of any OpenAPI version to true schemas.

mod subschemas;

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use serde_json::{Value, json};

use super::idioms::malformed;
use super::relaxation::{Change, Relaxations, Usage};
use super::targets::{Hidden, Targets};
use super::{REFERENCE_PREFIX, Schema, Schemas, joined, keywords, nullable, pattern};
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

    fn is_usable(&mut self, pattern: &'d str) -> bool {
        *self.usable_patterns.entry(pattern).or_insert_with(|| pattern::compiles(pattern))
    }
}
