//! Why a request failed.

use doorward_proto::tokens::v1::Obstacle;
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

impl From<Obstacle> for Fault {
    fn from(obstacle: Obstacle) -> Self {
        Self::Status(obstacle.into())
    }
}

impl From<Fault> for Status {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Status(status) => status,
            Fault::Database(cause) => db::unavailable(cause),
        }
    }
}
