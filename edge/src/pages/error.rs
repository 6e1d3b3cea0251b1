//! The page that says what went wrong.

use askama::Template;
use axum::{
    Extension,
    response::{IntoResponse, Response},
};
use doorward_proto::tokens::v1::SignInError;
use http::{HeaderValue, StatusCode, header};
use tonic::{Code, Status};

use super::view::{self, View};

/// A handler's error. It becomes a page on its way out, where the visitor's language is known.
#[derive(Clone)]
pub struct PageError {
    pub status: StatusCode,
    /// The id of the line that explains it. Its heading's id ends in `-title`.
    pub message_id: String,
    /// For whoever must fix it, in English.
    detail: String,
    /// The path at which to start again.
    retry: Option<String>,
}

#[derive(Template)]
#[template(path = "error.html")]
struct Page<'a> {
    view: &'a View,
    title: String,
    error: &'a PageError,
}

impl PageError {
    pub fn new(status: StatusCode, message_id: &str) -> Self {
        Self { status, message_id: message_id.to_owned(), detail: String::new(), retry: None }
    }

    pub fn retry_at(self, path: &str) -> Self {
        Self { retry: Some(path.to_owned()), ..self }
    }

    pub fn page(&self, view: &View) -> Response {
        let title = view.t(&format!("{}-title", self.message_id));
        self.shown_in(&Page { view, title, error: self })
    }

    /// Answers with a page that shows this error in its own way, such as above a form.
    pub fn shown_in(&self, page: &impl Template) -> Response {
        let mut response = view::render(self.status, page);
        let wait = match self.status {
            StatusCode::TOO_MANY_REQUESTS => "900",
            StatusCode::SERVICE_UNAVAILABLE => "5",
            _ => return response,
        };
        response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static(wait));
        response
    }
}

impl From<Status> for PageError {
    fn from(status: Status) -> Self {
        let (code, usual) = match status.code() {
            Code::InvalidArgument => (StatusCode::BAD_REQUEST, "problem-bad-form"),
            Code::Unauthenticated | Code::PermissionDenied => (StatusCode::FORBIDDEN, "problem-forbidden"),
            Code::NotFound => (StatusCode::NOT_FOUND, "problem-not-found"),
            Code::ResourceExhausted => (StatusCode::TOO_MANY_REQUESTS, "problem-too-many-attempts"),
            _ => (StatusCode::SERVICE_UNAVAILABLE, "problem-unavailable"),
        };
        let Some(cause) = SignInError::of(&status) else {
            if code.is_server_error() {
                tracing::warn!(cause = status.message(), "a page could not be served");
            }
            return Self::new(code, usual);
        };
        let error = Self::new(code, &format!("problem-{cause}").replace('_', "-"));
        match cause {
            SignInError::UnfitRequest => Self { detail: status.message().to_owned(), ..error },
            _ => error,
        }
    }
}

impl From<SignInError> for PageError {
    fn from(error: SignInError) -> Self {
        Status::from(error).into()
    }
}

impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        (self.status, Extension(self)).into_response()
    }
}
