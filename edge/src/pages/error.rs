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

impl Page<'_> {
    fn retry_text(&self) -> String {
        self.view
            .message(&format!("{}-retry", self.error.message_id), &[])
            .unwrap_or_else(|| self.view.t("try-again"))
    }
}

impl PageError {
    pub fn new(status: StatusCode, message_id: &str) -> Self {
        Self { status, message_id: message_id.to_owned(), detail: String::new(), retry: None }
    }

    /// The handler's error, or one in place of the bare answer that axum gives to a wrong method, path or query.
    pub fn behind(response: &mut Response) -> Option<Self> {
        let content_type = response.headers().get(header::CONTENT_TYPE);
        let is_page = content_type.is_some_and(|it| it.as_bytes().starts_with(b"text/html"));
        let bare = match response.status() {
            status if is_page || !status.is_client_error() => None,
            status @ StatusCode::METHOD_NOT_ALLOWED => Some(Self::new(status, "problem-wrong-method")),
            status => Some(Self::new(status, "problem-bad-address")),
        };
        response.extensions_mut().remove::<Self>().or(bare)
    }

    /// For a form whose usual mistakes have lines of their own, by the code of the service's answer.
    pub fn explained(status: Status, lines: &[(Code, &str)]) -> Self {
        match lines.iter().find(|(code, _)| *code == status.code() && SignInError::of(&status).is_none()) {
            Some((Code::InvalidArgument, line)) => Self::new(StatusCode::BAD_REQUEST, line),
            Some((_, line)) => Self::new(StatusCode::CONFLICT, line),
            None => status.into(),
        }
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
            Code::AlreadyExists => (StatusCode::CONFLICT, "problem-bad-form"),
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
