//! JSON-RPC messages, which stay the bytes that they came as.

use bytes::Bytes;
use doorward_json::RawJson;
use doorward_proto::identity::v1::Caller;
use doorward_protocol::oauth_client::challenge_parameter;
use futures_util::stream::BoxStream;
use http::{HeaderName, HeaderValue, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::upstream::error::UpstreamError;

pub const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
pub const VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Message<'a> {
    pub id: Option<RawJson<'a>>,
    pub method: Option<String>,
    pub params: Option<RawJson<'a>>,
    pub result: Option<RawJson<'a>>,
    pub error: Option<RawJson<'a>>,
}

pub struct Response {
    /// 200 where the transport has none.
    pub status: StatusCode,
    pub session_id: Option<HeaderValue>,
    /// The `WWW-Authenticate` header.
    pub challenge: Option<HeaderValue>,
    /// The `result` of the response, or its `error`. `None` if the server answered with something else.
    pub outcome: Option<Result<Bytes, Bytes>>,
    /// Whether it has the request's id. A transport that turns a request away has not read that.
    pub has_request_id: bool,
    /// The whole of a body that is not a stream.
    pub body: Bytes,
}

/// What a server sends about one request.
pub enum Event {
    /// A notification, or a request of the server's own.
    Message(Bytes),
    Response(Box<Response>),
}

/// They end with a response or an error. Dropping them before that cancels the request.
pub type Events = BoxStream<'static, Result<Event, UpstreamError>>;

/// Whom a request is made for. By default, Doorward itself.
#[derive(Clone, Copy, Default)]
pub struct Requester<'a> {
    pub caller: Option<&'a Caller>,
    /// Whether it takes logs and questions that do not say which request they are about.
    pub takes_unattributed: bool,
}

impl<'a> Message<'a> {
    /// Empty if `bytes` are no message.
    pub fn parse(bytes: &'a [u8]) -> Self {
        serde_json::from_slice(bytes).unwrap_or_default()
    }

    /// The id, if it can be one of Doorward's.
    pub fn own_id(&self) -> Option<u64> {
        self.id?.get().trim_matches('"').parse().ok()
    }

    pub fn params(&self) -> Value {
        self.params.and_then(RawJson::to_value).unwrap_or_default()
    }

    /// For a response that was parsed from `bytes`.
    pub fn outcome(&self, bytes: &Bytes) -> Option<Result<Bytes, Bytes>> {
        let share = |json: RawJson<'_>| bytes.slice_ref(json.get().as_bytes());
        self.error.map(|error| Err(share(error))).or_else(|| self.result.map(|result| Ok(share(result))))
    }

    /// Whether it says that a list or a resource has changed.
    pub fn is_announcement(&self) -> bool {
        let method = self.method.as_deref().unwrap_or_default();
        method.ends_with("/list_changed") || method == "notifications/resources/updated"
    }

    /// The response to a request that no client is given. `None` for a notification.
    pub fn default_response(&self, why: &str) -> Option<Value> {
        let id = self.id?.to_value()?;
        Some(match self.method.as_deref()? {
            "ping" => json!({ "jsonrpc": "2.0", "id": id, "result": {} }),
            _ => json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32601, "message": why } }),
        })
    }
}

impl Response {
    pub fn new(outcome: Option<Result<Bytes, Bytes>>) -> Self {
        let (session_id, challenge, body) = Default::default();
        Self { status: StatusCode::OK, session_id, challenge, outcome, has_request_id: true, body }
    }

    pub fn result(&self) -> Option<Value> {
        doorward_json::parse(self.outcome.as_ref()?.as_ref().ok()?).ok()
    }

    pub fn error(&self) -> Value {
        let error = self.outcome.as_ref().and_then(|outcome| outcome.as_ref().err());
        error.and_then(|json| doorward_json::parse(json).ok()).unwrap_or_default()
    }

    /// The scopes for want of which the request was turned away (RFC 6750, section 3.1).
    pub fn missing_scope(&self) -> Option<String> {
        let challenge =
            self.challenge.as_ref().filter(|_| self.status == StatusCode::FORBIDDEN)?.to_str().ok()?;
        challenge_parameter(challenge, "error").filter(|error| error == "insufficient_scope")?;
        challenge_parameter(challenge, "scope")
    }
}
