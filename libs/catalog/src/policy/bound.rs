//! What `bind` fixes an argument to.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::{Value, json};

use super::CallerAttribute;

/// Written `"caller.workspace"` for an attribute of the caller, and `{ value = … }` for a constant. Text that
/// looks nothing like an attribute, a number, a switch or a list may also stand for itself.
#[derive(Debug, Clone, PartialEq, Eq, JsonSchema)]
#[schemars(with = "Value", title = "attribute or constant")]
pub enum BoundValue {
    Attribute(CallerAttribute),
    Constant(Value),
}

impl BoundValue {
    pub(super) fn describe(&self) -> Value {
        match self {
            Self::Attribute(attribute) => attribute.to_string().into(),
            Self::Constant(value) => json!({ "value": value }),
        }
    }
}

impl<'de> Deserialize<'de> for BoundValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match with_dates_as_text(Value::deserialize(deserializer)?) {
            Value::String(text) if CallerAttribute::is_meant_by(&text) => text
                .parse()
                .map(Self::Attribute)
                .map_err(|cause| D::Error::custom(format!("{cause} (a constant is {{ value = … }})"))),
            Value::Object(mut table) => {
                let value = table.swap_remove("value").filter(|_| table.is_empty());
                value.map(Self::Constant).ok_or_else(|| {
                    D::Error::custom(r#"expected "caller.…" or { value = … }; a dotted name goes in quotes"#)
                })
            }
            constant => Ok(Self::Constant(constant)),
        }
    }
}

pub(super) fn optional_constant<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Value>, D::Error> {
    Ok(Option::<Value>::deserialize(deserializer)?.map(with_dates_as_text))
}

/// TOML hands an unquoted date to serde as a table with one private key.
fn with_dates_as_text(value: Value) -> Value {
    match value {
        Value::Object(mut table) => table.swap_remove("$__toml_private_datetime").unwrap_or_else(|| {
            table.into_iter().map(|(key, value)| (key, with_dates_as_text(value))).collect()
        }),
        Value::Array(items) => items.into_iter().map(with_dates_as_text).collect(),
        value => value,
    }
}
