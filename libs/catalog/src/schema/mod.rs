//! Schemas in two forms. The *true* form is JSON Schema 2020-12 whose `$ref`s point into a store that a
//! source's tools share; it validates calls. The *published* form is inlined, bounded and never stricter.

mod convert;
mod depth;
mod diagnosis;
mod evidence;
mod fields;
mod idioms;
mod joined;
mod keywords;
mod leaf;
mod nullable;
mod number;
mod object;
mod pattern;
mod portable;
mod publish;
mod relaxation;
mod render;
mod repair;
mod reply_shapes;
mod targets;
mod types;
mod unique;
mod validator;
mod violation;

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use serde_json::{Map, Value};

pub(crate) use self::convert::{Converter, Direction};
pub(crate) use self::evidence::{Evidence, ExampleKind, shape_of};
pub(crate) use self::fields::{Level, Schema};
pub(crate) use self::joined::conjunction;
pub(crate) use self::number::write_integers_plainly;
pub(crate) use self::object::Object;
pub use self::publish::MAX_SCHEMA_BYTES;
pub(crate) use self::publish::{Property, publish, publish_whole};
pub(crate) use self::repair::{converted, is_blank};
pub use self::reply_shapes::{ReplyShapes, Shape};
pub(crate) use self::types::Types;
pub(crate) use self::validator::LazyValidator;
pub(crate) use self::violation::Violation;
use crate::document::children;

type Keywords = Map<String, Value>;

const REFERENCE_PREFIX: &str = "#/$defs/";
/// A keyword of our own: the `readOnly` fields that a request schema leaves out of its `properties`.
const READ_ONLY_FIELDS: &str = "x-read-only";
/// How many unions a question about one schema may look through; documents can make that exponential.
const MAX_UNIONS: usize = 256;

/// The targets of every `$ref` in one source's true schemas.
#[derive(Debug, Default)]
pub(crate) struct Schemas {
    targets: Vec<Value>,
    /// What the source calls each target.
    names: Vec<String>,
    /// From the address of each schema within a target to that target's index.
    owners: OnceLock<HashMap<usize, usize>>,
    oversized: publish::Oversized,
}

impl FromIterator<(String, Value)> for Schemas {
    fn from_iter<I: IntoIterator<Item = (String, Value)>>(named: I) -> Self {
        let (names, targets) = named.into_iter().unzip();
        Self { names, targets, ..Self::default() }
    }
}

impl Schemas {
    /// A schema that stands for the target at `index`.
    pub fn reference(index: usize) -> Value {
        Value::from_iter([("$ref", format!("{REFERENCE_PREFIX}{index}"))])
    }

    fn target(&self, schema: &Keywords) -> Option<(usize, &Value)> {
        let index = schema.get("$ref")?.as_str()?.strip_prefix(REFERENCE_PREFIX)?.parse().ok()?;
        Some((index, self.targets.get(index)?))
    }

    /// Everything that a value of `schemas` must satisfy at once: themselves, their `$ref`s and their
    /// `allOf` members, outermost first.
    fn parts<'a>(&'a self, schemas: &[&'a Value]) -> Vec<&'a Keywords> {
        let mut parts = Vec::new();
        let mut followed = HashSet::new();
        let mut pending: Vec<_> = schemas.iter().rev().copied().collect();
        while let Some(schema) = pending.pop() {
            let Some(part) = schema.as_object() else { continue };
            pending.extend(list(part, "allOf").iter().rev());
            pending.extend(self.target(part).filter(|(index, _)| followed.insert(*index)).map(|(_, to)| to));
            parts.push(part);
        }
        parts
    }

    /// The parts of `schema` and of each of its alternatives.
    fn possibilities<'a>(&'a self, schema: &'a Value) -> Vec<&'a Keywords> {
        let mut found = self.parts(&[schema]);
        let mut seen = HashSet::new();
        let mut next = 0;
        while let Some(part) = found.get(next).copied() {
            let parts = self.parts(&list(part, "anyOf").iter().collect::<Vec<_>>());
            found.extend(parts.into_iter().filter(|part| seen.insert(std::ptr::from_ref(*part))));
            next += 1;
        }
        found
    }

    /// Whether `schema` may stand for the bytes of a file, or for a list of files.
    pub fn is_file(&self, schema: &Value) -> bool {
        let is_binary = |part: &&Keywords| part.get("format").is_some_and(|format| format == "binary");
        let parts = self.possibilities(schema);
        let mut items = parts.iter().filter_map(|part| part.get("items"));
        parts.iter().any(is_binary) || items.any(|item| self.possibilities(item).iter().any(is_binary))
    }

    /// The fields of any alternative of `schema` that hold files.
    pub fn file_fields(&self, schema: &Value) -> Vec<String> {
        let fields = self.possibilities(schema).into_iter().flat_map(properties);
        fields.filter(|(_, field)| self.is_file(field)).map(|(name, _)| name.clone()).collect()
    }

    /// The `default` of `schema`, if that is a value which it allows and which means something.
    pub fn default_of<'a>(&'a self, schema: &'a Value) -> Option<&'a Value> {
        let parts = self.parts(&[schema]);
        let is_listed =
            |default| first(&parts, "enum").is_none_or(|all| children(all).any(|it| it == default));
        first(&parts, "default").filter(|it| *it != "" && self.types(schema).admits(it) && is_listed(*it))
    }

    /// Whether `schema` says nothing of what is inside an object or a list.
    pub fn is_unstructured(&self, schema: &Value) -> bool {
        let says = |part: &&Keywords| {
            let is_stated =
                |key| part.get(key).is_some_and(|it| *it == false || children(it).next().is_some());
            ["properties", "additionalProperties", "patternProperties", "items", "anyOf"]
                .into_iter()
                .any(is_stated)
        };
        !self.parts(&[schema]).iter().any(says)
    }

    pub fn description<'a>(&'a self, schema: &'a Value) -> Option<&'a str> {
        first(&self.parts(&[schema]), "description")?.as_str()
    }
}

fn list<'a>(schema: &'a Keywords, keyword: &str) -> &'a [Value] {
    schema.get(keyword).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

fn properties(schema: &Keywords) -> impl Iterator<Item = (&String, &Value)> {
    schema.get("properties").and_then(Value::as_object).into_iter().flatten()
}

fn first<'a>(parts: &[&'a Keywords], keyword: &str) -> Option<&'a Value> {
    parts.iter().find_map(|part| part.get(keyword))
}

/// `X`, if the alternatives are `X` alone, or `X` and null.
fn sole_alternative(alternatives: &[Value]) -> Option<&Value> {
    let mut others = alternatives.iter().filter(|alternative| alternative["type"] != "null");
    others.next().filter(|_| others.next().is_none())
}
