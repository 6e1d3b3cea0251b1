//! The contents of a resource that a file or a tool backs.

use base64::{Engine, prelude::BASE64_STANDARD};
use doorward_catalog::{ResourceSpec, Tool};
use doorward_proto::tools::v1::{ToolResult, call_tool_response::Answer, content::Kind};
use doorward_protocol::mcp::{INTERNAL_ERROR, RESOURCE_NOT_FOUND};
use serde_json::{Value, json};

use crate::{
    answer,
    answer::{json_rpc_error, members},
    results::{Contents, Note},
    upstream::Status,
};

/// The resource that a tool's result stands for. Its note, if it needs one, is the last of its contents.
pub fn of_result(
    resource: &ResourceSpec,
    uri: &str,
    tool: &Tool,
    result: ToolResult,
    mut note: Note,
    status: Option<Status>,
) -> Answer {
    if result.is_error {
        let is_missing = status.is_some_and(Status::is_not_found);
        return if is_missing { json_rpc_error(RESOURCE_NOT_FOUND, "") } else { Answer::Result(result) };
    }
    let Contents { json, text, files } = Contents::of(result);
    let answer = |mut read: Value, note: &Note| {
        if let Some((note, Value::Array(contents))) = note.on_whole().zip(read.get_mut("contents")) {
            contents.push(json!({ "uri": uri, "mimeType": "application/json", "text": note }));
        }
        members(&read)
    };
    let Some(path) = &resource.field else {
        let kinds = json.into_iter().map(Kind::Json).chain((!text.is_empty()).then_some(Kind::Text(text)));
        return answer(contents(resource, uri, kinds.chain(files)), &note);
    };
    let field = json.iter().find_map(|json| {
        let whole = doorward_json::parse(json).ok()?;
        if let Some(cut) = whole["note"].as_str().filter(|_| tool.reply().is_stream()) {
            note.remark(cut);
        }
        Some(match path.split('.').try_fold(&whole, |value, name| value.get(name))? {
            Value::String(text) => Kind::Text(text.clone()),
            other => Kind::Json(other.to_string().into()),
        })
    });
    match field {
        Some(field) => answer(contents(resource, uri, [field]), &note),
        None => json_rpc_error(INTERNAL_ERROR, format!("The tool's reply has no `{path}`.")),
    }
}

pub fn contents(resource: &ResourceSpec, uri: &str, kinds: impl IntoIterator<Item = Kind>) -> Value {
    let one = |own_type: &str, key: &str, value: &str| json!({ "uri": uri, "mimeType": resource.media_type().unwrap_or(own_type), key: value });
    let contents = kinds.into_iter().map(|kind| match kind {
        Kind::Text(text) => one("text/plain", "text", &text),
        Kind::Json(json) | Kind::Structured(json) => one("application/json", "text", &answer::text(&json)),
        Kind::Blob(blob) => one(&blob.media_type, "blob", &BASE64_STANDARD.encode(&blob.data)),
        Kind::Block(block) => {
            let whole = doorward_json::parse(&block.json).unwrap_or_default();
            let file = whole.get("resource").unwrap_or(&whole);
            match file["data"].as_str().or(file["blob"].as_str()) {
                Some(data) => {
                    one(file["mimeType"].as_str().unwrap_or("application/octet-stream"), "blob", data)
                }
                None => one("application/json", "text", &whole.to_string()),
            }
        }
    });
    json!({ "contents": Value::from_iter(contents) })
}
