//! What a published schema says of a value itself, apart from its fields, items and alternatives.

use serde_json::{Value, json};

use super::types::stated_types;
use super::{Keywords, Types, pattern};

const COPIED: [&str; 17] = [
    "enum",
    "const",
    "format",
    "pattern",
    "default",
    "deprecated",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "uniqueItems",
    "maxProperties",
];

/// The keywords of `parts` that hold no subschema; of two that repeat one, the outer wins.
pub(super) fn assertions(parts: &[&Keywords], portable: bool) -> Keywords {
    let mut schema = Keywords::new();
    let types = stated_types(parts);
    let present = parts.iter().flat_map(|part| part.iter()).filter(|(key, _)| COPIED.contains(&key.as_str()));
    let mut seen = Vec::new();
    for (keyword, value) in present {
        if seen.contains(&keyword) {
            continue;
        }
        seen.push(keyword);
        let is_text = |option: &Value| option.is_string() || option.is_null();
        match (keyword.as_str(), value) {
            ("pattern", Value::String(text)) if !pattern::is_portable(text) => {}
            ("default", _) if !types.contains(Types::of(value)) => {}
            ("format", _) if value == "binary" => {
                add_note(&mut schema, "File content, as base64, or as plain text after `data:,`.");
                schema.extend((!portable).then(|| ("contentEncoding".into(), "base64".into())));
            }
            ("format", Value::String(format)) if portable && format != "date-time" => {
                add_note(&mut schema, &format!("Format: {format}."));
            }
            ("enum", Value::Array(options)) if portable && !options.iter().all(is_text) => {
                add_note(&mut schema, &format!("One of {value}."));
            }
            _ => drop(schema.insert(keyword.clone(), value.clone())),
        }
    }
    schema
}

/// States the type, with the `properties` and `items` that some clients insist on.
pub(super) fn set_types(schema: &mut Keywords, types: Types) {
    let types = if types == Types::NONE { Types::ANY } else { types };
    schema.shift_insert(0, "type".into(), types.to_value());
    if types.contains(Types::OBJECT) && !schema.contains_key("properties") {
        schema.insert("properties".into(), json!({}));
        // Models read empty `properties` alone as "takes no fields".
        schema.entry("additionalProperties").or_insert(true.into());
    }
    if types.contains(Types::ARRAY) {
        schema.entry("items").or_insert(json!({}));
    }
}

pub(super) fn add_note(schema: &mut Keywords, note: &str) {
    match schema.get_mut("description") {
        _ if note.is_empty() => {}
        Some(Value::String(text)) => {
            *text = format!("{text}{}{note}", if text.ends_with('.') { " " } else { "\n" })
        }
        _ => drop(schema.insert("description".into(), note.into())),
    }
}
