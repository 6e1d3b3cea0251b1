//! Why a client did not get what it asked for.

use doorward_proto::tokens::v1::{OauthError, OauthErrorCode};
use sea_orm::DbErr;

pub type Result<T> = std::result::Result<T, EndpointError>;

#[derive(Debug, thiserror::Error)]
pub enum EndpointError {
    /// The client is told.
    #[error("{}", .0.description)]
    Refused(OauthError),
    /// The client is told only to try again, so that it keeps its tokens.
    #[error(transparent)]
    Database(#[from] DbErr),
}

impl From<OauthError> for EndpointError {
    fn from(error: OauthError) -> Self {
        Self::Refused(error)
    }
}

pub fn refuse(code: OauthErrorCode, description: impl AsRef<str>) -> EndpointError {
    OauthError::new(code, description).into()
}
