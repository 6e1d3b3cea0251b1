//! What both ends of MCP need: the edge as a server, and the tools service as a client.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderValue;

/// From the least severe to the most (RFC 5424).
pub const LOG_LEVELS: [&str; 8] =
    ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];
/// The code of the 2025 revisions, which the edge translates for later ones.
pub const RESOURCE_NOT_FOUND: i32 = -32002;
pub const MISSING_CAPABILITY: i32 = -32021;
pub const URL_ELICITATION_REQUIRED: i32 = -32042;
pub const INVALID_PARAMS: i32 = -32602;
pub const INTERNAL_ERROR: i32 = -32603;

const OPENING: &str = "=?base64?";
const CLOSING: &str = "?=";

/// The value of `Mcp-Name` or of an `Mcp-Param-*` header.
pub fn encode_header(text: &str) -> HeaderValue {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim() == text
        && encoded(text).is_none();
    let value =
        if is_plain { text.to_owned() } else { [OPENING, &BASE64_STANDARD.encode(text), CLOSING].concat() };
    value.try_into().expect("it is printable ASCII")
}

/// `None` if the value is malformed.
pub fn decode_header(value: &str) -> Option<std::borrow::Cow<'_, str>> {
    match encoded(value) {
        Some(base64) => String::from_utf8(BASE64_STANDARD.decode(base64).ok()?).ok().map(Into::into),
        None => (!value.contains('\n')).then(|| value.into()),
    }
}

fn encoded(value: &str) -> Option<&str> {
    value.strip_prefix(OPENING)?.strip_suffix(CLOSING)
}
