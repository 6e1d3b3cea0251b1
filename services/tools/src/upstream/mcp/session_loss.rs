//! Tells a server that has forgotten its session from one that has refused a request.

use http::StatusCode;
use serde_json::json;

use super::connection::{McpConnection, Response, SESSION_ID};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SessionLoss {
    /// The request was turned away unread, so even a write can be sent again.
    BeforeRequest,
    /// The session is gone now, but the request may have run in it.
    Unproven,
}

impl SessionLoss {
    /// The specification says 404 for a session that is gone, and the SDKs' examples say 400. But servers also send a
    /// call's own error with either status.
    pub async fn of(response: &Response, connection: &McpConnection) -> Option<Self> {
        let status = response.status;
        if !matches!(status, StatusCode::NOT_FOUND | StatusCode::BAD_REQUEST)
            || !connection.headers.contains_key(SESSION_ID)
        {
            return None;
        }
        let text = String::from_utf8_lossy(&response.body).to_ascii_lowercase();
        let blames_session =
            status == StatusCode::NOT_FOUND || text.contains("session") || text.contains("not initialized");
        if blames_session && !response.has_request_id {
            return Some(Self::BeforeRequest);
        }
        let ping = Box::pin(connection.request("ping", &json!({}), &())).await;
        ping.is_ok_and(|ping| ping.status == status).then_some(Self::Unproven)
    }
}
