//! Reads the arguments of a built-in tool, as models write them.

use doorward_json::RawJson;
use serde::Deserialize;
use serde_json::Value;

use crate::call::error::CallError;

/// The arguments of `call_read_tool` and `call_write_tool`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Forwarded<'a> {
    pub name: String,
    #[serde(borrow)]
    arguments: Option<RawJson<'a>>,
    #[serde(rename = "_fields")]
    pub fields: Option<Value>,
}

impl Forwarded<'_> {
    /// Models often write an object that has no schema as a string of JSON.
    pub fn arguments(&self) -> String {
        let given = self.arguments.map_or("", RawJson::get);
        serde_json::from_str(given).unwrap_or_else(|_| given.to_owned())
    }
}

pub fn parse<'a, T: Deserialize<'a>>(arguments: &'a [u8]) -> Result<T, CallError> {
    let arguments = if arguments.is_empty() { b"{}" } else { arguments };
    serde_json::from_slice(arguments)
        .map_err(|error| CallError::invalid(format!("Invalid arguments: {:.300}", error.to_string())))
}

/// Models write a number as text as often as not.
pub fn whole_number(value: &Value) -> Option<u32> {
    let number: f64 = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
    (number >= 0.0 && number.fract() == 0.0).then_some(number as u32)
}
