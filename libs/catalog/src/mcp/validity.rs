//! The official clients check a whole list at once, so one malformed definition would cost them every tool.

use serde_json::Value;

/// Whether an `inputSchema` can be published as it is written.
pub(super) fn is_valid_schema(schema: &Value) -> bool {
    // JSON Schema allows `true` for a property, but MCP does not.
    let mut properties = schema["properties"].as_object().into_iter().flatten();
    jsonschema::draft202012::meta::is_valid(schema) && properties.all(|(_, property)| property.is_object())
}

/// Whether a member of a definition has the form that MCP gives it.
pub(super) fn is_valid_member(key: &str, value: &Value) -> bool {
    let all_have = |text: &str| value.as_array().is_some_and(|all| all.iter().all(|it| it[text].is_string()));
    match key {
        "icons" => all_have("src"),
        "arguments" => all_have("name"),
        "_meta" | "annotations" => value.is_object(),
        "size" => value.is_number(),
        _ => value.is_string(),
    }
}
