//! The keywords that hold no subschema, in their 2020-12 form. A value that the meta-schema forbids is read as what
//! it plainly means, or else dropped with a warning: as it stands, it could only make clients refuse the tool.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::{Number, Value, json};

use super::number::plain_integer;
use super::repair::converted;
use super::{Keywords, Types, joined};
use crate::document::Node;

/// What a `$ref` may have beside it even where the dialect ignores its siblings.
pub(super) fn annotations(node: Node<'_>) -> Keywords {
    let mut schema = Keywords::new();
    if let Some(text) = node.text("description").map(str::trim).filter(|text| !text.is_empty()) {
        schema.insert("description".into(), text.into());
    }
    if let Some(default) = node.get("default") {
        let as_meant = converted(default.value, stated_types(node));
        schema.insert("default".into(), as_meant.unwrap_or_else(|| default.value.clone()));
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
    for (keyword, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
        let value = node.at(value);
        let as_meant = match keyword.as_str() {
            "exclusiveMinimum" | "exclusiveMaximum" if value.as_flag().is_some() => continue,
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => number(value).map(Value::from),
            "multipleOf" => {
                number(value).filter(|it| it.as_f64().is_some_and(|it| it > 0.0)).map(Value::from)
            }
            // These would measure a file's base64, not the file.
            "minLength" | "maxLength" if is_file => continue,
            "minLength" | "maxLength" | "minItems" | "maxItems" | "minContains" | "maxContains"
            | "minProperties" | "maxProperties" => {
                number(value).and_then(|it| plain_integer(&it).unwrap_or(it).as_u64()).map(Value::from)
            }
            "uniqueItems" if value.as_flag() == Some(false) => continue,
            "uniqueItems" => value.as_flag().map(Value::from),
            "format" => value.value.as_str().map(Value::from),
            "dependentRequired" => value
                .value
                .as_object()
                .filter(|names| names.values().all(is_name_list))
                .cloned()
                .map(Value::from),
            _ => continue,
        };
        match as_meant {
            Some(as_meant) => drop(schema.insert(keyword.clone(), as_meant)),
            None => value.warn(format!("this is not a valid `{keyword}`")),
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

/// The fields that `node` requires, each with the value that says so. Before draft 4, that was in the field itself.
pub(super) fn required<'d>(node: Node<'d>, fields: &[(&'d str, Node<'d>)]) -> Vec<(&'d str, Node<'d>)> {
    let listed =
        node.keyword("required").filter(|it| it.as_flag().is_none()).map(Node::items).unwrap_or_default();
    let listed = listed.into_iter().filter_map(|name| Some((name.value.as_str()?, name)));
    let marked = fields.iter().filter_map(|(name, field)| {
        Some((*name, field.get("required").filter(|mark| mark.as_flag() == Some(true))?))
    });
    listed.chain(marked).collect()
}

/// An `enum` that stands on a list, but holds what its items may be.
pub(super) fn item_options(node: Node<'_>) -> Option<Value> {
    let options = options(node);
    if options.is_empty()
        || options.iter().any(|it| it.is_array())
        || !stated_types(node).is_only(Types::ARRAY)
    {
        return None;
    }
    let items = node.get("items").and_then(|items| items.resolved().ok());
    let own = items.map(self::options).unwrap_or_default();
    let mut schema = Keywords::new();
    add_options(items.map_or(Types::ANY, stated_types), &[options, own].concat(), &mut schema);
    Some(schema.into())
}

fn number(node: Node<'_>) -> Option<Number> {
    let value = node.resolved().ok()?.value;
    value.as_number().cloned().or_else(|| value.as_str()?.trim().parse().ok())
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

fn stated_types(node: Node<'_>) -> Types {
    node.value.get("type").map_or(Types::ANY, Types::named)
}

fn options(node: Node<'_>) -> Vec<&Value> {
    node.keyword("enum").into_iter().flat_map(Node::items).map(|option| option.value).collect()
}

fn add_types_and_options(node: Node<'_>, schema: &mut Keywords) {
    let mut types = stated_types(node);
    if let Some(unknown) = node.get("type").filter(|it| types == Types::ANY && !it.value.is_array()) {
        unknown.warn("this is not a type that JSON Schema knows");
    }
    // Generators put `type: object` on whatever extends another schema, even a list.
    if types == Types::OBJECT && (node.get("allOf").is_some() || node.reference().is_some()) {
        let parts = joined::conjunction(node).unwrap_or_default().into_iter().map(stated_types);
        types =
            parts.fold(types, |own, other| if other & Types::OBJECT == Types::NONE { other } else { own });
    }
    let options = if item_options(node).is_some() { Vec::new() } else { options(node) };
    add_options(types, &options, schema);
    if let Some(constant) = node.value.get("const").map(|constant| as_option(constant, types)) {
        if types == Types::ANY || !types.admits(&constant) {
            schema.insert("type".into(), Types::of(&constant).to_value());
        }
        schema.insert("const".into(), constant);
    }
}

/// Adds `type` and `enum`. Where the two disagree, the listed values win.
fn add_options(types: Types, options: &[&Value], schema: &mut Keywords) {
    let options: IndexSet<_> = options.iter().map(|option| as_option(option, types)).collect();
    let listed = options.iter().map(Types::of).fold(Types::NONE, |all, one| all | one);
    let types = match options.iter().filter(|option| types.admits(option)).count() {
        _ if options.is_empty() => types,
        fitting if fitting == 0 || types == Types::ANY => listed,
        fitting if fitting < options.len() => types | listed,
        _ => types,
    };
    if types != Types::ANY {
        schema.insert("type".into(), types.to_value());
    }
    if !options.is_empty() {
        schema.insert("enum".into(), options.into_iter().collect());
    }
}

/// Unquoted in YAML, the options of a string (`1.0`, `true`) arrive as other types. Generators quote those of numbers.
fn as_option(option: &Value, types: Types) -> Value {
    match option {
        Value::Bool(_) if types.is_only(Types::STRING) => json!(option.to_string()),
        _ => converted(option, types).unwrap_or_else(|| option.clone()),
    }
}

fn is_name_list(names: &Value) -> bool {
    let mut seen = HashSet::new();
    names
        .as_array()
        .is_some_and(|names| names.iter().all(|name| name.as_str().is_some_and(|n| seen.insert(n))))
}
