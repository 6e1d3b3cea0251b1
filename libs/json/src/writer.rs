//! Writes a tree as `serde_json` does, but escapes long strings a block at a time.

use serde_json::Value;

use crate::{escape::escape_into, token::plain_run};

pub fn to_vec(value: &Value) -> Vec<u8> {
    let mut out = Vec::with_capacity(256);
    write(value, &mut out);
    out
}

fn write(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.extend_from_slice(b"null"),
        Value::Bool(true) => out.extend_from_slice(b"true"),
        Value::Bool(false) => out.extend_from_slice(b"false"),
        Value::Number(number) => out.extend_from_slice(number.as_str().as_bytes()),
        Value::String(text) => string_into(text, out),
        Value::Array(items) => container(*b"[]", items, out, write),
        Value::Object(members) => container(*b"{}", members, out, |(key, member), out| {
            string_into(key, out);
            out.push(b':');
            write(member, out);
        }),
    }
}

#[inline(always)]
fn container<T>(
    [opener, closer]: [u8; 2],
    children: impl IntoIterator<Item = T>,
    out: &mut Vec<u8>,
    write: impl Fn(T, &mut Vec<u8>),
) {
    out.push(opener);
    for (index, child) in children.into_iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        write(child, out);
    }
    out.push(closer);
}

/// Appends `text` as a JSON string.
#[inline]
pub fn string_into(text: &str, out: &mut Vec<u8>) {
    out.push(b'"');
    // Most strings are too short to be worth a block.
    if text.len() < 32 && plain_run(text.as_bytes()) == text.len() {
        out.extend_from_slice(text.as_bytes());
    } else {
        escape_into(text, out);
    }
    out.push(b'"');
}
