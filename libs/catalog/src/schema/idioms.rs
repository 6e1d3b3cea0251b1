//! Ways of writing a schema that mean something other than what JSON Schema 2020-12 would make of them.

use serde_json::{Value, json};

use super::Types;
use crate::CatalogError;
use crate::document::Node;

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
pub(super) fn malformed(node: Node<'_>) -> Value {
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
