//! Reads the headers that MCP adds to HTTP.

use http::{HeaderMap, HeaderName, HeaderValue};

use super::error::RequestError;

pub const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
const MAX_SESSION_ID_BYTES: usize = 256;

pub fn session_id(header: &HeaderValue) -> Result<&str, RequestError> {
    header.to_str().ok().filter(|id| id.len() <= MAX_SESSION_ID_BYTES).ok_or(RequestError::UnknownSession)
}

/// With two values, a proxy might have acted on the other one.
pub fn only(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).into_iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}
