//! The connections to one server, and the deadline of each statement on them.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use sea_orm::{ConnAcquireErr, DatabaseConnection, DbErr, RuntimeErr};
use sqlx::{Connection, pool::PoolOptions};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::WAIT_TIMEOUT;

/// With the wait for a connection. A server that still answers ends the statement well before this.
const STATEMENT_DEADLINE: Duration = Duration::from_secs(10);
/// A connection that has been idle this long is tested before it is used, and has as long to answer.
const TEST_AFTER: Duration = Duration::from_secs(1);
const READ_ONLY_SQL_TRANSACTION: &str = "25006";

pub struct Pool {
    pub connection: DatabaseConnection,
    is_read_only: AtomicBool,
    /// A statement has failed in a way that new connections might mend.
    is_suspect: AtomicBool,
    abandoned: CancellationToken,
}

impl Pool {
    pub fn options<DB: sqlx::Database>(size: u32) -> PoolOptions<DB> {
        let options = PoolOptions::<DB>::new().max_connections(size).acquire_timeout(WAIT_TIMEOUT);
        options.test_before_acquire(false).before_acquire(|connection, state| {
            Box::pin(async move {
                Ok(state.idle_for < TEST_AFTER
                    || matches!(timeout(TEST_AFTER, connection.ping()).await, Ok(Ok(()))))
            })
        })
    }

    pub fn new(connection: DatabaseConnection) -> Arc<Self> {
        let (is_read_only, is_suspect, abandoned) = Default::default();
        Arc::new(Self { connection, is_read_only, is_suspect, abandoned })
    }

    pub async fn run<T>(&self, statement: impl Future<Output = Result<T, DbErr>>) -> Result<T, DbErr> {
        let ended = tokio::select! {
            biased;
            ended = timeout(STATEMENT_DEADLINE, statement) => ended.ok(),
            () = self.abandoned.cancelled() => None,
        };
        if ended.as_ref().is_none_or(|outcome| outcome.as_ref().is_err_and(blames_the_pool)) {
            self.is_suspect.store(true, Relaxed);
        }
        ended
            .unwrap_or_else(|| Err(DbErr::Conn(RuntimeErr::Internal("the server did not answer".to_owned()))))
    }

    pub fn is_read_only(&self) -> bool {
        self.is_read_only.load(Relaxed)
    }

    pub fn set_read_only(&self, is_read_only: bool) {
        self.is_read_only.store(is_read_only, Relaxed);
    }

    pub fn is_suspect(&self) -> bool {
        self.is_suspect.load(Relaxed)
    }

    /// Fails the statements under way, and closes the connections.
    pub async fn abandon(&self) {
        // Closed first: an open pool would test each connection that comes back, and wait for ever on a silent one.
        let closed = self.connection.get_postgres_connection_pool().close();
        self.abandoned.cancel();
        _ = timeout(WAIT_TIMEOUT, closed).await;
    }
}

fn blames_the_pool(error: &DbErr) -> bool {
    match error {
        DbErr::ConnectionAcquire(ConnAcquireErr::Timeout) => true,
        DbErr::Exec(RuntimeErr::SqlxError(cause)) | DbErr::Query(RuntimeErr::SqlxError(cause)) => {
            has_code(cause, READ_ONLY_SQL_TRANSACTION)
        }
        _ => false,
    }
}

pub fn has_code(error: &sqlx::Error, wanted: &str) -> bool {
    error.as_database_error().and_then(|cause| cause.code()).is_some_and(|code| code == wanted)
}

pub fn connection_error(cause: sqlx::Error) -> DbErr {
    DbErr::Conn(RuntimeErr::SqlxError(cause.into()))
}
