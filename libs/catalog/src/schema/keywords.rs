//! The keywords that hold no subschema, in their 2020-12 form. One with a value that the meta-schema
//! forbids is dropped: it could only make clients refuse the tool.

use std::collections::HashSet;

use serde_json::Value;

use super::{Keywords, Types};
use crate::document::Node;

/// What a `$ref` may have beside it even where the dialect ignores its siblings.
pub(super) fn annotations(node: Node<'_>) -> Keywords {
    let mut schema = Keywords::new();
    if let Some(text) = node.text("description").map(str::trim).filter(|text| !text.is_empty()) {
        schema.insert("description".into(), text.into());
    }
    if let Some(default) = node.get("default") {
        schema.insert("default".into(), default.value.clone());
    }
    if node.is("deprecated") {
        schema.insert("deprecated".into(), true.into());
    }
    schema
}

pub(super) fn add_assertions(node: Node<'_>, schema: &mut Keywords) {
    let Some(fields) = node.value.as_object() else { return };
    add_types_and_options(node, schema);
    let is_file = is_file(node);
    for (keyword, value) in fields {
        let is_valid = match keyword.as_str() {
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
            "multipleOf" => value.as_f64().is_some_and(|factor| factor > 0.0),
            // These would measure a file's base64, not the file.
            "minLength" | "maxLength" => value.is_u64() && !is_file,
            "minItems" | "maxItems" | "minContains" | "maxContains" => value.is_u64(),
            "minProperties" | "maxProperties" => value.is_u64(),
            "uniqueItems" => value == true,
            "format" => value.is_string(),
            "dependentRequired" => value.as_object().is_some_and(|names| names.values().all(is_name_list)),
            _ => false,
        };
        if is_valid {
            schema.insert(keyword.clone(), value.clone());
        }
    }
    for (exclusive, inclusive) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if node.is(exclusive)
            && let Some(bound) = schema.shift_remove(inclusive)
        {
            schema.insert(exclusive.into(), bound);
        }
    }
    if is_file {
        schema.insert("type".into(), "string".into());
        schema.insert("format".into(), "binary".into());
    }
}

/// The ways in which OpenAPI 2.0, 3.0 and 3.1 say "raw bytes".
fn is_file(node: Node<'_>) -> bool {
    let is_opaque = |media: &str| !media.starts_with("text/") && !media.ends_with("json");
    let is_raw =
        node.text("contentMediaType").is_some_and(is_opaque) && node.get("contentEncoding").is_none();
    match node.text("type") {
        Some("file") => true,
        Some("string") => is_raw || node.text("format") == Some("binary"),
        _ => node.get("type").is_none() && (is_raw || node.text("format") == Some("binary")),
    }
}

fn add_types_and_options(node: Node<'_>, schema: &mut Keywords) {
    let mut types = node.value.get("type").map_or(Types::ANY, Types::named);
    // Unquoted in YAML, the options of a string (`1.0`, `true`) arrive as other types.
    let as_meant = |option: &Value| match option {
        Value::Number(_) | Value::Bool(_) if types.is_only(Types::STRING) => option.to_string().into(),
        _ => option.clone(),
    };
    let mut seen = HashSet::new();
    let options = node.value["enum"].as_array().into_iter().flatten().map(as_meant);
    let options: Vec<_> = options.filter(|option| seen.insert(option.to_string())).collect();
    let constant = node.value.get("const").map(as_meant);
    if types == Types::ANY {
        types = options.iter().chain(&constant).map(Types::of).reduce(|a, b| a | b).unwrap_or(types);
    }
    if types != Types::ANY {
        schema.insert("type".into(), types.to_value());
    }
    if !options.is_empty() {
        schema.insert("enum".into(), options.into());
    }
    schema.extend(constant.map(|constant| ("const".into(), constant)));
}

fn is_name_list(names: &Value) -> bool {
    let mut seen = HashSet::new();
    names
        .as_array()
        .is_some_and(|names| names.iter().all(|name| name.as_str().is_some_and(|n| seen.insert(n))))
}
