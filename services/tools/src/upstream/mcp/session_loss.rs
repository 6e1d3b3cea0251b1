//! Tells a server that has forgotten its session from one that has refused a request.

use std::sync::Arc;

use http::{HeaderMap, StatusCode};
use serde_json::Map;

use super::{connection::McpConnection, message::Response};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SessionLoss {
    /// The request was turned away unread, so even a write can be sent again.
    BeforeRequest,
    /// The session is gone now, but the request may have run in it.
    Unproven,
}

impl SessionLoss {
    /// The specification says 404 for a session that is gone, the SDKs' examples say 400, and some servers 401. But
    /// servers also send a call's own error with any of these.
    pub async fn of(response: &Response, connection: &Arc<McpConnection>, is_write: bool) -> Option<Self> {
        let status = response.status;
        if !matches!(status, StatusCode::NOT_FOUND | StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED)
            || !(connection.has_session_id() || connection.router().is_some())
        {
            return None;
        }
        let text = String::from_utf8_lossy(&response.body).to_ascii_lowercase();
        let blames_session =
            status != StatusCode::BAD_REQUEST || text.contains("session") || text.contains("not initialized");
        let seems_unread = blames_session && !response.has_request_id;
        // A call's own error may speak of another kind of session, so words alone do not repeat a write.
        if seems_unread && !(is_write && status == StatusCode::BAD_REQUEST) {
            return Some(Self::BeforeRequest);
        }
        let ping = Box::pin(connection.request("ping", &Map::new(), HeaderMap::new())).await;
        // A server that authenticates nobody in this session has run nothing in it either.
        let is_unread = seems_unread || status == StatusCode::UNAUTHORIZED;
        let loss = if is_unread { Self::BeforeRequest } else { Self::Unproven };
        ping.is_ok_and(|ping| ping.status == status).then_some(loss)
    }
}
