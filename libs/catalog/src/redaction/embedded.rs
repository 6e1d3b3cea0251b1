//! Redacts the JSON that text holds: a value that was encoded twice, a line of a log, or a record in a message.

use std::borrow::Cow;

use super::filter::Filter;
use super::{Paths, Step};

pub const WITHHELD: &str = "[withheld: it holds a redacted field]";
/// Each level of strings is read once more.
const MAX_ENCODINGS: usize = 4;

impl Paths {
    /// `text` without these fields in any JSON object that it holds. `None` if one of them is somewhere that
    /// cannot be read as JSON.
    pub fn strip_text<'t>(&self, text: &'t str) -> Option<Cow<'t, str>> {
        if self.is_empty() { Some(text.into()) } else { redact(text, &self.rests(), 0) }
    }
}

/// Lists need no reading, since paths cross them: each object is taken by itself.
pub(super) fn redact<'t>(text: &'t str, rests: &[&[Step]], encodings: usize) -> Option<Cow<'t, str>> {
    if encodings > MAX_ENCODINGS {
        return None;
    }
    // `text[..copied]` is in `out`, and `text[unread..at]` is not JSON.
    let (mut out, mut copied, mut unread, mut at) = (String::new(), 0, 0, 0);
    while let Some(start) = text[at..].find('{').map(|offset| at + offset) {
        let mut filter = Filter::new(&text[start..], rests.to_vec(), encodings);
        let is_json = filter.value(0, 0, None).is_some();
        at = text.ceil_char_boundary(start + filter.cursor.offset());
        if !is_json {
            continue;
        }
        if names_a_field(&text[unread..start], rests) {
            return None;
        }
        unread = at;
        if filter.has_removed {
            out.extend([&text[copied..start], str::from_utf8(&filter.cursor.into_edited()?).ok()?]);
            copied = at;
        }
    }
    if names_a_field(&text[unread..], rests) {
        return None;
    }
    Some(if copied == 0 { text.into() } else { (out + &text[copied..]).into() })
}

/// Whether `text` has a `"key":` that is on one of the paths, or that an escape could make so.
fn names_a_field(text: &str, rests: &[&[Step]]) -> bool {
    let is_on_a_path = |key: &str| {
        let mut steps = rests.iter().flat_map(|rest| rest.iter()).filter(|step| **step != Step::AnyDepth);
        key.contains("\\u") || steps.any(|step| step.matches(key.trim_end_matches('\\').as_bytes()))
    };
    // .NET writes a quote inside a string this way.
    let text = text.replace("\\u0022", "\"");
    let pieces = || text.split('"');
    let mut pairs = pieces().zip(pieces().skip(1));
    pairs.any(|(key, after)| after.trim_start().starts_with(':') && is_on_a_path(key))
}
