//! Says which value a message could not be made from. The library's own errors name no place, and quote values.

use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, MessageDescriptor};
use serde_json::{Map, Value};

use super::schemas::{Form, oneof_note};
use crate::ArgumentsError;

pub(super) fn explain(request: &MessageDescriptor, body: &Value) -> ArgumentsError {
    let (path, violation) = match (Form::of(request), body) {
        (Form::Fields, Value::Object(given)) => in_fields(request, given),
        _ => ("body".to_owned(), expected(&Kind::Message(request.clone())).to_owned()),
    };
    let mut invalid = ArgumentsError::default();
    invalid.about(&path, violation);
    invalid
}

fn fits(message: &MessageDescriptor, value: &Value) -> bool {
    DynamicMessage::deserialize(message.clone(), value).is_ok()
}

/// The path within `given`, which is known not to fit, and the problem there.
fn in_fields(owner: &MessageDescriptor, given: &Map<String, Value>) -> (String, String) {
    for (name, value) in given {
        let Some(field) = owner.get_field_by_json_name(name) else {
            return (name.clone(), "is not a field".to_owned());
        };
        let is_in_same_oneof =
            |other: FieldDescriptor| other != field && given.contains_key(other.json_name());
        if field.containing_oneof().is_some_and(|oneof| oneof.fields().any(is_in_same_oneof)) {
            return (
                name.clone(),
                format!("excludes another field. {}", oneof_note(&field).unwrap_or_default()),
            );
        }
        if !fits(owner, &Value::from_iter([(name, value.clone())])) {
            let (rest, violation) = in_field(&field, value);
            return (format!("{name}{rest}"), violation);
        }
    }
    (String::new(), "does not fit its message".to_owned())
}

fn in_field(field: &FieldDescriptor, value: &Value) -> (String, String) {
    let (kind, values): (_, Vec<_>) = match (field.kind(), value) {
        (Kind::Message(entry), Value::Object(entries)) if field.is_map() => {
            let (key, kind) = (entry.map_entry_key_field().kind(), entry.map_entry_value_field().kind());
            if key != Kind::String
                && kind.as_message().is_none_or(|it| entries.values().all(|value| fits(it, value)))
            {
                return (
                    String::new(),
                    format!("has keys that {}, and values that {}", expected(&key), expected(&kind)),
                );
            }
            (kind, entries.iter().map(|(key, value)| (format!(".{key}"), value)).collect())
        }
        (kind, Value::Array(items)) if field.is_list() => {
            (kind, items.iter().enumerate().map(|(index, item)| (format!("[{index}]"), item)).collect())
        }
        (kind, value) => (kind, vec![(String::new(), value)]),
    };
    if let Kind::Message(message) = &kind
        && matches!(Form::of(message), Form::Fields)
        && let Some((place, Value::Object(given))) =
            values.into_iter().find(|(_, value)| !fits(message, value))
    {
        let (rest, violation) = in_fields(message, given);
        return (format!("{place}.{rest}"), violation);
    }
    let each = if field.is_list() || field.is_map() { "holds values that " } else { "" };
    (String::new(), format!("{each}{}", expected(&kind)))
}

fn expected(kind: &Kind) -> &'static str {
    match kind {
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => "must be a whole number that fits 32 bits",
        Kind::Uint32 | Kind::Fixed32 => "must be a whole number from 0 to 4294967295",
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => "must be a whole number that fits 64 bits",
        Kind::Uint64 | Kind::Fixed64 => "must be a whole number from 0 to 18446744073709551615",
        Kind::Double | Kind::Float => "must be a number",
        Kind::Bool => "must be true or false",
        Kind::String => "must be a string",
        Kind::Bytes => "must be base64",
        Kind::Enum(_) => "must be one of the enum's names",
        Kind::Message(message) => match Form::of(message) {
            Form::Wrapper(kind) => expected(&kind),
            Form::Timestamp => "must be an RFC 3339 time, such as 2030-01-31T09:00:00Z",
            Form::Duration => "must be seconds, such as 1.5s",
            Form::FieldMask => "must be lowerCamelCase field paths with commas between them",
            Form::Any => "must have an `@type` that the API defines, and that message's fields",
            Form::List => "must be a list",
            Form::Fields | Form::Struct | Form::Value => "must be an object",
        },
    }
}
