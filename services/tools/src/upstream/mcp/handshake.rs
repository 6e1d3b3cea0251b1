//! Finds out which era and transport a server speaks.

use std::{pin::pin, sync::Arc, time::Duration};

use http::StatusCode;
use serde_json::{Map, Value, json};

use super::{
    connection::McpConnection,
    message::Response,
    peer::Peer,
    protocol::MODERN,
    session::{Session, SessionError},
    transport::Http,
};
use crate::upstream::error::UpstreamError;

/// How long a process may be silent before it is taken for a legacy server that ignores what it does not know.
const PROBE_TIMEOUT: Duration = Duration::from_secs(3);

/// A peer in the newest era that the server speaks.
#[derive(Clone)]
pub struct Handshake {
    pub peer: Peer,
    /// The result of `server/discover` or `initialize`.
    pub server_info: Arc<Value>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum DiscoveryError {
    #[error("the server answered {status}; give a credential in `auth` or `document_headers`")]
    Unauthorized { status: StatusCode, missing_scope: Option<String> },
    #[error("{0}")]
    Failed(String),
}

impl Handshake {
    pub async fn over_http(http: Http) -> Result<Self, DiscoveryError> {
        let modern = Peer { connection: McpConnection::Streamable(http.clone()).into(), session: None };
        let response = modern.request("server/discover", Map::new()).await?;
        if let Some(handshake) = Self::modern(&modern, &response) {
            return Ok(handshake);
        }
        let error = match Session::over_http(http.clone(), false, json!({})).await {
            Ok(session) => return Ok(Self::legacy(session)),
            Err(SessionError::Refused(response)) => DiscoveryError::of("initialize", &response),
            Err(SessionError::Upstream(_)) => DiscoveryError::of("initialize", &response),
        };
        if matches!(error, DiscoveryError::Unauthorized { .. }) {
            return Err(error);
        }
        match tokio::time::timeout(PROBE_TIMEOUT * 3, Session::over_http(http, true, json!({}))).await {
            Ok(Ok(session)) => Ok(Self::legacy(session)),
            Ok(Err(SessionError::Refused(response))) if is_unauthorized(&response) => {
                Err(DiscoveryError::of("initialize", &response))
            }
            _ => Err(error),
        }
    }

    /// With `probes` false, it does not ask whether the server is modern.
    pub async fn over_stdio(connection: Arc<McpConnection>, probes: bool) -> Result<Self, DiscoveryError> {
        let modern = Peer { connection: Arc::clone(&connection), session: None };
        let mut probe = pin!(modern.request("server/discover", Map::new()));
        let mut is_silent = false;
        if probes {
            match tokio::time::timeout(PROBE_TIMEOUT, &mut probe).await {
                Ok(response) => {
                    if let Some(handshake) = Self::modern(&modern, &response?) {
                        return Ok(handshake);
                    }
                }
                Err(_) => is_silent = true,
            }
        }
        // No `roots`: they name folders on a client's machine, and a file server would serve them from this one.
        let capabilities = json!({ "elicitation": { "form": {}, "url": {} }, "sampling": {} });
        let refusal = match Session::open(connection, capabilities).await {
            Ok(session) => return Ok(Self::legacy(session)),
            Err(SessionError::Upstream(error)) => return Err(error.into()),
            Err(SessionError::Refused(response)) => DiscoveryError::of("initialize", &response),
        };
        // It may be a modern server that was slow to start.
        if is_silent && let Ok(Ok(response)) = tokio::time::timeout(PROBE_TIMEOUT, probe).await {
            return Self::modern(&modern, &response).ok_or(refusal);
        }
        Err(refusal)
    }

    fn modern(peer: &Peer, discovered: &Response) -> Option<Self> {
        let server_info = discovered.result()?;
        server_info["supportedVersions"].as_array()?.iter().find(|version| *version == MODERN)?;
        Some(Self { peer: peer.clone(), server_info: server_info.into() })
    }

    fn legacy(session: Session) -> Self {
        let (connection, server_info) = (Arc::clone(&session.connection), session.server_info.clone().into());
        Self { peer: Peer { connection, session: Some(session.into()) }, server_info }
    }
}

fn is_unauthorized(response: &Response) -> bool {
    matches!(response.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
}

impl DiscoveryError {
    /// Of a response to `method` that has no result.
    pub fn of(method: &str, response: &Response) -> Self {
        let status = response.status;
        match response.error()["message"].as_str() {
            _ if is_unauthorized(response) => {
                Self::Unauthorized { status, missing_scope: response.missing_scope() }
            }
            Some(message) => Self::Failed(format!("the server refused `{method}`: {message:.200}")),
            None => Self::Failed(format!(
                "the server answered `{method}` with {status} and no result; is this its MCP endpoint?"
            )),
        }
    }
}

impl From<UpstreamError> for DiscoveryError {
    fn from(error: UpstreamError) -> Self {
        Self::Failed(error.for_operator())
    }
}
