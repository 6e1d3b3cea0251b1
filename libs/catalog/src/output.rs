//! A tool's published `outputSchema`, and the check that keeps results true to it.

use serde_json::Value;

use crate::Paths;
use crate::schema::{LazyValidator, Schema, Types, publish_whole};

#[derive(Debug)]
pub struct OutputSchema(LazyValidator);

impl OutputSchema {
    /// The check, and the schema to publish.
    pub(crate) fn new(declared: &Schema, redactions: &Paths, portable: bool) -> (Self, Value) {
        let published = Self::published(declared, redactions, portable);
        (Self(LazyValidator::new(&published, &Default::default())), published)
    }

    pub(crate) fn published(declared: &Schema, redactions: &Paths, portable: bool) -> Value {
        let root = declared.store.typed(declared.root.clone());
        let mut published = publish_whole(&declared.store, &root, portable);
        // The 2025 revisions need to know whether a result is an object.
        let types = declared.store.types(&root);
        if published.get("type").is_none() && types != Types::NONE {
            published["type"] = types.to_value();
        }
        redactions.narrow(&mut published);
        drop_formats(&mut published);
        published
    }

    /// Whether a result meets the published schema.
    pub fn accepts(&self, json: &[u8]) -> bool {
        serde_json::from_slice(json).is_ok_and(|result| self.0.accepts(&result))
    }
}

/// Some clients enforce `format`, each in its own way, so no check here could speak for them.
fn drop_formats(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.shift_remove("format");
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(fields)) => fields.values_mut().for_each(drop_formats),
            ("anyOf" | "prefixItems", Value::Array(each)) => each.iter_mut().for_each(drop_formats),
            ("items" | "additionalProperties", inner) => drop_formats(inner),
            _ => {}
        }
    }
}
