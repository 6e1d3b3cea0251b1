//! The tools that Doorward itself provides.

mod outline;
pub mod read_result;
pub mod search;

use std::sync::LazyLock;

use bytes::Bytes;
use doorward_proto::tools::v1::{Reason, Rejection};
pub use outline::outline;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};

use crate::admission::rejection;

/// In the order of `definitions.json`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BuiltIn {
    Search,
    Describe,
    CallRead,
    CallWrite,
    ReadResult,
}

impl BuiltIn {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "search_tools" => Some(Self::Search),
            "describe_tool" => Some(Self::Describe),
            "call_read_tool" => Some(Self::CallRead),
            "call_write_tool" => Some(Self::CallWrite),
            "read_result" => Some(Self::ReadResult),
            _ => None,
        }
    }

    pub fn definition(self) -> &'static Bytes {
        static DEFINITIONS: LazyLock<[Bytes; 5]> = LazyLock::new(|| {
            let all: [Value; 5] =
                serde_json::from_str(include_str!("definitions.json")).expect("one for each");
            all.map(|definition| definition.to_string().into())
        });
        &DEFINITIONS[self as usize]
    }
}

/// The arguments of `call_read_tool` and `call_write_tool`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Forwarded {
    pub name: String,
    arguments: Option<Box<RawValue>>,
}

impl Forwarded {
    /// Models often write an object that has no schema as a string of JSON.
    pub fn arguments(&self) -> String {
        let given = self.arguments.as_deref().map_or("", RawValue::get);
        serde_json::from_str(given).unwrap_or_else(|_| given.to_owned())
    }
}

pub fn parse<T: DeserializeOwned>(arguments: &[u8]) -> Result<T, Rejection> {
    let arguments = if arguments.is_empty() { b"{}" } else { arguments };
    serde_json::from_slice(arguments)
        .map_err(|error| invalid(format!("Invalid arguments: {:.300}", error.to_string())))
}

/// Models write a number as text as often as not.
fn whole_number(value: &Value) -> Option<u32> {
    let number: f64 = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
    (number >= 0.0 && number.fract() == 0.0).then_some(number as u32)
}

fn invalid(message: impl Into<String>) -> Rejection {
    rejection(Reason::InvalidArguments, message.into())
}
