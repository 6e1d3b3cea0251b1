//! Turns a request's path, query and body into its RPC's message. Whatever it does not know is an error, since a
//! misspelt `workspace` or `dry_run` would otherwise do more than was meant.

use doorward_proto::Timestamp;
use http::Method;
use prost::Message;
use prost_reflect::{DynamicMessage, Kind, MessageDescriptor, Value as Protobuf, prost_types};
use serde_json::{Map, Value};
use tonic::Status;
use url::form_urlencoded;

use super::{
    fields::{self, Field, Shape},
    operations::Operation,
};

type Object = Map<String, Value>;

pub fn request(
    operation: &Operation,
    path: Vec<String>,
    query: &str,
    body: &[u8],
) -> Result<DynamicMessage, Status> {
    let read = || {
        let mut object = read_body(operation, body)?;
        read_query(operation, query, &mut object)?;
        for (field, value) in operation.binds.iter().zip(path) {
            *slot(&mut object, field) = value.into();
        }
        message(operation.descriptor().input(), object)
    };
    read().map_err(Status::invalid_argument)
}

fn read_body(operation: &Operation, body: &[u8]) -> Result<Object, String> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii();
    if body.is_empty() {
        return Ok(Object::new());
    }
    let object = doorward_json::parse_object(body)
        .map_err(|cause| format!("the body is not a JSON object: {cause}"))?;
    match object.keys().find(|name| !operation.has_body() || !operation.takes(name)) {
        Some(name) => Err(format!("the body cannot have `{name:.100}`")),
        None => Ok(object),
    }
}

fn read_query(operation: &Operation, query: &str, object: &mut Object) -> Result<(), String> {
    let parameters = fields::parameters(operation);
    for (name, text) in form_urlencoded::parse(query.as_bytes()) {
        let parameter = parameters.iter().find(|parameter| parameter.name == name);
        let parameter = parameter.ok_or_else(|| format!("the query cannot have `{name:.100}`"))?;
        // An unset shell variable must not turn "from this workspace" into "from all of them".
        if text.is_empty() && operation.method != Method::GET {
            return Err(format!("{name}: it is empty"));
        }
        let value = match parameter.field.shape {
            Shape::Flag => text.to_ascii_lowercase().parse::<bool>().ok().map(Value::from),
            Shape::Integer => text.parse::<i64>().ok().map(Value::from),
            _ => None,
        };
        let value = value.unwrap_or_else(|| text.into());
        match slot(object, &parameter.path) {
            Value::Array(values) => values.push(value),
            empty @ Value::Null if parameter.field.descriptor.is_list() => *empty = vec![value].into(),
            empty @ Value::Null => *empty = value,
            _ => return Err(format!("{name}: it is given twice")),
        }
    }
    Ok(())
}

/// `path` is ours, and only an operation with no body has one with a dot. So it leads through objects alone.
fn slot<'a>(object: &'a mut Object, path: &str) -> &'a mut Value {
    let mut names = path.split('.');
    let root = object.entry(names.next().unwrap_or_default()).or_insert(Value::Null);
    names.fold(root, |value, name| &mut value[name])
}

fn message(descriptor: MessageDescriptor, mut object: Object) -> Result<DynamicMessage, String> {
    let fields = fields::of(&descriptor);
    if let Some(unknown) = object.keys().find(|name| !fields.iter().any(|field| field.name == **name)) {
        return Err(format!("there is no field `{unknown:.100}`"));
    }
    let mut message = DynamicMessage::new(descriptor);
    for field in &fields {
        let value = match object.remove(&field.name).or_else(|| field.default.clone()) {
            None if field.is_required => Err("it is required".to_owned()),
            None => continue,
            Some(Value::Array(items)) if field.descriptor.is_list() => items
                .into_iter()
                .map(|item| single(field, item))
                .collect::<Result<_, _>>()
                .map(Protobuf::List),
            Some(_) if field.descriptor.is_list() => Err("expected a list".to_owned()),
            Some(value) => single(field, value),
        };
        let set =
            value.and_then(|it| message.try_set_field(&field.descriptor, it).map_err(|it| it.to_string()));
        set.map_err(|cause| format!("{}: {cause}", field.name))?;
    }
    Ok(message)
}

fn single(field: &Field, value: Value) -> Result<Protobuf, String> {
    let text = value.as_str().unwrap_or_default();
    let (read, expected) = match &field.shape {
        Shape::Flag => (value.as_bool().map(Protobuf::Bool), "true or false".into()),
        Shape::Integer if field.descriptor.kind() == Kind::Int64 => {
            (value.as_i64().map(Protobuf::I64), "a whole number".into())
        }
        Shape::Integer => {
            let number = value.as_u64().and_then(|number| number.try_into().ok());
            (number.map(Protobuf::U32), format!("a whole number from 0 to {}", u32::MAX))
        }
        Shape::Word(values) => {
            let words = fields::words(values);
            let found = words.iter().find(|(_, word)| word.eq_ignore_ascii_case(text));
            let all = Vec::from_iter(words.iter().map(|(_, word)| word.as_str())).join(", ");
            (found.map(|(number, _)| Protobuf::EnumNumber(*number)), format!("one of {all}"))
        }
        Shape::Time => {
            let time = text.parse::<Timestamp>().ok();
            (time.and_then(|time| embed(field, &time)), "a time such as 2027-01-31T09:00:00Z".into())
        }
        Shape::Duration => {
            let duration = humantime::parse_duration(text).ok().and_then(|it| it.try_into().ok());
            let duration = duration.and_then(|it: prost_types::Duration| embed(field, &it));
            (duration, r#"a duration such as "12h" or "90d""#.into())
        }
        Shape::Object(inner) => match value {
            Value::Object(object) => return message(inner.clone(), object).map(Protobuf::Message),
            _ => (None, "an object".into()),
        },
        _ => (value.as_str().map(|text| Protobuf::String(text.to_owned())), "a string".into()),
    };
    read.ok_or_else(|| format!("expected {expected}"))
}

fn embed(field: &Field, value: &impl Message) -> Option<Protobuf> {
    let mut message = DynamicMessage::new(field.descriptor.kind().as_message()?.clone());
    message.transcode_from(value).ok()?;
    Some(Protobuf::Message(message))
}
