//! Reads what an operation answers with, and what it asks to have redacted.

use std::sync::Arc;

use http::{HeaderName, Method};
use serde_json::{Value, json};

use super::{Entry, Reader, Version, media};
use crate::document::Node;
use crate::operation::{Content, Responses};
use crate::reply::may_pass;
use crate::schema::{Schema, Schemas};
use crate::{CatalogError, ParameterPlace};

const REDACT: &str = "x-mcp-redact-response";
const MAX_SLIPS: usize = 4;

/// [`Responses`] whose store is still being filled.
#[derive(Default)]
pub(super) struct Declared {
    success: Vec<Value>,
    failure: Vec<Value>,
    is_complete: bool,
    content: Content,
    headers: Vec<HeaderName>,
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
            content: self.content,
            headers: self.headers,
            ..Responses::default()
        }
    }
}

impl<'d> Reader<'d> {
    /// A schema with an error counts as none, since it does not stop a call from working.
    pub(super) fn responses(&mut self, entry: &Entry<'d>, operation: Node<'d>) -> Declared {
        let replies = replies(operation);
        let has_success = replies.iter().any(|(status, _)| status.starts_with('2'));
        let mut declared = Declared { is_complete: true, ..Declared::default() };
        let mut contents = Vec::new();
        for (status, reply) in replies {
            let schemas = self.json_schemas(reply).into_iter();
            let schemas: Vec<_> =
                schemas.filter_map(|it| self.response_converter.convert(Some(it)).ok()).collect();
            let list = if status.starts_with('2') || (status == "default" && !has_success) {
                declared.is_complete &= !schemas.is_empty();
                declared.headers.extend(self.headers(reply));
                contents.push(self.content(operation, status, reply));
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
        declared.content = match contents.into_iter().min() {
            _ if entry.method == Method::HEAD => Content::Empty,
            content => content.unwrap_or_default(),
        };
        declared
    }

    fn content(&self, operation: Node<'d>, status: &str, reply: Node<'d>) -> Content {
        let media_types = match self.version {
            Version::Swagger2 if reply.get("schema").is_some_and(|it| it.text("type") == Some("file")) => {
                return Content::Other;
            }
            Version::Swagger2 => self.swagger_media_types(operation, "produces"),
            _ => reply
                .map("content")
                .unwrap_or_default()
                .into_iter()
                .map(|(media_type, _)| media_type)
                .collect(),
        };
        let is_json = media_types.iter().any(|it| media::kind(it) <= media::Kind::Anything);
        match status {
            "204" | "205" => Content::Empty,
            _ if is_json || media_types.is_empty() => Content::Json,
            _ => Content::Other,
        }
    }

    fn headers(&self, reply: Node<'d>) -> Vec<HeaderName> {
        let names = reply.map("headers").unwrap_or_default().into_iter().map(|(name, _)| name);
        let names = names.filter(|name| !self.reserved.contains(ParameterPlace::Header, name));
        names.filter_map(|name| name.parse().ok()).filter(may_pass).collect()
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

/// The extension is honoured anywhere from the path down to a reply's schema, and a near miss of its name is a
/// error, so that neither misplacing nor misspelling it leaks anything.
pub(super) fn redactions<'d>(entry: &Entry<'d>, operation: Node<'d>) -> Result<Vec<String>, CatalogError> {
    let mut owners = entry.item.clone();
    owners.extend([operation].into_iter().chain(operation.get("responses")));
    for (_, reply) in replies(operation) {
        let contents = reply.map("content").unwrap_or_default().into_iter();
        for holder in contents.filter_map(|(_, content)| content.resolved().ok()).chain([reply]) {
            owners.push(holder);
            owners.extend(holder.get("schema").and_then(|schema| schema.chain().ok()).unwrap_or_default());
        }
    }
    let mut paths = Vec::new();
    for (key, list) in owners.into_iter().flat_map(|owner| owner.fields().unwrap_or_default()) {
        if is_near_miss(key) {
            return Err(list.error(format!("this would redact nothing; did you mean `{REDACT}`?")));
        }
        if key != REDACT || list.value.is_null() {
            continue;
        }
        let value = list.resolved()?.value;
        for path in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            paths
                .push(path.as_str().ok_or_else(|| list.error("expected a list of dotted paths"))?.to_owned());
        }
    }
    Ok(paths)
}

fn is_near_miss(key: &str) -> bool {
    let is_close = |key: String| key == "x-mcp-redact" || strsim::osa_distance(&key, REDACT) <= MAX_SLIPS;
    key != REDACT && key.starts_with(['x', 'X']) && is_close(key.to_lowercase())
}

fn replies(operation: Node<'_>) -> Vec<(&str, Node<'_>)> {
    let replies = operation.get("responses").and_then(|it| it.resolved().ok()?.fields().ok());
    let replies = replies.into_iter().flatten().filter(|(status, _)| !status.starts_with("x-"));
    replies.map(|(status, reply)| (status, reply.resolved().unwrap_or(reply))).collect()
}
