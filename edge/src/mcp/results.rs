//! Writes every response, in the shape of the revision that asked.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use doorward_proto::tools::v1::{Blob, GetCapabilitiesResponse, ToolResult, content::Kind};
use serde_json::{Value, json};

use super::{error::RequestError, json::Raw, output::Output};
use crate::{
    revision::{Era, Revision, Revisions},
    settings::ServerInfo,
};

/// Private, because what a caller sees depends on its token.
const CACHE_HINTS: &str = r#","ttlMs":60000,"cacheScope":"private""#;
const FRESH_EACH_TIME: &str = r#","ttlMs":0,"cacheScope":"private""#;

/// What a method came to, in no revision's terms.
pub enum MethodResult {
    Empty,
    Initialized {
        session_id: Option<String>,
        offered: GetCapabilitiesResponse,
    },
    Discovered(GetCapabilitiesResponse),
    /// A JSON array, and the member that holds it.
    List(&'static str, Bytes),
    Called(ToolResult),
    /// A JSON object whose members are those of the result.
    Members {
        object: Bytes,
        is_cacheable: bool,
    },
    InputRequired(Bytes),
}

/// The parts of results that never change, as JSON.
pub struct ResultWriter {
    server_info: String,
    supported_versions: String,
    /// The operator's, as plain text.
    instructions: String,
}

impl ResultWriter {
    pub fn new(server: &ServerInfo, resource: &str, revisions: &Revisions) -> Self {
        let instructions = server.endpoint_instructions.get(resource).or(server.instructions.as_ref());
        Self {
            server_info: json!({"name": server.name, "version": server.version}).to_string(),
            supported_versions: revisions.iter().map(Revision::as_str).collect::<Value>().to_string(),
            instructions: instructions.cloned().unwrap_or_default(),
        }
    }

    /// The members that `initialize` and `server/discover` share.
    fn describe_server<'a>(&self, out: &'a mut Output, offered: &GetCapabilitiesResponse) -> &'a mut Output {
        out.raw(capabilities(offered));
        match [&offered.preface, &self.instructions, &offered.outline]
            .map(|part| part.trim())
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join("\n\n")
            .as_str()
        {
            "" => out,
            instructions => out.raw(r#","instructions":"#).string(instructions),
        }
    }

