//! Reads JSON from outside, in which any key is an ordinary key.
//!
//! `serde_json` passes exact numbers and raw values through serde as objects with the keys
//! `$serde_json::private::Number` and `$serde_json::private::RawValue`. Its `Value` and `RawValue` take an object
//! that really has such a key for one of those, and then change or refuse it. So JSON that Doorward did not write
//! itself is read with [`parse`] or [`parse_object`], or into a struct that holds it as [`Json`], [`JsonObject`]
//! or [`RawJson`]. None of them works under `#[serde(flatten)]` or `untagged`, which buffer their input.

mod block;
mod escape;
mod punctuation;
mod raw;
mod reader;
mod size;
mod syntax;
mod token;
mod value;
mod writer;

use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

pub use self::{
    punctuation::{Child, Punctuation, children},
    raw::{RawJson, SyntaxError},
    size::tree_bytes,
    syntax::{MAX_DEPTH, Spelling, is_container},
    token::{literal_length, plain_run, unicode_escape},
    value::{Json, JsonObject, Key},
    writer::{string_into, to_vec},
};

/// As `str::from_utf8`, which takes ten times as long over text that is not ASCII.
pub fn utf8(bytes: &[u8]) -> Option<&str> {
    simdutf8::basic::from_utf8(bytes).ok()
}

pub fn parse(json: impl AsRef<[u8]>) -> serde_json::Result<Value> {
    let json = json.as_ref();
    reader::read(json).map_or_else(|| serde_json::from_slice(json).map(|Json(value)| value), Ok)
}

pub fn parse_object(json: impl AsRef<[u8]>) -> serde_json::Result<Map<String, Value>> {
    let json = json.as_ref();
    match json.trim_ascii_start().starts_with(b"{").then(|| reader::read(json)).flatten() {
        Some(Value::Object(members)) => Ok(members),
        _ => serde_json::from_slice(json).map(|JsonObject(members)| members),
    }
}

/// For `#[serde(deserialize_with)]` on a [`Value`].
pub fn value<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
    Json::deserialize(deserializer).map(|Json(value)| value)
}

/// For `#[serde(deserialize_with)]` on a list of [`Value`]s.
pub fn values<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Value>, D::Error> {
    Ok(Vec::deserialize(deserializer)?.into_iter().map(|Json(value)| value).collect())
}
