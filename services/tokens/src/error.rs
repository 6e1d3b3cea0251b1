//! Why an RPC failed.

use doorward_proto::tokens::v1::SignInError;
use doorward_support::db;
use sea_orm::DbErr;
use tonic::Status;

pub type Result<T> = std::result::Result<T, ServiceError>;

#[derive(Debug, thiserror::Error)]
pub enum ServiceError {
    /// The answer as it is. Its message is shown to people, so it says what to do.
    #[error("{}", .0.message())]
    Status(#[from] Status),
    #[error(transparent)]
    Database(#[from] DbErr),
}

impl From<SignInError> for ServiceError {
    fn from(error: SignInError) -> Self {
        Self::Status(error.into())
    }
}

impl From<ServiceError> for Status {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::Status(status) => status,
            ServiceError::Database(cause) => db::unavailable(cause),
        }
    }
}
