//! Judges whether a value that an API gave outside its reply's body, such as a numeric cursor, is a redacted one.

use std::cell::LazyCell;
use std::collections::HashSet;

use serde_json::Value;

use super::{Path, Paths, Step, advance};

/// A shorter value counts only as the whole text.
const SHORTEST_PART: usize = 4;

impl Paths {
    /// Whether a header's name ends in that of a redacted field.
    pub(crate) fn names_header(&self, header: &str) -> bool {
        self.0.iter().filter_map(Path::last_name).any(|name| fold(header).ends_with(&fold(name)))
    }

    /// A test of a parameter's name and value. It holds if either names a redacted field, or if the value has or
    /// resembles a value that `reply` loses: a cursor may be the next record's.
    pub(crate) fn detector<'a>(&'a self, reply: &'a [u8]) -> impl Fn(&str, &str) -> bool + 'a {
        let removed = LazyCell::new(move || {
            let mut removed = HashSet::new();
            let json = reply.strip_prefix("\u{feff}".as_bytes()).unwrap_or(reply);
            collect(&doorward_json::parse(json).ok()?, Some(&self.rests()), &mut removed);
            Some(removed)
        });
        move |name, value| {
            if self.is_empty() {
                return false;
            }
            // Nothing says what a reply that cannot be read here has lost.
            let Some(removed) = &*removed else { return true };
            let names_one = |text: &str| {
                self.0.iter().filter_map(Path::last_name).any(|it| fold(text).contains(&fold(it)))
            };
            let reveals = |text: &str| {
                let text = text.to_lowercase();
                let form = form(&text);
                names_one(&text)
                    || removed.iter().any(|value| {
                        *value == text
                            || (value.len() >= SHORTEST_PART
                                && (text.contains(value) || self::form(value) == form))
                    })
            };
            names_one(name) || reveals(value)
        }
    }
}

/// With no `rests`, all of `value` is removed.
fn collect(value: &Value, rests: Option<&[&[Step]]>, removed: &mut HashSet<String>) {
    match (value, rests) {
        (_, Some([])) | (Value::Null | Value::Bool(_), _) => {}
        (Value::Array(items), _) => items.iter().for_each(|item| collect(item, rests, removed)),
        (Value::Object(fields), None) => fields.values().for_each(|field| collect(field, None, removed)),
        (Value::Object(fields), Some(rests)) => {
            for (key, field) in fields {
                let mut inner = rests.to_vec();
                let is_removed = advance(&mut inner, 0, key);
                collect(field, (!is_removed).then(|| &inner[rests.len()..]), removed);
            }
        }
        (Value::String(text), None) => _ = removed.insert(text.to_lowercase()),
        (Value::Number(number), None) => _ = removed.insert(number.to_string()),
        (Value::String(text), Some(_)) if text.trim_start().starts_with(['{', '[']) => {
            collect(&doorward_json::parse(text).unwrap_or_default(), rests, removed);
        }
        (_, Some(_)) => {}
    }
}

fn fold(name: &str) -> String {
    name.to_lowercase().replace(['_', '-'], "")
}

/// `078-05-1120` has the form `999-99-9999`.
fn form(text: &str) -> String {
    text.chars()
        .map(|it| {
            if it.is_ascii_digit() {
                '9'
            } else if it.is_alphabetic() {
                'a'
            } else {
                it
            }
        })
        .collect()
}
