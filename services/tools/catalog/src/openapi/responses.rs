//! Reads what an operation answers with, and what it asks to have redacted.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Entry, Reader, Version, media};
use crate::Error;
use crate::document::Node;
use crate::offer::Responses;
use crate::schema::{Schema, Schemas};

const REDACT: &str = "x-mcp-redact-response";

/// [`Responses`] whose store is still being filled.
#[derive(Default)]
pub(super) struct Declared {
    success: Vec<Value>,
    failure: Vec<Value>,
    is_complete: bool,
}

impl Declared {
    pub fn finish(self, store: &Arc<Schemas>) -> Responses {
        let any_of = |mut schemas: Vec<Value>| {
            let root = if schemas.len() > 1 { json!({ "anyOf": schemas }) } else { schemas.pop()? };
            Some(Schema { root, store: Arc::clone(store) })
        };
        Responses {
            success: any_of(self.success),
            failure: any_of(self.failure),
            is_complete: self.is_complete,
        }
    }
}

impl<'d> Reader<'d> {
    /// A schema with a fault counts as none, since it does not stop a call from working.
    pub(super) fn responses(&mut self, operation: Node<'d>) -> Declared {
        let replies = replies(operation);
        let has_success = replies.iter().any(|(status, _)| status.starts_with('2'));
        let mut declared = Declared { is_complete: true, ..Declared::default() };
        for (status, reply) in replies {
            let schemas = self.json_schemas(reply).into_iter();
            let schemas: Vec<_> =
                schemas.filter_map(|it| self.response_converter.convert(Some(it)).ok()).collect();
            let list = if status.starts_with('2') || (status == "default" && !has_success) {
                declared.is_complete &= !schemas.is_empty();
                &mut declared.success
            } else {
                &mut declared.failure
            };
            for schema in schemas {
                if !list.contains(&schema) {
                    list.push(schema);
                }
            }
        }
        declared
    }

    fn json_schemas(&self, reply: Node<'d>) -> Vec<Node<'d>> {
        if self.version == Version::Swagger2 {
            return reply
                .get("schema")
                .filter(|schema| schema.text("type") != Some("file"))
                .into_iter()
                .collect();
        }
        let contents = reply.map("content").unwrap_or_default().into_iter();
        let json = contents.filter(|(media_type, _)| media::kind(media_type) <= media::Kind::Anything);
        json.filter_map(|(_, content)| content.resolved().ok()?.get("schema")).collect()
    }
}

/// The extension is honoured on the path, the operation and any response, so that misplacing it leaks nothing.
pub(super) fn redactions<'d>(entry: &Entry<'d>, operation: Node<'d>) -> Result<Vec<String>, Error> {
    let replies = replies(operation).into_iter().map(|(_, reply)| reply);
    let owners = entry.item_with(REDACT).into_iter().chain([operation]).chain(replies);
    let mut paths = Vec::new();
    for list in owners.filter_map(|owner| owner.get(REDACT)) {
        let value = list.resolved()?.value;
        for path in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            paths
                .push(path.as_str().ok_or_else(|| list.fault("expected a list of dotted paths"))?.to_owned());
        }
    }
    Ok(paths)
}

fn replies(operation: Node<'_>) -> Vec<(&str, Node<'_>)> {
    let replies = operation.get("responses").and_then(|it| it.resolved().ok()?.fields().ok());
    let replies = replies.into_iter().flatten().filter(|(status, _)| !status.starts_with("x-"));
    replies.map(|(status, reply)| (status, reply.resolved().unwrap_or(reply))).collect()
}
