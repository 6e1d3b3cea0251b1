//! Writes an RPC's reply as JSON. Every field is there, and is `null` if it has no value.

use doorward_proto::{Timestamp, audit::v1::Record};
use doorward_protocol::{Base, export};
use prost_reflect::{DynamicMessage, ReflectMessage, Value as Protobuf};
use serde_json::Value;

use super::fields::{self, Field, Shape};
use crate::pages::path;

pub fn object(message: &DynamicMessage, omits: &[&str], base: &Base) -> Value {
    let mut fields = fields::of(&message.descriptor());
    fields.retain(|field| !omits.contains(&field.name.as_str()));
    let entry = |field: &Field| {
        let write = |value: &Protobuf| single(field, value, base).unwrap_or_default();
        let value = match &*message.get_field(&field.descriptor) {
            Protobuf::List(items) => items.iter().map(write).collect(),
            _ if field.descriptor.supports_presence() && !message.has_field(&field.descriptor) => Value::Null,
            value => write(value),
        };
        (field.name.clone(), value)
    };
    fields.iter().map(entry).collect()
}

fn single(field: &Field, value: &Protobuf, base: &Base) -> Option<Value> {
    Some(match &field.shape {
        Shape::Text => value.as_str()?.into(),
        Shape::Flag => value.as_bool()?.into(),
        Shape::Integer => {
            let unsigned = value.as_u64().or(value.as_u32().map(u64::from));
            unsigned.map(Value::from).or(value.as_i64().map(Value::from))?
        }
        Shape::Word(values) => fields::words(values)
            .into_iter()
            .find(|(number, _)| Some(*number) == value.as_enum_number())?
            .1
            .into(),
        Shape::Time => value.as_message()?.transcode_to::<Timestamp>().ok()?.to_string().into(),
        Shape::Json => doorward_json::parse(value.as_bytes()?).ok()?,
        Shape::Link => {
            let code = value.as_str().filter(|code| !code.is_empty())?;
            format!("{}?code={code}", base.url(path::LINK)).into()
        }
        Shape::AuditRow => export::row(&value.as_message()?.transcode_to::<Record>().ok()?),
        Shape::Object(_) => object(value.as_message()?, &[], base),
        // No reply has one.
        Shape::Duration => return None,
    })
}
