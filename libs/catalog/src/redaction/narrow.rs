//! Takes fields out of a published schema. Whatever met the schema still does once the fields are stripped.

use serde_json::Value;

use super::{Paths, Step, advance};

impl Paths {
    /// `schema` is in the published form, so it shares no part with another tool's.
    pub(crate) fn narrow(&self, schema: &mut Value) {
        narrow(schema, &self.rests());
    }
}

fn narrow(schema: &mut Value, rests: &[&[Step]]) {
    let Some(schema) = schema.as_object_mut().filter(|_| !rests.is_empty()) else { return };
    // These may spell out a removed field, or stop holding without it.
    let has_fields = |value: &Value| value.to_string().contains('{');
    schema.retain(|keyword, value| match keyword.as_str() {
        "enum" | "const" | "default" => !has_fields(value),
        keyword => keyword != "uniqueItems",
    });
    let inside = |name: &str| {
        let mut inner = rests.to_vec();
        (!advance(&mut inner, 0, name)).then(|| inner.split_off(rests.len()))
    };
    let declared = schema.get("properties").and_then(Value::as_object);
    let names_undeclared = rests.iter().any(|rest| match rest {
        [Step::Field(name), _, ..] | [Step::AnyDepth, Step::Field(name), _, ..] => {
            !declared.is_some_and(|fields| fields.contains_key(name))
        }
        _ => false,
    });
    for (keyword, value) in schema.iter_mut() {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(fields)) => {
                fields.retain(|name, field| inside(name).map(|inner| narrow(field, &inner)).is_some());
            }
            ("required", Value::Array(names)) => {
                names.retain(|name| name.as_str().and_then(inside).is_some())
            }
            // One entry of a map loses a field that the others keep.
            ("additionalProperties", others @ Value::Object(_)) if names_undeclared => *others = true.into(),
            ("additionalProperties", others) => narrow(others, &inside("").unwrap_or_default()),
            ("items", items) => narrow(items, rests),
            ("anyOf" | "prefixItems", Value::Array(each)) => {
                each.iter_mut().for_each(|one| narrow(one, rests))
            }
            _ => {}
        }
    }
    schema.retain(|keyword, value| keyword != "required" || value != &Value::Array(Vec::new()));
}
