//! How many schemas a validator enters, one within another, for one value. The library recurses for each, at every
//! level of the value, so a long chain would overflow the stack and end the process.

use std::collections::HashMap;

use serde_json::Value;

use super::{Schemas, list};

pub(super) const MAX_DEPTH: usize = 100;

pub(super) struct Depths<'a> {
    schemas: &'a Schemas,
    /// By the index of a shared schema.
    known: HashMap<usize, usize>,
}

impl<'a> Depths<'a> {
    pub fn new(schemas: &'a Schemas) -> Self {
        Self { schemas, known: HashMap::new() }
    }

    pub fn allow(&mut self, schema: &Value) -> bool {
        self.measure(schema, 0).is_some()
    }

    /// `None` if it passes the limit, together with the `outer` ones that lead to it.
    fn measure(&mut self, schema: &Value, outer: usize) -> Option<usize> {
        let Some(schema) = schema.as_object() else { return Some(0) };
        (outer < MAX_DEPTH).then_some(())?;
        let members = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|keyword| list(schema, keyword));
        let conditions = ["not", "if", "then", "else"].into_iter().filter_map(|keyword| schema.get(keyword));
        let dependents =
            schema.get("dependentSchemas").and_then(Value::as_object).into_iter().flat_map(|it| it.values());
        let mut deepest = 0;
        for inner in members.chain(conditions).chain(dependents) {
            deepest = deepest.max(self.measure(inner, outer + 1)?);
        }
        if let Some((index, target)) = self.schemas.target(schema) {
            if !self.known.contains_key(&index) {
                // The library does not go round a cycle twice.
                self.known.insert(index, 0);
                let depth = self.measure(target, outer + 1)?;
                self.known.insert(index, depth);
            }
            deepest = deepest.max(self.known[&index]);
        }
        (outer + deepest < MAX_DEPTH).then_some(deepest + 1)
    }
}
