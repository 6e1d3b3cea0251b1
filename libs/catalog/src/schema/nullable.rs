//! `nullable` and `x-nullable`, which JSON Schema spells as a type.

use serde_json::{Value, json};

use super::types::implied_type;
use super::{Keywords, Types};
use crate::document::Node;

fn has_mark(node: Node<'_>) -> bool {
    node.is("nullable") || node.is("x-nullable")
}

/// `{nullable: true}` alone. Since it cannot stand beside a `$ref`, authors put it in an `allOf` or
/// `anyOf` next to one, and mean "or null".
pub(super) fn is_bare_mark(node: Node<'_>) -> bool {
    let is_incidental = |key: &String| key.ends_with("nullable") || key == "description";
    has_mark(node) && node.value.as_object().is_some_and(|keywords| keywords.keys().all(is_incidental))
}

pub(super) fn is_marked(node: Node<'_>) -> bool {
    has_mark(node) || node.list("allOf").unwrap_or_default().into_iter().any(is_bare_mark)
}

/// `schema`, allowing null too.
pub(super) fn or_null(mut schema: Keywords) -> Value {
    if let Some(implied) = implied_type(&[&schema]) {
        schema.entry("type").or_insert(implied.into());
    }
    if !["$ref", "allOf", "anyOf", "oneOf", "not"].iter().any(|keyword| schema.contains_key(*keyword)) {
        allow_null(&mut schema);
        return schema.into();
    }
    let mut outer: Keywords = schema.shift_remove_entry("description").into_iter().collect();
    outer.insert("anyOf".into(), vec![schema.into(), json!({ "type": "null" })].into());
    outer.into()
}

/// Adds null to `type`, `const` and `enum`.
pub(super) fn allow_null(schema: &mut Keywords) {
    if let Some(types) = schema.get_mut("type") {
        *types = (Types::named(types) | Types::NULL).to_value();
    }
    if let Some(constant) = schema.shift_remove("const") {
        schema.insert("enum".into(), vec![constant].into());
    }
    if let Some(Value::Array(options)) = schema.get_mut("enum")
        && !options.contains(&Value::Null)
    {
        options.push(Value::Null);
    }
}
