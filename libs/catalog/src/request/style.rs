//! OpenAPI's parameter styles, which follow RFC 6570.

use std::borrow::Cow;
use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode_byte, utf8_percent_encode};
use serde_json::Value;

use super::Fields;

const ALL_BUT_UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const ALL_BUT_COMMA: &AsciiSet = &ALL_BUT_UNRESERVED.remove(b',');
/// Under `allowReserved`. What would end the value or the query (`&`, `=`, `+`, `#`) is still encoded.
const RESERVED_KEPT: &[u8] = b":/?@!$'()*,;";

#[derive(Debug, Clone)]
pub(crate) struct Encoding {
    pub style: Style,
    pub explode: bool,
    /// In a query or a form.
    pub escape: Escape,
    /// What stands between the items of a list within the list. Only Swagger defines that.
    pub inner_separator: Option<&'static str>,
}

#[derive(Debug, Clone)]
pub(crate) enum Style {
    /// `simple`, `form` and the `…Delimited` styles, which differ only in what stands between items.
    Delimited(&'static str),
    Label,
    Matrix,
    Deep,
    /// Like `form`, with nothing percent-encoded.
    Cookie,
    /// A parameter with JSON `content`.
    Json,
    /// A parameter with other `content`.
    Text,
    /// `in: querystring`, as a form.
    WholeForm(Arc<Fields>),
    /// `in: querystring`, as one encoded text.
    WholeQuery {
        json: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Escape {
    Everything,
    AllButComma,
    AllButReserved,
    Nothing,
}

impl Escape {
    pub fn write(self, out: &mut String, text: &str) {
        match self {
            Self::Everything => out.extend(utf8_percent_encode(text, ALL_BUT_UNRESERVED)),
            Self::AllButComma => out.extend(utf8_percent_encode(text, ALL_BUT_COMMA)),
            Self::Nothing => out.push_str(text),
            Self::AllButReserved => {
                for (at, character) in text.char_indices() {
                    let is_triplet = matches!(text.as_bytes()[at..], [b'%', a, b, ..] if a.is_ascii_hexdigit() && b.is_ascii_hexdigit());
                    let is_kept = is_triplet || RESERVED_KEPT.contains(&text.as_bytes()[at]);
                    let escape = if is_kept { Self::Nothing } else { Self::Everything };
                    escape.write(out, &text[at..at + character.len_utf8()]);
                }
            }
        }
    }
}

/// A scalar as text. Styles do not define nested values, so those are written as JSON.
pub(super) fn text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => "".into(),
        Value::String(text) => text.into(),
        Value::Number(number) => number.as_str().into(),
        _ => value.to_string().into(),
    }
}

impl Encoding {
    pub const SIMPLE: Self = Self {
        style: Style::Delimited(","),
        explode: false,
        escape: Escape::Everything,
        inner_separator: None,
    };
    pub const FORM: Self = Self {
        style: Style::Delimited(","),
        explode: true,
        escape: Escape::Everything,
        inner_separator: None,
    };

    /// Writes a value as one text: in a path, in a header, or after `name=`.
    pub(super) fn write_value(&self, out: &mut String, name: &str, value: &Value, escape: Escape) {
        let mut prefix = String::new();
        let separator = match self.style {
            Style::Json | Style::WholeQuery { json: true } => return escape.write(out, &value.to_string()),
            Style::Text | Style::WholeQuery { json: false } => return escape.write(out, &text(value)),
            Style::Label => {
                prefix.push('.');
                if self.explode { "." } else { "," }
            }
            Style::Matrix => {
                prefix.push(';');
                if !(self.explode && value.is_object()) {
                    escape.write(&mut prefix, name);
                    prefix.push('=');
                }
                if self.explode { &prefix } else { "," }
            }
            Style::Delimited(separator) => match separator.as_bytes() {
                [byte] if *byte != b',' && escape != Escape::Nothing => percent_encode_byte(*byte),
                _ => separator,
            },
            _ => ",",
        };
        out.push_str(&prefix);
        for (index, (key, member)) in members(value).enumerate() {
            if index > 0 {
                out.push_str(separator);
            }
            if let Some(key) = key {
                escape.write(out, key);
                out.push_str(if self.explode { "=" } else { separator });
            }
            self.for_member(member).write_value(out, name, member, escape);
        }
    }

    fn for_member(&self, member: &Value) -> Self {
        let style = self.inner_separator.filter(|_| member.is_array()).map_or(Style::Text, Style::Delimited);
        Self { style, inner_separator: None, ..*self }
    }

    /// Splits a value into the named pairs of a query, a form or a cookie header.
    pub(super) fn split<'v>(
        &self,
        name: &'v str,
        value: &'v Value,
        emit: &mut Emit<'_>,
    ) -> Result<(), String> {
        match self.style {
            Style::Deep => split_deep(name, value, emit),
            Style::Delimited(_) | Style::Cookie if self.explode => {
                members(value).try_for_each(|(key, member)| match (key, member) {
                    // RFC 6570 has no list within an object. Frameworks repeat its name, as in `sort=name,asc&sort=id`.
                    (Some(key), Value::Array(_)) => members(member).try_for_each(|(_, item)| {
                        let escape =
                            if self.escape == Escape::Everything { Escape::AllButComma } else { self.escape };
                        emit(Name::Chosen(key), item, &Self { escape, ..self.for_member(item) })
                    }),
                    _ => {
                        emit(key.map_or(Name::Declared(name), Name::Chosen), member, &self.for_member(member))
                    }
                })
            }
            _ => emit(Name::Declared(name), value, self),
        }
    }
}

/// The name of a pair, by who chose it: the document or the caller.
#[derive(Clone, Copy)]
pub(super) enum Name<'a> {
    Declared(&'a str),
    Chosen(&'a str),
}

impl<'a> Name<'a> {
    pub fn as_str(self) -> &'a str {
        let (Self::Declared(name) | Self::Chosen(name)) = self;
        name
    }
}

/// Receives each pair, with the encoding that writes its value.
pub(super) type Emit<'a> = dyn FnMut(Name<'_>, &Value, &Encoding) -> Result<(), String> + 'a;

/// `filter[size][min]=1`, `items[0][id]=7`.
fn split_deep(name: &str, value: &Value, emit: &mut Emit<'_>) -> Result<(), String> {
    if !value.is_object() && !value.is_array() {
        return emit(Name::Declared(name), value, &Encoding::SIMPLE);
    }
    members(value).enumerate().try_for_each(|(index, (key, member))| {
        let name = key.map_or_else(|| format!("{name}[{index}]"), |key| format!("{name}[{key}]"));
        // Every member copies the name, even one that writes nothing.
        if name.len() > 512 {
            Err("has keys that are too long".into())
        } else {
            split_deep(&name, member, emit)
        }
    })
}

/// The fields of an object, the items of a list, or a scalar itself; RFC 6570 §2.3 leaves out nulls.
pub(super) fn members(value: &Value) -> impl Iterator<Item = (Option<&str>, &Value)> {
    let items = match value {
        Value::Array(items) => items.as_slice(),
        Value::Object(_) => &[],
        scalar => std::slice::from_ref(scalar),
    };
    let fields = value.as_object().into_iter().flatten().map(|(key, field)| (Some(key.as_str()), field));
    items.iter().map(|item| (None, item)).chain(fields).filter(|(_, member)| !member.is_null())
}
