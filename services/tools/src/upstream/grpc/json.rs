//! Replies in the proto3 JSON mapping.

use std::io;

use bytes::Bytes;
use prost::Message;
use prost_reflect::{DynamicMessage, MessageDescriptor, ReflectMessage, Value};
use prost_types::Any;
use serde::Serialize;
use serde_json::{Serializer, ser::Formatter};

/// What JSON parsers take, less the wrapping of a stream.
const MAX_DEPTH: usize = 120;
/// How many `Any`s deep unknown types are looked for. Each level is decoded and encoded again.
const MAX_PACKING: usize = 4;

/// `None` if the bytes are not such a message.
pub fn read(descriptor: MessageDescriptor, bytes: Bytes) -> Option<Vec<u8>> {
    let mut message = DynamicMessage::decode(descriptor, bytes).ok()?;
    write(&message).or_else(|| {
        name_unknown_types(&mut message, MAX_PACKING);
        write(&message)
    })
}

pub fn write(message: &DynamicMessage) -> Option<Vec<u8>> {
    let mut serializer = Serializer::with_formatter(Vec::with_capacity(2048), Shallow(0));
    message.serialize(&mut serializer).ok()?;
    Some(serializer.into_inner())
}

/// Each `Any` is decoded afresh, so the decoder's own limit does not keep a chain of them off the stack.
struct Shallow(usize);

impl Formatter for Shallow {
    fn begin_object<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.0 += 1;
        if self.0 > MAX_DEPTH { Err(io::ErrorKind::InvalidData.into()) } else { writer.write_all(b"{") }
    }

    fn end_object<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.0 -= 1;
        writer.write_all(b"}")
    }
}

/// Puts a sentence in place of each `Any` whose type is not defined. Its bytes are dropped, since no redaction
/// could see into them.
fn name_unknown_types(message: &mut DynamicMessage, packing: usize) {
    let descriptor = message.descriptor();
    if descriptor.full_name() != "google.protobuf.Any" {
        return message.fields_mut().for_each(|(_, value)| within(value, packing));
    }
    let Ok(Any { type_url, value }) = message.transcode_to() else { return };
    let known =
        type_url.rsplit('/').next().and_then(|name| descriptor.parent_pool().get_message_by_name(name));
    let inner = known.filter(|_| packing > 0).and_then(|it| DynamicMessage::decode(it, &*value).ok());
    let any = match inner {
        Some(mut inner) => {
            name_unknown_types(&mut inner, packing - 1);
            Any { type_url, value: inner.encode_to_vec() }
        }
        None => Any {
            type_url: "type.googleapis.com/google.protobuf.StringValue".to_owned(),
            value: format!("Left out: a message of the type `{type_url}`, which could not be read.")
                .encode_to_vec(),
        },
    };
    _ = message.transcode_from(&any);
}

fn within(value: &mut Value, packing: usize) {
    match value {
        Value::Message(message) => name_unknown_types(message, packing),
        Value::List(items) => items.iter_mut().for_each(|item| within(item, packing)),
        Value::Map(entries) => entries.values_mut().for_each(|value| within(value, packing)),
        _ => {}
    }
}
