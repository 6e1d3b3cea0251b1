//! Brings arguments into one spelling. The JSON mapping allows several (`user_id` and `userId`, `5` and `"5"`, an
//! enum's name and its number), and a rule about one of them must not be passed with another.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};
use serde_json::{Map, Number, Value};

use super::schemas::Form;
use crate::ArgumentsError;
use crate::schema::write_integers_plainly;

/// The most that protobuf libraries decode.
const MAX_DEPTH: usize = 100;

type Outcome = Result<(), ArgumentsError>;

/// What fits no spelling is left as it is, for validation to report.
pub(super) fn normalize(request: &MessageDescriptor, arguments: &mut Map<String, Value>) -> Outcome {
    match (Form::of(request), arguments.get_mut("body")) {
        (Form::Fields, _) => fields(request, arguments, 0),
        (_, Some(body)) => message(request, body, 0),
        (_, None) => Ok(()),
    }
}

fn fields(owner: &MessageDescriptor, given: &mut Map<String, Value>, depth: usize) -> Outcome {
    for (name, mut value) in std::mem::take(given) {
        let Some(field) = owner.get_field_by_json_name(&name).or_else(|| owner.get_field_by_name(&name))
        else {
            given.insert(name, value);
            continue;
        };
        if (value.is_null() && !holds_null(&field)) || (value == "" && is_number_or_flag(&field.kind())) {
            continue;
        }
        field_value(&field, &mut value, depth)?;
        if given.insert(field.json_name().to_owned(), value).is_some() {
            let (one, other) = (field.json_name(), field.name());
            return Err(ArgumentsError::one(&format!(
                "`{one}` and `{other}` are one field; leave `{other}` out"
            )));
        }
    }
    Ok(())
}

/// Models write `""` for one that they have no value for.
fn is_number_or_flag(kind: &Kind) -> bool {
    match kind {
        Kind::Message(message) => {
            matches!(Form::of(message), Form::Wrapper(kind) if is_number_or_flag(&kind))
        }
        kind => !matches!(kind, Kind::String | Kind::Bytes | Kind::Enum(_)),
    }
}

/// Anywhere else, null means that the field is not set.
fn holds_null(field: &FieldDescriptor) -> bool {
    match field.kind() {
        _ if field.is_list() => false,
        Kind::Message(message) => matches!(Form::of(&message), Form::Value),
        Kind::Enum(options) => options.full_name() == "google.protobuf.NullValue",
        _ => false,
    }
}

fn field_value(field: &FieldDescriptor, value: &mut Value, depth: usize) -> Outcome {
    if field.is_list() || field.is_map() {
        unquote(value);
    }
    match (field.kind(), value) {
        (Kind::Message(entry), Value::Object(entries)) if field.is_map() => {
            let kind = entry.map_entry_value_field().kind();
            entries.values_mut().try_for_each(|value| single(&kind, value, depth))
        }
        (kind, Value::Array(items)) if field.is_list() => {
            items.iter_mut().try_for_each(|item| single(&kind, item, depth))
        }
        (kind, value) => single(&kind, value, depth),
    }
}

fn single(kind: &Kind, value: &mut Value, depth: usize) -> Outcome {
    let normalized = match kind {
        Kind::Message(inner) => return message(inner, value, depth + 1),
        Kind::Enum(options) => {
            let named = value.as_str().and_then(|name| options.get_value_by_name(name));
            let number = named.map(|it| it.number()).or_else(|| integer(value)?.try_into().ok());
            number.and_then(|number| options.get_value(number)).map(|it| it.name().into())
        }
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 | Kind::Uint32 | Kind::Fixed32 => {
            integer(value).and_then(|it| i64::try_from(it).ok()).map(Value::from)
        }
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 | Kind::Uint64 | Kind::Fixed64 => {
            integer(value).map(|it| it.to_string().into())
        }
        Kind::Float if float(value).is_some_and(|it| (it as f32).is_infinite()) => {
            return Err(ArgumentsError::one("a number is too large for a 32-bit float"));
        }
        Kind::Double | Kind::Float => float(value).map(Value::from),
        Kind::Bytes => value.as_str().and_then(standard_base64).map(Value::from),
        Kind::Bool | Kind::String => None,
    };
    if let Some(normalized) = normalized {
        *value = normalized;
    }
    Ok(())
}

fn message(descriptor: &MessageDescriptor, value: &mut Value, depth: usize) -> Outcome {
    if depth > MAX_DEPTH {
        return Err(ArgumentsError::one(&format!("messages may be nested at most {MAX_DEPTH} deep")));
    }
    let form = Form::of(descriptor);
    if matches!(form, Form::Fields | Form::Any | Form::Struct | Form::List) {
        unquote(value);
    }
    match (form, value) {
        (Form::Fields, Value::Object(given)) => fields(descriptor, given, depth),
        (Form::Wrapper(kind), value) => single(&kind, value, depth),
        (Form::Struct | Form::List | Form::Value, value) => doubles(value),
        (Form::Any, Value::Object(given)) => {
            let name = given.get("@type").and_then(|url| url.as_str()?.rsplit('/').next());
            let Some(inner) = name.and_then(|name| descriptor.parent_pool().get_message_by_name(name)) else {
                return Ok(());
            };
            match (Form::of(&inner), given.get_mut("value")) {
                (Form::Fields, _) => fields(&inner, given, depth),
                (_, value) => value.map_or(Ok(()), |value| message(&inner, value, depth + 1)),
            }
        }
        _ => Ok(()),
    }
}

/// Some clients send objects and lists as JSON text.
fn unquote(value: &mut Value) {
    if let Some(parsed @ (Value::Object(_) | Value::Array(_))) =
        value.as_str().and_then(|it| doorward_json::parse(it).ok())
    {
        *value = parsed;
    }
}

fn integer(value: &Value) -> Option<i128> {
    let mut number = match value {
        Value::String(text) => return text.parse().ok(),
        Value::Number(_) => value.clone(),
        _ => return None,
    };
    write_integers_plainly(&mut number);
    number.as_number()?.as_str().parse().ok()
}

fn float(value: &Value) -> Option<f64> {
    let text = value.as_str().or(value.as_number().map(Number::as_str))?;
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

fn standard_base64(text: &str) -> Option<String> {
    let symbols = text.trim_end_matches('=').replace('-', "+").replace('_', "/");
    Some(BASE64_STANDARD.encode(BASE64_STANDARD_NO_PAD.decode(symbols).ok()?))
}

/// Free-form JSON has only doubles. A number with other digits would reach the encoder as an object.
fn doubles(value: &mut Value) -> Outcome {
    const EXACT: u128 = 1 << 53;
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(doubles),
        Value::Object(fields) => fields.values_mut().try_for_each(doubles),
        Value::Number(number) if number.as_i128().is_some_and(|it| it.unsigned_abs() <= EXACT) => Ok(()),
        Value::Number(number) => {
            let keeps_digits = |double: &f64| number.as_i128().is_none_or(|whole| *double as i128 == whole);
            let too_large = || {
                ArgumentsError::one("a number in free-form JSON does not fit a double; pass it as a string")
            };
            *value = number.as_f64().filter(keeps_digits).ok_or_else(too_large)?.into();
            Ok(())
        }
        _ => Ok(()),
    }
}
