//! Digests that depend on what a JSON value means, and not on how its file was saved.
//!
//! Locks hold these digests, so nothing about the encoding may change without a new lock format.

use aws_lc_rs::digest::{Context, SHA256};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// SHA-256, in hexadecimal.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Digest(String);

impl Digest {
    pub fn of(value: &Value) -> Self {
        Hasher::new().value(value).finish()
    }

    /// Enough to tell a handful of things apart.
    pub fn short(&self) -> &str {
        self.0.get(..16).unwrap_or(&self.0)
    }
}

/// Every part is tagged and sized, so two different sequences of parts never give the same bytes.
pub(crate) struct Hasher(Vec<u8>);

impl Hasher {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    pub fn mark(&mut self, tag: u8) -> &mut Self {
        self.0.push(tag);
        self
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        let unix = text.contains('\r').then(|| text.replace("\r\n", "\n"));
        let text = unix.as_deref().unwrap_or(text);
        self.mark(b'"').0.extend((text.len() as u64).to_be_bytes());
        self.0.extend(text.as_bytes());
        self
    }

    pub fn digest(&mut self, digest: &Digest) -> &mut Self {
        self.text(&digest.0)
    }

    pub fn value(&mut self, value: &Value) -> &mut Self {
        match value {
            Value::Null => self.mark(b'n'),
            Value::Bool(truth) => self.mark(if *truth { b't' } else { b'f' }),
            Value::Number(number) => self.mark(b'#').text(plain_number(number.as_str())),
            Value::String(text) => self.text(text),
            Value::Array(items) => items.iter().fold(self.mark(b'['), Self::value).mark(b']'),
            Value::Object(fields) => sorted(fields)
                .into_iter()
                .fold(self.mark(b'{'), |hasher, (key, field)| hasher.text(key).value(field))
                .mark(b'}'),
        }
    }

    pub fn finish(&self) -> Digest {
        let mut context = Context::new(&SHA256);
        context.update(&self.0);
        Digest(hex::encode(context.finish()))
    }
}

pub(crate) fn sorted(fields: &Map<String, Value>) -> Vec<(&String, &Value)> {
    let mut fields: Vec<_> = fields.iter().collect();
    fields.sort_unstable_by_key(|(key, _)| *key);
    fields
}

/// Generators disagree on whether to write `1` or `1.0`.
fn plain_number(number: &str) -> &str {
    number.strip_suffix(".0").unwrap_or(number)
}

/// Drops each field that is unset, off or empty, so that a later version's new settings change no digest.
pub fn without_defaults(mut settings: Value) -> Value {
    let defaults = [json!(null), json!(false), json!(""), json!([]), json!({})];
    if let Value::Object(fields) = &mut settings {
        fields.retain(|_, value| !defaults.contains(value));
    }
    settings
}
