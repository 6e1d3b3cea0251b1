//! Constructors of the things that a call can answer.

use std::borrow::Cow;

use bytes::Bytes;
use doorward_proto::tools::v1::{
    Content, Fault, Reason, Rejection, ToolResult, call_tool_response::Answer, content::Kind,
};
use serde_json::Value;

pub fn result(is_error: bool, content: impl IntoIterator<Item = Kind>) -> ToolResult {
    let content = content.into_iter().map(|kind| Content { kind: Some(kind) }).collect();
    ToolResult { is_error, content, meta: Bytes::new() }
}

/// `String::from_utf8_lossy` alone is several times slower on text that is valid.
pub fn text(json: &[u8]) -> Cow<'_, str> {
    doorward_json::utf8(json).map_or_else(|| String::from_utf8_lossy(json), Cow::Borrowed)
}

pub fn error(message: impl Into<String>) -> ToolResult {
    result(true, [Kind::Text(message.into())])
}

pub fn rejection(reason: Reason, message: impl Into<String>) -> Rejection {
    Rejection { reason: reason.into(), message: message.into(), scopes: Vec::new() }
}

pub fn json_rpc_error(code: i32, message: impl Into<String>) -> Answer {
    Answer::Fault(Fault { code, message: message.into(), data: Bytes::new() })
}

/// The result for a prompt, a resource or a completion.
pub fn members(result: &Value) -> Answer {
    Answer::Members(result.to_string().into())
}
