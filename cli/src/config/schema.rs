//! The JSON Schema of `doorward.toml`, made from the types that read it.

use schemars::{
    Schema,
    generate::SchemaSettings,
    transform::{RecursiveTransform, RestrictFormats},
};
use serde_json::{Value, json};

use super::Config;

pub const SCHEMA_FILE: &str = "doorward.schema.json";

pub fn schema() -> String {
    // The newest draft that the editors' TOML plug-ins read.
    let mut settings = SchemaSettings::draft07().with_transform(RestrictFormats::default());
    settings.transforms.insert(0, Box::new(RecursiveTransform(without_null)));
    format!("{:#}", json!(settings.into_generator().into_root_schema_for::<Config>()))
}

/// TOML has no null: a key that may be `None` is left out. A table's defaults are on its own keys.
fn without_null(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.retain(|keyword, value| keyword != "default" || !(value.is_null() || value.is_object()));
    schema.shift_remove("writeOnly");
    if let Some(Value::Array(types)) = schema.get_mut("type") {
        types.retain(|name| name != "null");
        if let [only] = types.as_slice() {
            schema["type"] = only.clone();
        }
    }
    if let Some([Value::Object(some), none]) =
        schema.get("anyOf").and_then(Value::as_array).map(Vec::as_slice)
        && none["type"] == "null"
    {
        let some = some.clone();
        schema.shift_remove("anyOf");
        schema.extend(some);
    }
}
