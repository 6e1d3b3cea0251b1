//! Validators, compiled on first use: most of a large API's tools are never called.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use jsonschema::Validator;
use parking_lot::Mutex;
use serde_json::Value;

use super::depth::{Depths, MAX_DEPTH};
use super::diagnosis::{Diagnosis, Report};
use super::unique::UniqueItems;
use super::violation::Kind;
use super::{Keywords, READ_ONLY_FIELDS, Schemas, Violation, properties, repair};
use crate::document::{address, children};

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
    /// The names of the `readOnly` fields that it reaches. Empty from the start if they are to be kept.
    read_only: OnceLock<HashSet<String>>,
    /// The rest is filled in only when a value needs more than a check.
    tree: OnceLock<Box<Value>>,
    /// By the address of a schema in `tree` or `schemas`, neither of which changes.
    own_keywords: Mutex<HashMap<usize, Arc<OwnKeywords>>>,
    /// By address too, for the items of long lists.
    parts: Mutex<HashMap<usize, Option<Arc<Validator>>>>,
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
        let (compiled, tree, own_keywords, parts) = Default::default();
        let (text, read_only) = (schema.to_string().into(), HashSet::new().into());
        Self { text, schemas: Arc::clone(schemas), compiled, read_only, tree, own_keywords, parts }
    }

    /// Makes [`check`](Self::check) drop `readOnly` fields, which models echo back from a reply.
    pub fn dropping_read_only(self) -> Self {
        Self { read_only: OnceLock::new(), ..self }
    }

    /// Writes integers plainly, and drops `readOnly` fields if it was asked to.
    pub fn normalize(&self, value: &mut Value) {
        let read_only = self.read_only.get_or_init(|| {
            let (schema, mut names) = (self.parse(), HashSet::new());
            self.reachable(&schema).values().chain([&schema]).for_each(|it| add_read_only(it, &mut names));
            names
        });
        if repair::may_need_normalizing(value, read_only) {
            self.schemas.normalize(&self.schemas.possibilities(self.tree()), value, read_only);
        }
    }

    fn tree(&self) -> &Value {
        self.tree.get_or_init(|| Box::new(self.parse()))
    }

    pub fn accepts(&self, value: &Value) -> bool {
        self.compiled.get_or_init(|| self.compile(self.parse())).as_ref().is_ok_and(|it| it.is_valid(value))
    }

    /// What is wrong with `value`. On the way it makes each [`repair`] that it can.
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
            self.normalize(value);
            if validator.is_valid(value) {
                return Vec::new();
            }
            let Report { violations, repairs } = Diagnosis::new(self).examine(self.tree(), value, 0);
            if !repairs.is_empty() && round < REPAIR_ROUNDS {
                repair::apply(value, &repairs);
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

    /// A validator for `schema`, which is within this one's.
    pub(super) fn part(&self, schema: &Value) -> Option<Arc<Validator>> {
        let compile = || self.compile(schema.clone()).ok().map(Arc::new);
        self.parts.lock().entry(address(schema)).or_insert_with(compile).clone()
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

/// Adds the names that `schema`, or any schema within it, marks as `readOnly`.
fn add_read_only(schema: &Value, names: &mut HashSet<String>) {
    let marked = schema[READ_ONLY_FIELDS].as_array().into_iter().flatten();
    names.extend(marked.filter_map(Value::as_str).map(String::from));
    children(schema).for_each(|child| add_read_only(child, names));
}
