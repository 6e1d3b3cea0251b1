//! Every refusal, worded so that a model can correct its next call.

use axum::Json;
use axum::extract::rejection::{JsonRejection, QueryRejection};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::path::Path;
use crate::workspace::{Kind, MAX_ENTRIES};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Send an identity token from Doorward as `Authorization: Bearer <token>`.")]
    Unauthorized,
    #[error("You may read this workspace, but not change it.")]
    ReadOnly,
    #[error("Doorward's keys could not be fetched. Try again in a moment.")]
    NoKeys,
    #[error("There is no such operation. /openapi.yaml lists them.")]
    UnknownOperation,
    #[error("No {0} has that id. Ids come from workspace_overview, read_folder and search.")]
    UnknownId(Kind),
    #[error("There is no folder at {0}. Create it first with create_folder.")]
    NoParent(Path),
    #[error("{path} is taken by {id}. Give a full path that is free, ending in the new name.")]
    PathTaken { path: Path, id: String },
    #[error(
        "It has changed since you read it and is now at version {0}. Read it again, then redo your change."
    )]
    Stale(u64),
    #[error("The workspace is full: it holds at most {MAX_ENTRIES} documents and folders.")]
    Full,
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Body(#[from] JsonRejection),
    #[error(transparent)]
    Query(#[from] QueryRejection),
}

impl Error {
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::Invalid(message.into())
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = match &self {
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::ReadOnly => StatusCode::FORBIDDEN,
            Self::NoKeys => StatusCode::SERVICE_UNAVAILABLE,
            Self::UnknownOperation | Self::UnknownId(_) | Self::NoParent(_) => StatusCode::NOT_FOUND,
            Self::PathTaken { .. } | Self::Stale(_) | Self::Full => StatusCode::CONFLICT,
            Self::Invalid(_) | Self::Query(_) => StatusCode::BAD_REQUEST,
            Self::Body(rejection) => rejection.status(),
        };
        let challenge = matches!(self, Self::Unauthorized).then_some([("www-authenticate", "Bearer")]);
        (status, challenge, Json(json!({ "error": self.to_string() }))).into_response()
    }
}
