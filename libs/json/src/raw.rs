//! JSON that is left unparsed.

use std::{borrow::Cow, fmt};

use serde::{
    Serialize, Serializer,
    de::{Deserialize, Deserializer, Error, IgnoredAny, MapAccess, Visitor},
};
use serde_json::Value;

use crate::{Child, MAX_DEPTH, Punctuation, Spelling, children, is_container};

/// Asked for a newtype of this name, `serde_json` answers with a map whose one value is the JSON's text.
const RAW_VALUE: &str = "$serde_json::private::RawValue";

/// One valid JSON value, borrowed as it was written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RawJson<'a>(&'a str);

pub enum SyntaxError {
    /// Past [`MAX_DEPTH`].
    TooDeep,
    Invalid(serde_json::Error),
}

impl<'a> RawJson<'a> {
    /// `None` unless `text` is one JSON value.
    pub fn parse(text: &'a str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }

    /// As [`parse`](Self::parse), with a limit on nesting and the reason for a refusal.
    pub fn parse_bounded(text: &'a str) -> Result<Self, SyntaxError> {
        let trimmed = text.trim_matches([' ', '\t', '\n', '\r']);
        if is_container(trimmed, Spelling::Any, MAX_DEPTH) {
            Ok(Self(trimmed))
        } else if Punctuation::of(text.as_bytes()).depth() > MAX_DEPTH {
            Err(SyntaxError::TooDeep)
        } else {
            serde_json::from_str(text).map_err(SyntaxError::Invalid)
        }
    }

    /// `None` unless it is an array.
    pub fn elements(self) -> Option<impl Iterator<Item = Self>> {
        self.0.starts_with('[').then(|| children(self.0).map(|child| Self(child.value)))
    }

    /// Each name and value. `None` unless it is an object.
    pub fn members(self) -> Option<impl Iterator<Item = (Self, Self)>> {
        let member = |Child { key, value }: Child<'a>| {
            (Self(key.strip_suffix(':').unwrap_or(key).trim_ascii()), Self(value))
        };
        self.0.starts_with('{').then(|| children(self.0).map(member))
    }

    /// `None` unless it is a string, with no half of a surrogate pair.
    pub fn as_text(self) -> Option<Cow<'a, str>> {
        let inner = self.0.strip_prefix('"')?.strip_suffix('"')?;
        if inner.contains('\\') {
            serde_json::from_str(self.0).ok().map(Cow::Owned)
        } else {
            Some(inner.into())
        }
    }

    pub fn get(self) -> &'a str {
        self.0
    }

    /// `None` if it is nested too deeply, or has half a surrogate pair.
    pub fn to_value(self) -> Option<Value> {
        crate::parse(self.0).ok()
    }
}

impl fmt::Display for RawJson<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for RawJson<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(RAW_VALUE, TextVisitor).map(Self)
    }
}

impl Serialize for RawJson<'_> {
    /// As `null` if it has no [value](Self::to_value), since `json!` panics on an error.
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_value().serialize(serializer)
    }
}

struct TextVisitor;

impl<'de> Visitor<'de> for TextVisitor {
    type Value = &'de str;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON text")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<&'de str, A::Error> {
        let entry = access.next_entry::<IgnoredAny, _>()?;
        entry.map(|(_, text)| text).ok_or_else(|| A::Error::custom("expected JSON text"))
    }
}
