//! Digests of what the descriptors say about each method, taken before any conversion. File names and the order of
//! definitions are no part of them.

use std::collections::{BTreeMap, HashMap};

use prost_reflect::{EnumDescriptor, FieldDescriptor, Kind, MessageDescriptor, MethodDescriptor};
use serde_json::{Map, json};

use super::Comments;
use crate::digest::{Digest, Hasher};
use crate::provenance::Provenance;

pub(super) struct Fingerprints<'c> {
    comments: &'c Comments,
    /// Of each message by itself, with the enums of its fields.
    own: HashMap<String, Digest>,
}

impl<'c> Fingerprints<'c> {
    pub fn new(comments: &'c Comments) -> Self {
        Self { comments, own: HashMap::new() }
    }

    pub fn provenance(&mut self, method: &MethodDescriptor, id: String) -> Provenance {
        let options = method.method_descriptor_proto().options.clone().unwrap_or_default();
        let comment = self.comments.on(&method.parent_file(), method.path());
        let (level, input) = (options.idempotency_level() as i32, self.deep(method.input()));
        Provenance::new(
            Digest::of(&json!([method.full_name(), comment, level, options.deprecated(), input])),
            Digest::of(&json!([method.is_server_streaming(), self.deep(method.output())])),
            Some(id),
        )
    }

    /// Of a message and all that it can hold.
    fn deep(&mut self, root: MessageDescriptor) -> Digest {
        let mut hasher = Hasher::new();
        hasher.text(root.full_name());
        let (mut reached, mut pending) = (BTreeMap::new(), vec![root]);
        while let Some(message) = pending.pop() {
            if reached.insert(message.full_name().to_owned(), message.clone()).is_none() {
                pending.extend(message.fields().filter_map(|field| field.kind().as_message().cloned()));
            }
        }
        for (name, message) in reached {
            hasher.text(&name).digest(self.own.entry(name).or_insert_with(|| own(&message, self.comments)));
        }
        hasher.finish()
    }
}

fn own(message: &MessageDescriptor, comments: &Comments) -> Digest {
    // The well-known types are as this version of Doorward has them, comments included.
    if message.package_name() == "google.protobuf" {
        return Hasher::new().finish();
    }
    let file = message.parent_file();
    let values = |options: &EnumDescriptor| -> Map<_, _> {
        let each = options.values();
        each.map(|it| (it.name().to_owned(), json!([it.number(), comments.on(&it.parent_file(), it.path())])))
            .collect()
    };
    let describe = |field: FieldDescriptor| {
        let proto = field.field_descriptor_proto();
        let kind = match field.kind() {
            Kind::Message(inner) => json!(inner.full_name()),
            Kind::Enum(options) => json!(values(&options)),
            _ => json!(proto.r#type),
        };
        let oneof = field.containing_oneof().map(|it| it.name().to_owned());
        let is_deprecated = proto.options.as_ref().is_some_and(|it| it.deprecated());
        let comment = comments.on(&file, field.path());
        let attributes =
            json!([field.name(), field.json_name(), proto.label, kind, oneof, is_deprecated, comment]);
        (field.number().to_string(), attributes)
    };
    Digest::of(&json!([
        comments.on(&file, message.path()),
        message.fields().map(describe).collect::<Map<_, _>>()
    ]))
}
