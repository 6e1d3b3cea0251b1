//! How the admin API says no.

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use http::{HeaderValue, StatusCode, header};
use serde_json::json;
use tonic::{Code, Status};

pub struct ApiError {
    status: StatusCode,
    message: String,
}

impl ApiError {
    pub fn new(status: StatusCode, message: &str) -> Self {
        Self { status, message: message.to_owned() }
    }
}

impl From<Status> for ApiError {
    fn from(status: Status) -> Self {
        let code = match status.code() {
            Code::InvalidArgument | Code::OutOfRange => StatusCode::BAD_REQUEST,
            Code::Unauthenticated => StatusCode::UNAUTHORIZED,
            Code::PermissionDenied => StatusCode::FORBIDDEN,
            Code::NotFound => StatusCode::NOT_FOUND,
            // `Unimplemented` is for what the configuration has switched off.
            Code::AlreadyExists | Code::FailedPrecondition | Code::Aborted | Code::Unimplemented => {
                StatusCode::CONFLICT
            }
            Code::ResourceExhausted => StatusCode::TOO_MANY_REQUESTS,
            _ => {
                // It may name an address, and the token has not been checked.
                tracing::warn!(cause = status.message(), "an admin request could not be served");
                let message =
                    "a service did not answer; try again, but first check whether a change was made";
                return Self::new(StatusCode::SERVICE_UNAVAILABLE, message);
            }
        };
        Self::new(code, status.message())
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let error = self.status.canonical_reason().unwrap_or_default().to_ascii_lowercase().replace(' ', "_");
        let mut response =
            (self.status, Json(json!({ "error": error, "message": self.message }))).into_response();
        let (name, value) = match self.status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, r#"Bearer scope="admin""#),
            StatusCode::SERVICE_UNAVAILABLE => (header::RETRY_AFTER, "1"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}
