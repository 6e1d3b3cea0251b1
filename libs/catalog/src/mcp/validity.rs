//! The official clients check a whole list at once, so one malformed definition would cost them every tool.

use serde_json::{Map, Value, json};

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
/// Python's and Go's patterns have these, and JavaScript's, which JSON Schema prescribes, do not.
const FOREIGN_SYNTAX: [&str; 5] = ["(?P<", "(?i)", "(?m)", "(?s)", "(?x)"];

/// Whether an `inputSchema` can be published as it is written.
pub(super) fn is_valid_schema(schema: &Value) -> bool {
    // JSON Schema allows `true` for a property, but MCP does not.
    let mut properties = schema["properties"].as_object().into_iter().flatten();
    jsonschema::draft202012::meta::is_valid(schema)
        && properties.all(|(_, property)| property.is_object())
        && !is_only_combined(schema)
        && is_portable(schema)
}

/// Model providers want the arguments in `properties`.
fn is_only_combined(schema: &Value) -> bool {
    schema.get("properties").is_none() && COMBINATORS.iter().any(|key| schema.get(key).is_some())
}

fn lacks_items(schema: &Value) -> bool {
    schema["type"] == "array" && schema.get("items").is_none()
}

fn is_portable(schema: &Value) -> bool {
    let pattern = schema["pattern"].as_str().unwrap_or_default();
    let named =
        ["properties", "$defs"].into_iter().filter_map(|key| schema[key].as_object()).flat_map(Map::values);
    let combined = COMBINATORS.into_iter().filter_map(|key| schema[key].as_array()).flatten();
    !lacks_items(schema)
        && !FOREIGN_SYNTAX.iter().any(|syntax| pattern.contains(syntax))
        && named.chain(combined).chain(schema.get("items")).all(is_portable)
}

/// Finishes the inlined form of a schema that cannot be published as it is written. Arguments are still checked
/// against all of the server's own.
pub(super) fn mend(schema: &mut Value) {
    for key in COMBINATORS {
        let parts = schema.as_object_mut().and_then(|root| root.shift_remove(key)).unwrap_or_default();
        for part in parts.as_array().into_iter().flatten() {
            for (name, property) in part["properties"].as_object().into_iter().flatten() {
                let known = &mut schema["properties"][name];
                *known = match known.take() {
                    Value::Null => property.clone(),
                    same if same == *property => same,
                    other => json!({ "anyOf": [other, property] }),
                };
            }
        }
    }
    add_items(schema);
}

fn add_items(schema: &mut Value) {
    if lacks_items(schema) {
        schema["items"] = json!({});
    }
    for (key, value) in schema.as_object_mut().into_iter().flatten() {
        match (key.as_str(), value) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(add_items),
            ("allOf" | "anyOf" | "oneOf", Value::Array(parts)) => parts.iter_mut().for_each(add_items),
            ("items", items) => add_items(items),
            _ => {}
        }
    }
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
