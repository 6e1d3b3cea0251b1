//! Every way in which a request fails, and the one mapping of those to JSON-RPC and HTTP.

use std::{borrow::Cow, fmt::Display};

use doorward_proto::tools::v1::Fault;
use doorward_protocol::mcp::{self, INTERNAL_ERROR, INVALID_PARAMS};
use doorward_trace as trace;
use http::{HeaderName, HeaderValue, StatusCode, header};
use serde_json::{Value, json};

use crate::{
    auth::{AuthError, BearerError},
    limiter::RateLimitError,
    origin::OriginError,
    revision::{Era, Revision, Revisions},
};

const MAX_QUOTED_CHARS: usize = 128;

#[derive(Clone, Debug, thiserror::Error)]
pub enum RequestError {
    #[error(transparent)]
    Origin(OriginError),
    #[error("This endpoint takes only {allowed}.")]
    HttpMethod { allowed: &'static str },
    #[error("The request is larger than {mebibytes} MiB.")]
    TooLarge { mebibytes: usize },
    #[error("The request did not arrive within {seconds} seconds.")]
    TooSlow { seconds: u64 },
    #[error("{}", .0.message())]
    Denied(BearerError),
    #[error(transparent)]
    RateLimited(RateLimitError),
    #[error("The Accept header must allow application/json or text/event-stream.")]
    NotAcceptable,
    #[error("The request is not JSON: {0}.")]
    NotJson(String),
    #[error("{0}")]
    InvalidRequest(Cow<'static, str>),
    /// The parameters are wrong whatever the method.
    #[error("{0}")]
    MalformedParams(&'static str),
    #[error("The {header} header must be sent once, and equal {source_in_body}.")]
    HeaderMismatch { header: &'static str, source_in_body: &'static str },
    #[error("{0}")]
    ParamMismatch(String),
    #[error("This request cannot be served in protocol version {requested:?}.")]
    UnsupportedVersion { requested: String, supported: Vec<&'static str> },
    #[error("The session is unknown or has ended. Send `initialize` again, without a session id.")]
    UnknownSession,
    #[error("This server has no method {0:?}.")]
    UnknownMethod(String),
    /// The parameters are wrong for this method.
    #[error("{0}")]
    InvalidParams(Cow<'static, str>),
    #[error("There is no resource {0:?}.")]
    ResourceNotFound(String),
    /// Why a prompt or a resource could not be had.
    #[error("{0}")]
    NotServed(String),
    /// An error that a source means for the client.
    #[error("{}", .0.message)]
    Relayed(Fault),
    #[error("The request was cancelled.")]
    Cancelled,
    #[error("The server is briefly unavailable, and nothing was done. Try again. Trace id: {trace_id}")]
    Unavailable { trace_id: String },
    #[error("Too many large requests are under way, so nothing was done. Try again shortly.")]
    Overloaded,
    #[error("The server hit an unexpected fault. Its operator can look it up. Trace id: {trace_id}")]
    Internal { trace_id: String },
    #[error(
        "The server could not finish this call. If the tool changes data, the change may or may not have been \
         made, so check before calling it again. Trace id: {trace_id}"
    )]
    OutcomeUnknown { trace_id: String },
}

impl RequestError {
    pub fn invalid(reason: impl Into<Cow<'static, str>>) -> Self {
        Self::InvalidRequest(reason.into())
    }

    pub fn invalid_params(reason: impl Into<Cow<'static, str>>) -> Self {
        Self::InvalidParams(reason.into())
    }

    pub fn not_json(cause: impl Display) -> Self {
        Self::NotJson(cause.to_string())
    }

    pub fn unsupported_version(requested: &str, served: &Revisions) -> Self {
        // A version may be served in the other era; offering it back would send the client round in a circle.
        let supported = served.iter().map(Revision::as_str).filter(|name| *name != requested).collect();
        Self::UnsupportedVersion { requested: clip(requested).into(), supported }
    }

    pub fn unavailable(cause: impl Display) -> Self {
        Self::Unavailable { trace_id: log(cause, "a service did not answer") }
    }

    pub fn internal(cause: impl Display) -> Self {
        Self::Internal { trace_id: log(cause, "a request failed unexpectedly") }
    }

    pub fn outcome_unknown(cause: impl Display) -> Self {
        Self::OutcomeUnknown { trace_id: log(cause, "a tool call ended without an answer") }
    }

    /// The HTTP status and the JSON-RPC code.
    pub fn codes(&self, era: Era) -> (StatusCode, i32) {
        const INVALID_REQUEST: i32 = -32600;
        const METHOD_NOT_FOUND: i32 = -32601;

        match (self, era) {
            (Self::Origin(_), _) => (StatusCode::FORBIDDEN, INVALID_REQUEST),
            (Self::HttpMethod { .. }, _) => (StatusCode::METHOD_NOT_ALLOWED, INVALID_REQUEST),
            (Self::TooLarge { .. }, _) => (StatusCode::PAYLOAD_TOO_LARGE, INVALID_REQUEST),
            (Self::TooSlow { .. }, _) => (StatusCode::REQUEST_TIMEOUT, INVALID_REQUEST),
            (Self::Denied(denial), Era::Legacy) => (denial.status(), -32001),
            // 2026-07-28 keeps -32768 to -32000 for JSON-RPC and for itself.
            (Self::Denied(denial), Era::Modern) => (denial.status(), -31001),
            (Self::RateLimited(_), _) => (StatusCode::TOO_MANY_REQUESTS, -31029),
            (Self::NotAcceptable, _) => (StatusCode::NOT_ACCEPTABLE, INVALID_REQUEST),
            (Self::NotJson(_), _) => (StatusCode::BAD_REQUEST, -32700),
            (Self::InvalidRequest(_), _) => (StatusCode::BAD_REQUEST, INVALID_REQUEST),
            (Self::MalformedParams(_), _) => (StatusCode::BAD_REQUEST, INVALID_PARAMS),
            (Self::HeaderMismatch { .. } | Self::ParamMismatch(_), _) => (StatusCode::BAD_REQUEST, -32020),
            (Self::UnsupportedVersion { .. }, _) => (StatusCode::BAD_REQUEST, -32022),
            (Self::UnknownSession, _) => (StatusCode::NOT_FOUND, INVALID_REQUEST),
            // To a legacy client, 404 means that its session is gone.
            (Self::UnknownMethod(_), Era::Legacy) => (StatusCode::OK, METHOD_NOT_FOUND),
            (Self::UnknownMethod(_), Era::Modern) => (StatusCode::NOT_FOUND, METHOD_NOT_FOUND),
            (Self::InvalidParams(_), _) => (StatusCode::OK, INVALID_PARAMS),
            (Self::ResourceNotFound(_), Era::Legacy) => (StatusCode::OK, mcp::RESOURCE_NOT_FOUND),
            (Self::ResourceNotFound(_), Era::Modern) => (StatusCode::OK, INVALID_PARAMS),
            (Self::NotServed(_), _) => (StatusCode::OK, INTERNAL_ERROR),
            (Self::Relayed(Fault { code: code @ mcp::MISSING_CAPABILITY, .. }), _) => {
                (StatusCode::BAD_REQUEST, *code)
            }
            (Self::Relayed(Fault { code, .. }), _) => (StatusCode::OK, *code),
            (Self::Cancelled, _) => (StatusCode::OK, -31800),
            (Self::Unavailable { .. } | Self::Overloaded, _) => {
                (StatusCode::SERVICE_UNAVAILABLE, INTERNAL_ERROR)
            }
            // Not a 5xx, which a proxy or client might answer by sending a write again.
            (Self::Internal { .. } | Self::OutcomeUnknown { .. }, _) => (StatusCode::OK, INTERNAL_ERROR),
        }
    }

    /// The `error` member of the response.
    pub fn to_json(&self, era: Era) -> Value {
        let mut error = json!({"code": self.codes(era).1, "message": self.to_string()});
        error["data"] = match self {
            Self::Denied(denial) => denial.data(),
            Self::RateLimited(exceeded) => json!({"retryAfterSeconds": exceeded.retry_after_seconds()}),
            Self::UnsupportedVersion { requested, supported } => {
                json!({"supported": supported, "requested": requested})
            }
            Self::Unavailable { trace_id }
            | Self::Internal { trace_id }
            | Self::OutcomeUnknown { trace_id } => {
                json!({"traceId": trace_id})
            }
            Self::ResourceNotFound(uri) => json!({"uri": uri}),
            Self::Relayed(Fault { data, .. }) if !data.is_empty() => {
                doorward_json::parse(data).unwrap_or_default()
            }
            _ => return error,
        };
        error
    }

    /// The HTTP header that goes with the status.
    pub fn header(&self) -> Option<(HeaderName, HeaderValue)> {
        match self {
            Self::RateLimited(exceeded) => Some((header::RETRY_AFTER, exceeded.retry_after_seconds().into())),
            Self::HttpMethod { allowed } => Some((header::ALLOW, HeaderValue::from_static(allowed))),
            Self::TooLarge { .. } | Self::TooSlow { .. } => {
                Some((header::CONNECTION, HeaderValue::from_static("close")))
            }
            Self::Unavailable { .. } | Self::Overloaded => {
                Some((header::RETRY_AFTER, HeaderValue::from_static("1")))
            }
            _ => None,
        }
    }
}

impl From<BearerError> for RequestError {
    fn from(denial: BearerError) -> Self {
        Self::Denied(denial)
    }
}

impl From<AuthError> for RequestError {
    fn from(error: AuthError) -> Self {
        match error {
            AuthError::Denied(denial) => Self::Denied(denial),
            // Never a 401, which would make a client throw away a good token.
            AuthError::Unavailable(status) => Self::unavailable(status),
        }
    }
}

/// The cause is for the operator alone. The caller gets the trace id, by which to find it.
fn log(cause: impl Display, what: &str) -> String {
    tracing::error!(%cause, "{what}");
    trace::current_id()
}

/// As much of a caller's text as is worth repeating.
pub fn clip(text: &str) -> &str {
    text.char_indices().nth(MAX_QUOTED_CHARS).map_or(text, |(end, _)| &text[..end])
}
