//! True schemas for messages, by the proto3 JSON mapping (<https://protobuf.dev/programming-guides/json/>).

use indexmap::IndexMap;
use prost_reflect::{EnumDescriptor, FieldDescriptor, Kind, MessageDescriptor};
use serde_json::{Map, Value, json};

use super::Comments;
use crate::arguments::{Flattened, Input, Inputs, Requirement, Target};
use crate::schema::{Direction, Schemas};

/// How a message is written in JSON. Some of the well-known types have forms of their own.
pub(super) enum Form {
    Fields,
    /// As the scalar that it wraps.
    Wrapper(Kind),
    Any,
    Struct,
    List,
    Value,
    Timestamp,
    Duration,
    FieldMask,
}

impl Form {
    pub fn of(message: &MessageDescriptor) -> Self {
        match message.full_name().strip_prefix("google.protobuf.").unwrap_or_default() {
            "Any" => Self::Any,
            "Struct" => Self::Struct,
            "ListValue" => Self::List,
            "Value" => Self::Value,
            "Timestamp" => Self::Timestamp,
            "Duration" => Self::Duration,
            "FieldMask" => Self::FieldMask,
            "BoolValue" | "BytesValue" | "DoubleValue" | "FloatValue" | "Int32Value" | "Int64Value"
            | "StringValue" | "UInt32Value" | "UInt64Value" => {
                message.get_field(1).map_or(Self::Fields, |field| Self::Wrapper(field.kind()))
            }
            _ => Self::Fields,
        }
    }
}

/// Converts each message once, however many fields and methods reach it.
pub(super) struct Converter<'c> {
    comments: &'c Comments,
    direction: Direction,
    /// By index in the store. They are converted last, which keeps recursion off the stack.
    messages: IndexMap<String, MessageDescriptor>,
}

impl<'c> Converter<'c> {
    pub fn new(comments: &'c Comments, direction: Direction) -> Self {
        Self { comments, direction, messages: IndexMap::new() }
    }

    /// Each field of a request is an argument, unless its JSON form has no fields.
    pub fn inputs(&mut self, request: &MessageDescriptor) -> Inputs {
        if !matches!(Form::of(request), Form::Fields) {
            return Inputs {
                list: vec![Input::new(Target::Body, Requirement::Always, self.message(request))],
                flattened: None,
            };
        }
        let input = |field: FieldDescriptor| {
            Input::new(
                Target::Field(field.json_name().into()),
                Requirement::always_if(field.is_required()),
                self.field(&field),
            )
        };
        let flattened = Some(Flattened { required: true, ..Flattened::default() });
        Inputs { list: request.fields().map(input).collect(), flattened }
    }

    pub fn message(&mut self, message: &MessageDescriptor) -> Value {
        match Form::of(message) {
            Form::Fields => {
                Schemas::reference(self.messages.insert_full(message.full_name().into(), message.clone()).0)
            }
            Form::Wrapper(kind) => self.kind(&kind),
            Form::Any => json!({
                "type": "object",
                "description": "Any message: its fields, and `@type` as in type.googleapis.com/package.Message.",
                "properties": { "@type": { "type": "string" } },
                "required": ["@type"],
                "additionalProperties": true,
            }),
            Form::Struct => json!({ "type": "object", "additionalProperties": true }),
            Form::List => json!({ "type": "array" }),
            Form::Value => json!({}),
            Form::Timestamp => json!({ "type": "string", "format": "date-time" }),
            Form::Duration => json!({ "type": "string", "description": "Seconds, such as 1.5s." }),
            Form::FieldMask => {
                json!({ "type": "string", "description": "Field paths, such as name,address.postCode." })
            }
        }
    }

    pub fn finish(mut self) -> Schemas {
        let mut schemas = Vec::new();
        while let Some((_, message)) = self.messages.get_index(schemas.len()) {
            let message = message.clone();
            schemas.push((message.name().to_owned(), self.object(&message)));
        }
        schemas.into_iter().collect()
    }

