//! From the bytes of a file, as people really save it, to JSON values.

use std::borrow::Cow;

use serde_json::Value;

use super::{Location, json, yaml};
use crate::{CatalogError, text::paste_hint};

/// A syntax error. Lines and columns count from 1.
pub(super) struct SyntaxError {
    pub line: usize,
    pub column: usize,
    pub cause: String,
}

pub(crate) fn parse(location: &Location, bytes: &[u8]) -> Result<Value, CatalogError> {
    let located = |SyntaxError { line, column, cause }| {
        CatalogError::document(format!("{location}:{line}:{column}"), cause)
    };
    let text = decode(bytes).map_err(located)?;
    let text = text.trim_start_matches('\u{feff}');
    let name = location.to_string().to_lowercase();
    let parsed = match text.trim_start().chars().next() {
        None => return Err(CatalogError::document(location, "the file is empty")),
        Some('<') => {
            return Err(CatalogError::document(
                location,
                "this is HTML or XML, not JSON or YAML; name the document itself, such as openapi.json",
            ));
        }
        Some('{' | '[') if name.ends_with(".yaml") || name.ends_with(".yml") => {
            json::parse(text).or_else(|_| yaml::parse(text))
        }
        Some('{' | '[') => json::parse(text),
        Some(_) => yaml::parse(text),
    };
    parsed.map_err(|syntax| {
        let cause = syntax.cause.replace("recursion limit exceeded", "nested too deeply");
        located(SyntaxError { cause: cause + paste_hint(text, syntax.line), ..syntax })
    })
}

/// The text of any file, without its byte order mark.
pub fn text(bytes: &[u8]) -> Result<String, String> {
    let text = decode(bytes).map_err(|SyntaxError { line, cause, .. }| format!("line {line}: {cause}"))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

/// UTF-8, or UTF-16 as YAML 1.2 §5.2 detects it.
fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, SyntaxError> {
    let unit = match bytes {
        [0xff, 0xfe, ..] | [_, 0, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] | [0, _, ..] => u16::from_be_bytes,
        _ => {
            let valid = |end| String::from_utf8_lossy(&bytes[..end]);
            return str::from_utf8(bytes).map(Cow::from).map_err(|e| not_text(&valid(e.valid_up_to())));
        }
    };
    let mut text = String::with_capacity(bytes.len() / 2);
    for character in char::decode_utf16(bytes.as_chunks().0.iter().copied().map(unit)) {
        text.push(character.map_err(|_| not_text(&text))?);
    }
    Ok(text.into())
}

fn not_text(before: &str) -> SyntaxError {
    SyntaxError {
        line: before.matches('\n').count() + 1,
        column: before.chars().rev().take_while(|c| *c != '\n').count() + 1,
        cause: "this is neither UTF-8 nor UTF-16; save the file as UTF-8".into(),
    }
}

pub(super) fn duplicate_key(key: &str) -> String {
    format!("the key `{}` appears twice, with different values", crate::text::shorten(key, 200))
}
