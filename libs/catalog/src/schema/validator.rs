//! Validators, compiled on first use: most of a large API's tools are never called.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use jsonschema::Validator;
use parking_lot::Mutex;
use serde_json::Value;

use super::depth::{Depths, MAX_DEPTH};
use super::diagnosis::{Diagnosis, Report, parsed};
use super::unique::UniqueItems;
use super::violation::Kind;
use super::{Keywords, Schemas, Violation, properties};
use crate::document::address;

/// Text may hold an object whose own fields are text that holds numbers.
const REPAIR_ROUNDS: usize = 3;
/// The keywords that a [`Diagnosis`] follows itself, and those that mean nothing without them.
const WALKED: [&str; 9] = [
    "$ref",
    "allOf",
    "anyOf",
    "properties",
    "additionalProperties",
    "items",
    "prefixItems",
    "unevaluatedProperties",
    "unevaluatedItems",
];

#[derive(Debug)]
pub(crate) struct LazyValidator {
    /// The true schema as text, which is far smaller than its tree.
    text: Box<str>,
    pub(super) schemas: Arc<Schemas>,
    compiled: OnceLock<Result<Validator, String>>,
    /// The rest is filled in only when a value is refused.
    tree: OnceLock<Box<Value>>,
    /// By the address of a schema in `tree` or `schemas`, neither of which changes.
    own_keywords: Mutex<HashMap<usize, Arc<OwnKeywords>>>,
}

/// A validator for one schema without its [`WALKED`] keywords.
#[derive(Debug)]
struct OwnKeywords {
    validator: Option<Validator>,
    /// A `$ref` under `not` or `if` may recur, so the library is not asked for its errors.
    has_references: bool,
}

impl LazyValidator {
    pub fn new(schema: &Value, schemas: &Arc<Schemas>) -> Self {
        let (compiled, tree, own_keywords) = Default::default();
        Self { text: schema.to_string().into(), schemas: Arc::clone(schemas), compiled, tree, own_keywords }
    }

    pub fn accepts(&self, value: &Value) -> bool {
        self.compiled.get_or_init(|| self.compile(self.parse())).as_ref().is_ok_and(|it| it.is_valid(value))
    }

    /// What is wrong with `value`. On the way it parses strings that stand where only their JSON is
    /// allowed: some clients send objects so, and JavaScript has no other way to send an int64.
    pub fn check(&self, value: &mut Value) -> Vec<Violation> {
        let validator = match self.compiled.get_or_init(|| self.compile(self.parse())) {
            Ok(validator) => validator,
            Err(cause) => {
                let message =
                    format!("cannot be checked; the operator must fix its unusable schema: {cause}");
                return vec![Violation::new(Kind::Other, message)];
            }
        };
        for round in 0..=REPAIR_ROUNDS {
            if validator.is_valid(value) {
                return Vec::new();
            }
            let schema = self.tree.get_or_init(|| Box::new(self.parse()));
            let Report { violations, json_texts } = Diagnosis::new(self).examine(schema, value, 0);
            if !json_texts.is_empty() && round < REPAIR_ROUNDS {
                parse_in_place(value, &json_texts);
            } else if violations.is_empty() {
                break;
            } else {
                return violations;
            }
        }
        vec![Violation::mismatch()]
    }

    /// Up to `limit` problems that `schema` finds in `value` without its [`WALKED`] keywords.
    pub(super) fn own_violations(&self, schema: &Keywords, value: &Value, limit: usize) -> Vec<Violation> {
        let own = {
            let mut cache = self.own_keywords.lock();
            let entry = cache.entry(std::ptr::from_ref(schema).addr());
            Arc::clone(entry.or_insert_with(|| Arc::new(self.compile_own_keywords(schema))))
        };
        match own.validator.as_ref().filter(|validator| !validator.is_valid(value)) {
            None => Vec::new(),
            Some(_) if own.has_references => vec![Violation::mismatch()],
            Some(validator) => validator
                .iter_errors(value)
                .take(limit)
                .map(|e| Violation::from_error(&e, schema, value))
                .collect(),
        }
    }

    fn compile_own_keywords(&self, schema: &Keywords) -> OwnKeywords {
        let kept = schema.iter().filter(|(keyword, _)| !WALKED.contains(&keyword.as_str()));
        let mut own: Value = kept.map(|(keyword, value)| (keyword, value.clone())).collect();
        if let (Some(_), Some(others)) = (schema.get("patternProperties"), schema.get("additionalProperties"))
        {
            own["properties"] = properties(schema).map(|(name, _)| (name, true)).collect();
            own["additionalProperties"] = others.clone();
        }
        OwnKeywords { has_references: !self.reachable(&own).is_empty(), validator: self.compile(own).ok() }
    }

    /// Too deep a schema does not parse; `null` then fails to compile, so nothing passes unchecked.
    pub fn parse(&self) -> Value {
        doorward_json::parse(&*self.text).unwrap_or_default()
    }

    fn compile(&self, mut schema: Value) -> Result<Validator, String> {
        let shared = self.reachable(&schema);
        let mut depths = Depths::new(&self.schemas);
        if !shared.values().all(|target| depths.allow(target)) {
            return Err(format!("more than {MAX_DEPTH} schemas lead one into another for the same value"));
        }
        schema.as_object_mut().ok_or("it is nested too deeply")?.insert("$defs".into(), shared.into());
        // A true schema has `uniqueItems` only where it is true.
        let options = jsonschema::draft202012::options()
            .with_keyword("uniqueItems", |_, _, _| Ok(Box::new(UniqueItems)));
        options.build(&schema).map_err(|error| error.masked().to_string())
    }

    /// The shared schemas that `schema` refers to, directly or not.
    fn reachable(&self, schema: &Value) -> Keywords {
        let mut found = Keywords::new();
        let mut pending = vec![schema];
        while let Some(value) = pending.pop() {
            match value {
                Value::Array(items) => pending.extend(items),
                Value::Object(fields) => {
                    pending.extend(fields.values());
                    if let Some((index, target)) = self.schemas.target(fields) {
                        found.entry(index.to_string()).or_insert_with(|| {
                            pending.push(target);
                            target.clone()
                        });
                    }
                }
                _ => {}
            }
        }
        found
    }
}

fn parse_in_place(value: &mut Value, texts: &HashSet<usize>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| parse_in_place(item, texts)),
        Value::Object(fields) => fields.values_mut().for_each(|field| parse_in_place(field, texts)),
        _ if texts.contains(&address(value)) => *value = parsed(value).unwrap_or_else(|| value.take()),
        _ => {}
    }
}
