//! Redacts an error reply, which has a shape of its own and often quotes a field in its message.

use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use bytes::Bytes;
use serde_json::Value;

use super::{Path, Paths, Step, advance};

/// An error reply with more is a dump of data, and searching it for each of them would be quadratic.
const MAX_VALUES: usize = 100;
/// Anything shorter would match innocent text.
const SHORTEST_VALUE: usize = 3;

impl Paths {
    /// Like [`Self::strip`], but the last name of each path is removed at any depth, and so is each copy of a
    /// removed value.
    pub fn strip_error_reply(&self, json: &Bytes) -> Option<Bytes> {
        let mut reply = doorward_json::parse(json).ok()?;
        self.strip(json)?;
        let names: Vec<_> = self.0.iter().filter_map(Path::last_name).collect();
        let mut removed = BTreeSet::new();
        remove(&mut reply, &names, &mut self.rests(), 0, &mut removed);
        if removed.len() > MAX_VALUES {
            return None;
        }
        // Longest first, in case one holds another.
        let mut removed = Vec::from_iter(removed);
        removed.sort_by_key(|text| std::cmp::Reverse(text.len()));
        let any =
            AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(&removed).ok()?;
        // Once more, for JSON inside its strings.
        self.strip(&mask(reply, &names, &removed, &any).to_string().into())
    }
}

fn remove(
    value: &mut Value,
    names: &[&str],
    rests: &mut Vec<&[Step]>,
    from: usize,
    removed: &mut BTreeSet<String>,
) {
    let outer = rests.len();
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| remove(item, names, rests, from, removed)),
        Value::Object(fields) => {
            // A validation error, such as `{"field": "taxId", "value": "…"}`, gives the value under any name.
            let is_named = |value: &Value| value.as_str().is_some_and(|text| ends_with_name(text, names));
            let names_one = |value: &Value| {
                is_named(value) || value.as_array().and_then(|it| it.last()).is_some_and(is_named)
            };
            let is_about_one = fields.values().any(names_one);
            fields.retain(|key, field| {
                let is_its_value = is_about_one && is_value_key(key);
                let is_removed = advance(rests, from, key) || ends_with_name(key, names) || is_its_value;
                if is_removed {
                    collect(field, removed);
                } else {
                    remove(field, names, rests, outer, removed);
                }
                rests.truncate(outer);
                !is_removed
            });
        }
        _ => {}
    }
}

/// Whether `text` is one of `names`, or a path or pointer to one.
fn ends_with_name(text: &str, names: &[&str]) -> bool {
    names
        .iter()
        .filter_map(|name| text.strip_suffix(name))
        .any(|it| it.is_empty() || it.ends_with(['.', '/']))
}

fn is_value_key(key: &str) -> bool {
    let key = key.to_lowercase();
    ["value", "input", "actual", "received", "given"].iter().any(|word| key.contains(word))
}

fn collect(value: &Value, removed: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| collect(item, removed)),
        Value::Object(fields) => fields.values().for_each(|field| collect(field, removed)),
        Value::String(text) if text.len() >= SHORTEST_VALUE => _ = removed.insert(text.clone()),
        Value::Number(number) => collect(&number.to_string().into(), removed),
        _ => {}
    }
}

/// `any` finds each of `removed`.
fn mask(value: Value, names: &[&str], removed: &[String], any: &AhoCorasick) -> Value {
    const MASK: &str = "[redacted]";
    let clean = |text: String| match any.is_match(&text) {
        true => removed.iter().fold(text, |text, value| text.replace(value, MASK)),
        false => text,
    };
    // A record that was printed into a message: `"taxId":"…"`, `'taxId': …` or `taxId=…`.
    let prints_one = |text: &str| {
        let mut after_names = names.iter().flat_map(|name| text.split(name).skip(1));
        after_names.any(|rest| rest.trim_start_matches(['"', '\'', '\\']).starts_with([':', '=']))
    };
    match value {
        Value::Array(items) => items.into_iter().map(|item| mask(item, names, removed, any)).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, field)| (clean(key), mask(field, names, removed, any))).collect()
        }
        Value::String(text) if prints_one(&text) => MASK.into(),
        Value::String(text) => clean(text).into(),
        Value::Number(number) if removed.iter().any(|value| value == number.as_str()) => MASK.into(),
        value => value,
    }
}
