//! Turns a value as a model writes it into the one that it means.

use std::collections::HashSet;

use serde_json::Value;

use super::number::{plain_integer, write_integers_plainly};
use super::{Keywords, READ_ONLY_FIELDS, Schemas, Types, list};
use crate::document::address;

/// `value` as one of `wanted`, if it has another type but plainly means one. Some clients send objects as JSON text,
/// JavaScript has no other way to send an int64, and models leave the quotes off `2024`.
pub(crate) fn converted(value: &Value, wanted: Types) -> Option<Value> {
    (!wanted.admits(value)).then(|| reinterpreted(value))?.filter(|other| wanted.admits(other))
}

fn reinterpreted(value: &Value) -> Option<Value> {
    match value {
        Value::Number(number) => Some(number.as_str().into()),
        _ => match doorward_json::parse(value.as_str()?).ok()? {
            Value::String(_) => None,
            Value::Number(number) => Some(plain_integer(&number).unwrap_or(number).into()),
            parsed => Some(parsed),
        },
    }
}

/// Whether `value` is the empty string that a model writes for a boolean or number which it has no value for.
pub(crate) fn is_blank(value: &Value, wanted: Types) -> bool {
    value == "" && !wanted.contains(Types::STRING) && wanted & (Types::BOOLEAN | Types::NUMBER) != Types::NONE
}

/// Converts the values at `addresses`, and leaves out the fields there that are blank.
pub(super) fn apply(value: &mut Value, addresses: &HashSet<usize>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| apply(item, addresses)),
        Value::Object(fields) => {
            let is_left_out = |field: &Value| field == "" && addresses.contains(&address(field));
            let blank: HashSet<_> =
                fields.iter().filter(|(_, it)| is_left_out(it)).map(|(name, _)| name.clone()).collect();
            fields.values_mut().for_each(|field| apply(field, addresses));
            fields.retain(|name, _| !blank.contains(name));
        }
        _ if addresses.contains(&address(value)) => {
            *value = reinterpreted(value).unwrap_or_else(|| value.take())
        }
        _ => {}
    }
}

/// Whether [`Schemas::normalize`] may find anything to do. Most calls have nothing, and this allocates nothing.
pub(super) fn may_need_normalizing(value: &Value, read_only: &HashSet<String>) -> bool {
    match value {
        Value::Number(number) => {
            let text = number.as_str().as_bytes();
            text.iter().any(|byte| matches!(byte, b'e' | b'E') || (*byte == b'.' && text.ends_with(b"0")))
        }
        Value::Array(items) => items.iter().any(|item| may_need_normalizing(item, read_only)),
        Value::Object(fields) => fields
            .iter()
            .any(|(name, field)| read_only.contains(name) || may_need_normalizing(field, read_only)),
        _ => false,
    }
}

impl Schemas {
    /// Changes what is valid JSON Schema, but what APIs refuse: `5.0` for an integer, and those of the `read_only`
    /// names that are marked so where they stand. `parts` are all that may describe `value`.
    pub(super) fn normalize(&self, parts: &[&Keywords], value: &mut Value, read_only: &HashSet<String>) {
        let within =
            |schemas: Vec<_>| Vec::from_iter(schemas.into_iter().flat_map(|it| self.possibilities(it)));
        match value {
            _ if parts.is_empty() => {}
            Value::Number(_) => {
                let stated = parts.iter().filter_map(|part| part.get("type")).map(Types::named);
                if stated.fold(Types::NONE, |all, one| all | one) & Types::NUMBER == Types::INTEGER {
                    write_integers_plainly(value);
                }
            }
            Value::Array(items) => {
                let schemas =
                    parts.iter().flat_map(|part| list(part, "prefixItems").iter().chain(part.get("items")));
                let parts = distinct(within(schemas.collect()));
                items.iter_mut().for_each(|item| self.normalize(&parts, item, read_only));
            }
            Value::Object(fields) => {
                let declared = |name: &str| {
                    Vec::from_iter(parts.iter().filter_map(|it| it.get("properties")?.get(name)))
                };
                let is_read_only = |name: &String| {
                    let is_marked =
                        || parts.iter().flat_map(|part| list(part, READ_ONLY_FIELDS)).any(|it| it == name);
                    read_only.contains(name) && is_marked() && declared(name).is_empty()
                };
                // With nothing else, as in `{"id": 7}`, they are a reference and no echo.
                if !fields.keys().all(is_read_only) {
                    fields.retain(|name, _| !is_read_only(name));
                }
                for (name, field) in fields.iter_mut().filter(|(_, it)| may_need_normalizing(it, read_only)) {
                    let mut schemas = declared(name);
                    if schemas.is_empty() {
                        schemas.extend(parts.iter().flat_map(|part| super::fields::map_values(part)));
                    }
                    self.normalize(&distinct(within(schemas)), field, read_only);
                }
            }
            _ => {}
        }
    }
}

fn distinct(mut parts: Vec<&Keywords>) -> Vec<&Keywords> {
    parts.sort_unstable_by_key(|part| std::ptr::from_ref(*part));
    parts.dedup_by_key(|part| std::ptr::from_ref(*part));
    parts
}