    fn object(&mut self, message: &MessageDescriptor) -> Value {
        let fields: Map<_, _> =
            message.fields().map(|it| (it.json_name().to_owned(), self.field(&it))).collect();
        let mut schema = json!({ "type": "object", "properties": fields });
        if self.direction == Direction::Request {
            let required = message.fields().filter(FieldDescriptor::is_required);
            let required: Vec<_> = required.map(|field| field.json_name().to_owned()).collect();
            if !required.is_empty() {
                schema["required"] = required.into();
            }
            schema["additionalProperties"] = false.into();
        }
        if let Some(comment) = self.comments.on(&message.parent_file(), message.path()) {
            schema["description"] = comment.into();
        }
        schema
    }

    fn field(&mut self, field: &FieldDescriptor) -> Value {
        let mut schema = match field.kind() {
            Kind::Message(entry) if field.is_map() => {
                json!({ "type": "object", "additionalProperties": self.kind(&entry.map_entry_value_field().kind()) })
            }
            kind if field.is_list() => json!({ "type": "array", "items": self.kind(&kind) }),
            kind => self.kind(&kind),
        };
        let oneof_note = oneof_note(field).filter(|_| self.direction == Direction::Request);
        let comment = self.comments.on(&field.parent_file(), field.path());
        let texts = [comment, schema["description"].as_str(), oneof_note.as_deref()];
        let description = texts.into_iter().flatten().collect::<Vec<_>>().join("\n");
        if !description.is_empty() {
            schema["description"] = description.into();
        }
        if field.field_descriptor_proto().options.as_ref().is_some_and(|it| it.deprecated()) {
            schema["deprecated"] = true.into();
        }
        schema
    }

    fn kind(&mut self, kind: &Kind) -> Value {
        match kind {
            Kind::Message(message) => self.message(message),
            Kind::Enum(options) => self.enumeration(options),
            Kind::Bool => json!({ "type": "boolean" }),
            Kind::String => json!({ "type": "string" }),
            Kind::Bytes => json!({ "type": "string", "format": "byte", "description": "Bytes, as base64." }),
            // NaN and the infinities are strings.
            Kind::Double | Kind::Float if self.direction == Direction::Response => {
                json!({ "type": ["number", "string"] })
            }
            Kind::Double | Kind::Float => json!({ "type": "number" }),
            Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => json!({ "type": "integer", "format": "int32" }),
            Kind::Uint32 | Kind::Fixed32 => json!({ "type": "integer", "minimum": 0 }),
            Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => {
                json!({ "type": "string", "format": "int64", "pattern": "^-?[0-9]+$" })
            }
            Kind::Uint64 | Kind::Fixed64 => {
                json!({ "type": "string", "format": "uint64", "pattern": "^[0-9]+$" })
            }
        }
    }

    fn enumeration(&self, options: &EnumDescriptor) -> Value {
        if options.full_name() == "google.protobuf.NullValue" {
            return json!({ "type": "null" });
        }
        let names: Vec<_> = options.values().map(|value| value.name().to_owned()).collect();
        if self.direction == Direction::Response {
            // A value that is newer than the definitions comes as its number.
            return json!({ "type": ["string", "integer"], "description": format!("One of {}.", names.join(", ")) });
        }
        let meanings = options.values().filter_map(|value| {
            Some(format!("{}: {}", value.name(), self.comments.on(&value.parent_file(), value.path())?))
        });
        let (mut schema, meanings) = (json!({ "type": "string", "enum": names }), Vec::from_iter(meanings));
        if !meanings.is_empty() {
            schema["description"] = meanings.join("\n").into();
        }
        schema
    }
}

/// A oneof is said in words, since many model providers refuse `oneOf`. Encoding enforces it.
pub(super) fn oneof_note(field: &FieldDescriptor) -> Option<String> {
    const MOST_NAMED: usize = 8;
    let oneof = field.containing_oneof()?;
    let names: Vec<_> =
        oneof.fields().take(MOST_NAMED + 1).map(|it| format!("`{}`", it.json_name())).collect();
    match names.len() {
        0 | 1 => None,
        2..=MOST_NAMED => Some(format!("Give at most one of {}.", names.join(", "))),
        _ => Some(format!("Give at most one field of the group `{}`.", oneof.name())),
    }
}
