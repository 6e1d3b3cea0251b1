//! A tool's `outputSchema`, and the checks that keep results true to it.

use bytes::Bytes;
use serde_json::{Map, Value, json};

use crate::schema::{LazyValidator, Schema, Types, publish_whole};
use crate::{Paths, WRAPPER};

/// The member of structured content that repeats a result's note.
const NOTE_FIELD: &str = "_note";
/// What a narrowed result or the first page of one may fail, though the whole meets it.
const WHOLE_ONLY: [&str; 6] =
    ["required", "minItems", "uniqueItems", "maxProperties", "minLength", "pattern"];

#[derive(Debug)]
pub struct OutputSchema {
    whole: LazyValidator,
    partial: LazyValidator,
}

impl OutputSchema {
    /// From the schema of a whole result: the checks, and the schema to publish, which admits any part of a result and its note.
    pub(super) fn new(mut schema: Value) -> (Self, Value) {
        let whole = LazyValidator::new(&schema, &Default::default());
        visit(&mut schema, &mut |schema| {
            let has_parts = |value: &Value| value.is_object() || value.is_array();
            schema.retain(|keyword, value| match (keyword.as_str(), &*value) {
                ("enum", Value::Array(options)) => !options.iter().any(has_parts),
                ("const", value) => !has_parts(value),
                (keyword, _) => !WHOLE_ONLY.contains(&keyword),
            });
        });
        let partial = LazyValidator::new(&schema, &Default::default());
        admit_note(&mut schema);
        if schema["type"] != "object" {
            let properties = json!({ WRAPPER: {}, NOTE_FIELD: { "type": "object" } });
            let wrapped =
                json!({ "type": "object", "properties": properties, "required": [WRAPPER, NOTE_FIELD] });
            schema = json!({ "anyOf": [schema, wrapped] });
        }
        (Self { whole, partial }, schema)
    }

    pub(super) fn of_whole(&self) -> Value {
        self.whole.parse()
    }

    /// Whether a whole result is what the source declares.
    pub fn accepts(&self, json: &[u8]) -> bool {
        doorward_json::parse(json).is_ok_and(|result| self.whole.accepts(&result))
    }

    /// Whether a narrowed result, or a page of one, meets the published schema.
    pub fn accepts_part(&self, json: &[u8]) -> bool {
        doorward_json::parse(json).is_ok_and(|result| self.partial.accepts(&result))
    }

    /// Structured content that has `note`, a JSON object, in it.
    pub fn with_note(json: &[u8], note: &str) -> Bytes {
        let member = format!("\"{NOTE_FIELD}\":{note}");
        let parts: &[&[u8]] = match json {
            b"{}" => &[b"{", member.as_bytes(), b"}"],
            [b'{', members @ .., b'}'] => &[b"{", members, b",", member.as_bytes(), b"}"],
            _ => &[b"{\"", WRAPPER.as_bytes(), b"\":", json, b",", member.as_bytes(), b"}"],
        };
        parts.concat().into()
    }
}

/// The published form of what a whole, redacted result is.
pub(super) fn of_whole(declared: &Schema, redactions: &Paths, portable: bool) -> Value {
    let root = declared.store.typed(declared.root.clone());
    let mut schema = publish_whole(&declared.store, &root, portable);
    // The 2025 revisions need to know whether a result is an object.
    let types = declared.store.types(&root);
    if schema.get("type").is_none() && types != Types::NONE {
        schema["type"] = types.to_value();
    }
    redactions.narrow(&mut schema);
    // Some clients enforce `format`, each in its own way, so no check here could speak for them.
    visit(&mut schema, &mut |schema| _ = schema.shift_remove("format"));
    schema
}

fn admit_note(schema: &mut Value) {
    if let Some(Value::Array(alternatives)) = schema.get_mut("anyOf") {
        alternatives.iter_mut().for_each(admit_note);
    }
    let may_be_object = schema.get("type").is_none_or(|types| Types::named(types).contains(Types::OBJECT));
    if may_be_object && schema.is_object() && schema["properties"].get(NOTE_FIELD).is_none() {
        schema["properties"][NOTE_FIELD] = json!({ "type": "object" });
    }
}

/// Calls `edit` on a published schema and on each one within it.
fn visit(schema: &mut Value, edit: &mut impl FnMut(&mut Map<String, Value>)) {
    let Some(schema) = schema.as_object_mut() else { return };
    edit(schema);
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(fields)) => fields.values_mut().for_each(|field| visit(field, edit)),
            ("anyOf" | "prefixItems", Value::Array(each)) => each.iter_mut().for_each(|one| visit(one, edit)),
            ("items" | "additionalProperties", inner) => visit(inner, edit),
            _ => {}
        }
    }
}
