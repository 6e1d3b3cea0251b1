//! Applies a tool's redaction to each thing that an MCP server can say. What is not JSON cannot be redacted, and so
//! is withheld.

use bytes::Bytes;
use doorward_catalog::{AppRole, Tool, VIEW_MEDIA_TYPE, WRAPPER};
use doorward_json::RawJson;
use doorward_proto::tools::v1::content::Kind;
use serde_json::{Map, Value, json};

use crate::{
    answer,
    content::{self, Part, Reading},
    credential::Credential,
};

pub const WITHHELD: &str =
    "This part was withheld: it is not JSON from which private fields could be removed.";

#[derive(Clone, Copy)]
pub struct Redactor<'a> {
    pub tool: &'a Tool,
    pub credential: &'a Credential,
    /// Errors and logs have shapes of their own, and may quote the credential.
    pub is_error: bool,
}

impl Redactor<'_> {
    pub fn redacts(self) -> bool {
        !self.tool.redactions().is_empty()
    }

    /// Only a tool that declares no JSON gives anything but JSON here.
    fn read(self, bytes: Bytes) -> Option<Kind> {
        let reading = if self.is_error { Reading::Error } else { Reading::Success(None) };
        content::read(self.tool, Part { media_type: None, bytes }, reading).ok().map(|body| body.kind)
    }

    fn json(self, bytes: Bytes) -> Option<Bytes> {
        match self.read(bytes)? {
            // A secret that stood there as a number leaves no JSON.
            Kind::Json(json) if self.is_error => {
                let scrubbed = self.credential.scrub(&answer::text(&json));
                RawJson::parse(&scrubbed).is_some().then(|| scrubbed.into())
            }
            Kind::Json(json) => Some(json),
            _ => None,
        }
    }

    pub fn text(self, text: &str) -> Option<String> {
        let text = match self.redacts().then(|| self.read(text.to_owned().into())) {
            None => text.to_owned(),
            Some(Some(Kind::Json(json))) => String::from_utf8(json.into()).ok()?,
            Some(Some(Kind::Text(text))) => text,
            Some(_) => return None,
        };
        Some(if self.is_error { self.credential.scrub(&text) } else { text })
    }

    /// A string counts as the text that it holds.
    pub fn value(self, value: &Value) -> Option<Value> {
        match value {
            Value::String(text) => self.text(text).map(Value::from),
            _ => doorward_json::parse(self.json(value.to_string().into())?).ok(),
        }
    }

    pub fn structured(self, json: Bytes) -> Option<Bytes> {
        if !self.redacts() {
            return self.json(json);
        }
        // A path may be written for the wrapper, or for what is in it.
        let mut value = doorward_json::parse(&json).ok()?;
        if let Some(wrapped) =
            value.as_object_mut().filter(|it| it.len() == 1).and_then(|it| it.get_mut(WRAPPER))
        {
            *wrapped = self.value(wrapped)?;
        }
        self.json(value.to_string().into())
    }

    /// One of a resource's `contents`.
    pub fn resource(self, resource: &Value, uri: &str) -> Option<Value> {
        let is_page = self.tool.app_role() == Some(AppRole::View) && resource["mimeType"] == VIEW_MEDIA_TYPE;
        if !self.redacts() || is_page {
            let mut resource = resource.clone();
            // A view may be served under another URI than its server's.
            let target = self.tool.mcp().map(|operation| operation.target.as_str());
            if self.tool.app_role() == Some(AppRole::View) && resource["uri"].as_str() == target {
                resource["uri"] = uri.into();
            }
            return Some(resource);
        }
        // Its own address could hold any field, under no name.
        Some(
            json!({ "uri": uri, "mimeType": "application/json", "text": self.text(resource["text"].as_str()?)? }),
        )
    }

    /// A result's `_meta`, less MCP's own keys. No schema describes it, so a private field goes wherever it is.
    pub fn meta(self, mut meta: Map<String, Value>) -> Option<Bytes> {
        meta.retain(|key, _| !key.starts_with("io.modelcontextprotocol/"));
        let json = Value::from(Some(meta).filter(|meta| !meta.is_empty())?).to_string().into();
        let json = if self.redacts() { Self { is_error: true, ..self }.json(json)? } else { json };
        Some(json).filter(|json: &Bytes| json.starts_with(b"{\""))
    }

    /// A content block.
    pub fn block(self, block: &Value) -> Value {
        let text =
            |text: Option<String>| json!({ "type": "text", "text": text.as_deref().unwrap_or(WITHHELD) });
        match block["type"].as_str() {
            _ if !self.redacts() && !self.is_error => block.clone(),
            Some("text") => text(block["text"].as_str().and_then(|it| self.text(it))),
            _ if !self.redacts() => self.value(block).unwrap_or_else(|| text(None)),
            Some("resource") => match self.resource(&block["resource"], "doorward://redacted") {
                Some(resource) => json!({ "type": "resource", "resource": resource }),
                None => text(None),
            },
            _ => text(None),
        }
    }
}
