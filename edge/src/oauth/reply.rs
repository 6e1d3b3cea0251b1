//! The one mapping of OAuth's answers and errors to HTTP.

use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use doorward_proto::tokens::v1::{Action, OauthError, OauthErrorCode as Code};
use doorward_protocol::oauth::RepeatedParameterError;
use http::{HeaderValue, StatusCode, header};
use serde_json::json;
use tonic::Status;

use crate::limiter::RateLimitError;

#[derive(Clone, Debug)]
pub enum EndpointError {
    Refused(OauthError),
    /// A client that tried HTTP Basic is challenged in kind (RFC 6749, section 5.2).
    BadBasic(OauthError),
    RateLimited(RateLimitError),
    TooLarge,
}

impl EndpointError {
    pub fn new(code: Code, description: impl AsRef<str>) -> Self {
        Self::Refused(OauthError::new(code, description))
    }
}

impl From<RepeatedParameterError> for EndpointError {
    fn from(repeated: RepeatedParameterError) -> Self {
        Self::Refused(repeated.into())
    }
}

impl From<RateLimitError> for EndpointError {
    fn from(error: RateLimitError) -> Self {
        Self::RateLimited(error)
    }
}

/// Never `invalid_grant` or a 401, which would make a client throw away good tokens.
impl From<Status> for EndpointError {
    fn from(cause: Status) -> Self {
        tracing::error!(%cause, "the tokens service did not answer");
        Self::new(Code::TemporarilyUnavailable, "The server is briefly unavailable. Try again.")
    }
}

pub fn no_outcome() -> EndpointError {
    Status::internal("the reply has no outcome").into()
}

impl IntoResponse for EndpointError {
    fn into_response(self) -> Response {
        match self {
            Self::Refused(error) => refusal(&error),
            Self::BadBasic(error) => {
                ([(header::WWW_AUTHENTICATE, r#"Basic realm="oauth""#)], refusal(&error)).into_response()
            }
            Self::RateLimited(error) => error.into_response(),
            Self::TooLarge => {
                let error =
                    OauthError::new(Code::InvalidRequest, "The body must be complete and at most 64 KiB.");
                (StatusCode::PAYLOAD_TOO_LARGE, [(header::CONNECTION, "close")], refusal(&error))
                    .into_response()
            }
        }
    }
}

fn refusal(error: &OauthError) -> Response {
    let mut body = json!({"error": error.code().to_string(), "error_description": error.description});
    let status = match error.code() {
        Code::InvalidClient => StatusCode::UNAUTHORIZED,
        Code::AccessDenied => StatusCode::FORBIDDEN,
        Code::TemporarilyUnavailable => StatusCode::SERVICE_UNAVAILABLE,
        Code::ServerError | Code::Unspecified => {
            body["action"] = Action::ContactOperator.to_string().into();
            StatusCode::SERVICE_UNAVAILABLE
        }
        _ => StatusCode::BAD_REQUEST,
    };
    let mut response = (status, json(body.to_string())).into_response();
    if error.code() == Code::TemporarilyUnavailable {
        response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
    }
    response
}

pub fn json(body: impl Into<Bytes>) -> Response {
    ([(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))], body.into()).into_response()
}
