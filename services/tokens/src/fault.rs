//! Why a request failed.

use doorward_support::db;
use sea_orm::DbErr;
use tonic::Status;

pub type Result<T> = std::result::Result<T, Fault>;

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// The answer as it is. Its message is shown to people, so it says what to do.
    #[error("{}", .0.message())]
    Status(#[from] Status),
    #[error(transparent)]
    Database(#[from] DbErr),
}

impl From<Fault> for Status {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Status(status) => status,
            Fault::Database(cause) => db::unavailable(cause),
        }
    }
}
