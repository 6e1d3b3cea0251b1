//! Reads a file of a protobuf edition as the proto2 file with the same wire format, since the libraries know no
//! editions. Two features need more than that: required fields, and messages that are encoded as groups.

use prost::{DecodeError, Message};
use prost_types::field_descriptor_proto::{Label, Type};
use prost_types::{DescriptorProto, FileDescriptorProto};

const LEGACY_REQUIRED: i32 = 3;
const DELIMITED: i32 = 2;

// These are the parts of descriptor.proto that lead to a `FeatureSet`.

#[derive(Message)]
struct File {
    #[prost(message, repeated, tag = "4")]
    messages: Vec<Definition>,
    #[prost(message, required, tag = "8")]
    options: FileOptions,
}

#[derive(Message)]
struct FileOptions {
    #[prost(message, required, tag = "50")]
    features: Features,
}

#[derive(Message)]
struct Definition {
    #[prost(message, repeated, tag = "2")]
    fields: Vec<Field>,
    #[prost(message, repeated, tag = "3")]
    nested: Vec<Definition>,
}

#[derive(Message)]
struct Field {
    #[prost(message, required, tag = "8")]
    options: FieldOptions,
}

#[derive(Message)]
struct FieldOptions {
    #[prost(message, required, tag = "21")]
    features: Features,
}

#[derive(Message)]
struct Features {
    #[prost(int32, optional, tag = "1")]
    field_presence: Option<i32>,
    #[prost(int32, optional, tag = "5")]
    message_encoding: Option<i32>,
}

/// An encoded `FileDescriptorProto` of any syntax.
pub(super) fn decode(encoded: &[u8]) -> Result<FileDescriptorProto, DecodeError> {
    let mut file = FileDescriptorProto::decode(encoded)?;
    if file.syntax() == "editions" {
        let File { messages, options } = File::decode(encoded)?;
        file.syntax = Some("proto2".into());
        apply(&mut file.message_type, &messages, &options.features);
    }
    Ok(file)
}

fn apply(messages: &mut [DescriptorProto], definitions: &[Definition], defaults: &Features) {
    let is_map_entry = |message: &DescriptorProto| message.options.as_ref().is_some_and(|it| it.map_entry());
    // A map and its entries are never groups.
    for (message, definition) in messages.iter_mut().zip(definitions).filter(|(it, _)| !is_map_entry(it)) {
        let entries = message.nested_type.iter().filter(|it| is_map_entry(it));
        let entries: Vec<_> = entries.map(|entry| format!(".{}.{}", message.name(), entry.name())).collect();
        for (field, Field { options: FieldOptions { features } }) in
            message.field.iter_mut().zip(&definition.fields)
        {
            if features.field_presence == Some(LEGACY_REQUIRED) {
                field.set_label(Label::Required);
            }
            if features.message_encoding.or(defaults.message_encoding) == Some(DELIMITED)
                && field.r#type() == Type::Message
                && !entries.iter().any(|entry| field.type_name().ends_with(entry))
            {
                field.set_type(Type::Group);
            }
        }
        apply(&mut message.nested_type, &definition.nested, defaults);
    }
}