    pub fn write(
        &self,
        result: &MethodResult,
        revision: Revision,
        id: Raw<'_>,
    ) -> Result<Output, RequestError> {
        let mut out =
            envelope(id, if let MethodResult::Called(result) = result { content_bytes(result) } else { 0 });
        out.raw(r#""result":{"#);
        let meta = if let MethodResult::Called(result) = result { Some(&result.meta) } else { None };
        let meta = meta.filter(|meta| !meta.is_empty());
        if let (Some(meta), Era::Legacy) = (meta, revision.era()) {
            out.raw(r#""_meta":"#).raw(meta).raw(",");
        }
        if revision.era() == Era::Modern {
            let kind =
                if matches!(result, MethodResult::InputRequired(_)) { "input_required" } else { "complete" };
            out.raw(r#""resultType":""#).raw(kind).raw(r#"","_meta":{"io.modelcontextprotocol/serverInfo":"#);
            out.raw(&self.server_info);
            if let Some(meta) = meta {
                out.raw(",").raw(inside(meta));
            }
            out.raw("}");
            match result {
                MethodResult::Discovered(_) | MethodResult::List(..) => out.raw(CACHE_HINTS),
                MethodResult::Members { is_cacheable: true, .. } => out.raw(FRESH_EACH_TIME),
                _ => &mut out,
            };
            if !matches!(result, MethodResult::Empty) {
                out.raw(",");
            }
        }
        match result {
            MethodResult::Empty => &mut out,
            MethodResult::Initialized { offered, .. } => {
                out.raw(r#""protocolVersion":"#).string(revision.as_str());
                self.describe_server(out.raw(r#","serverInfo":"#).raw(&self.server_info), offered)
            }
            MethodResult::Discovered(offered) => self
                .describe_server(out.raw(r#""supportedVersions":"#).raw(&self.supported_versions), offered),
            MethodResult::List(key, array) => out.string(key).raw(":").share(array),
            MethodResult::Members { object, .. } | MethodResult::InputRequired(object) => {
                out.raw(inside(object))
            }
            MethodResult::Called(result) => tool_result(&mut out, result, revision)?,
        }
        .raw("}}");
        Ok(out)
    }
}

/// The member, with the comma before it.
fn capabilities(offered: &GetCapabilitiesResponse) -> String {
    let list = if offered.relays { json!({ "listChanged": true }) } else { json!({}) };
    let mut resources = list.clone();
    if offered.subscriptions {
        resources["subscribe"] = true.into();
    }
    let all = [
        ("tools", true, list.clone()),
        ("prompts", offered.prompts, list.clone()),
        ("resources", offered.resources, resources),
        ("completions", offered.prompts || offered.resources, json!({})),
        ("logging", offered.relays, json!({})),
    ];
    let declared: Value =
        all.into_iter().filter_map(|(name, is_offered, value)| is_offered.then_some((name, value))).collect();
    format!(r#","capabilities":{declared}"#)
}

/// The members of a JSON object, without its braces.
fn inside(object: &[u8]) -> &[u8] {
    object.get(1..object.len().saturating_sub(1)).unwrap_or_default()
}

pub fn error(error: &RequestError, era: Era, id: Raw<'_>) -> Output {
    let mut out = envelope(id, 0);
    out.raw(r#""error":"#).raw(error.to_json(era).to_string()).raw("}");
    out
}

/// MCP has no null id, so one that could not be read is left out.
fn envelope(id: Raw<'_>, content_bytes: usize) -> Output {
    let mut out = Output::for_content(content_bytes);
    out.raw(r#"{"jsonrpc":"2.0","#);
    if let Some(id) = id {
        out.raw(r#""id":"#).raw(id.get()).raw(",");
    }
    out
}

fn contents(result: &ToolResult) -> impl Iterator<Item = &Kind> {
    result.content.iter().filter_map(|content| content.kind.as_ref())
}

/// An estimate. Text grows with its escapes, and JSON is sent both as text and as it is.
fn content_bytes(result: &ToolResult) -> usize {
    let length = |kind: &Kind| match kind {
        Kind::Text(text) => text.len() * 3 / 2,
        Kind::Json(json) => json.len() * 5 / 2,
        Kind::Structured(json) => json.len(),
        Kind::Block(block) => block.json.len(),
        Kind::Blob(blob) => blob.data.len() * 3 / 2,
    };
    contents(result).map(length).sum()
}

fn tool_result<'a>(
    out: &'a mut Output,
    result: &ToolResult,
    revision: Revision,
) -> Result<&'a mut Output, RequestError> {
    let not_text = || RequestError::outcome_unknown("its JSON is not UTF-8");
    let mut structured = None;
    out.raw(r#""content":["#);
    let mut opening = "{";
    for kind in contents(result) {
        if !matches!(kind, Kind::Structured(_)) {
            out.raw(std::mem::replace(&mut opening, ",{"));
        }
        match kind {
            Kind::Structured(json) => {
                structured = Some(json);
                continue;
            }
            Kind::Block(block) => out.raw(inside(&block.json)),
            Kind::Text(text) => text_block(out, text),
            Kind::Json(json) => {
                structured = Some(json);
                text_block(out, doorward_json::utf8(json).ok_or_else(not_text)?)
            }
            Kind::Blob(blob) => blob_block(out, blob),
        }
        .raw("}");
    }
    out.raw("]");

    if let Some(json) = structured.filter(|_| revision.has_structured_content() && !result.is_error) {
        out.raw(r#","structuredContent":"#);
        // The 2025 revisions take only an object. `tool_list` wraps the output schema to match.
        if revision.era() == Era::Modern || json.starts_with(b"{") {
            out.raw(json);
        } else {
            out.raw(r#"{"result":"#).raw(json).raw("}");
        }
    }
    Ok(out.raw(if result.is_error { r#","isError":true"# } else { r#","isError":false"# }))
}

fn text_block<'a>(out: &'a mut Output, text: &str) -> &'a mut Output {
    out.raw(r#""type":"text","text":"#).string(text)
}

fn blob_block<'a>(out: &'a mut Output, blob: &Blob) -> &'a mut Output {
    let data = BASE64_STANDARD.encode(&blob.data);
    let family = blob.media_type.split('/').next().unwrap_or_default().to_ascii_lowercase();
    if matches!(family.as_str(), "image" | "audio") {
        out.raw(r#""type":"#).string(&family).raw(r#","mimeType":"#).string(&blob.media_type);
        out.raw(r#","data":"#).string(&data)
    } else {
        out.raw(r#""type":"resource","resource":{"uri":"#).string(&blob.uri);
        out.raw(r#","mimeType":"#).string(&blob.media_type).raw(r#","blob":"#).string(&data).raw("}")
    }
}
