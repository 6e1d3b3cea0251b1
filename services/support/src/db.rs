//! The shared database: connecting, writing, and reporting its faults.

use std::{path::Path, time::Duration};

use sea_orm::{
    ConnectOptions, Database, DatabaseConnection, DatabaseTransaction, DbErr, SqliteTransactionMode,
    TransactionOptions, TransactionTrait,
    sqlx::sqlite::{SqliteJournalMode, SqliteSynchronous},
};
use tonic::Status;

/// Shorter than a gRPC deadline, so that the cause is reported rather than a time-out.
const PATIENCE: Duration = Duration::from_secs(4);

fn options(url: &str, pool_size: u32) -> ConnectOptions {
    let mut options = ConnectOptions::new(url);
    options
        .max_connections(pool_size)
        .acquire_timeout(PATIENCE)
        .test_before_acquire_if_idle_for(Duration::from_secs(1))
        .sqlx_logging(false);
    options
}

pub async fn connect_postgres(url: &str, pool_size: u32) -> Result<DatabaseConnection, DbErr> {
    Database::connect(options(url, pool_size)).await
}

/// Opens or creates a file that a server and admin commands can use at the same time.
pub async fn connect_sqlite(file: &Path, pool_size: u32) -> Result<DatabaseConnection, DbErr> {
    let file = file.to_owned();
    let mut options = options("sqlite:", pool_size);
    options.map_sqlx_sqlite_opts(move |sqlite| {
        sqlite
            .filename(&file)
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .busy_timeout(PATIENCE)
    });
    Database::connect(options).await
}

/// Begins a transaction that will write. SQLite takes its lock at once, because upgrading later fails without
/// waiting if another process has written in between.
pub async fn begin_write(db: &DatabaseConnection) -> Result<DatabaseTransaction, DbErr> {
    db.begin_with_options(TransactionOptions {
        sqlite_transaction_mode: Some(SqliteTransactionMode::Immediate),
        ..Default::default()
    })
    .await
}

/// Logs a database fault for the operator, and tells the caller only to try again.
pub fn unavailable(cause: DbErr) -> Status {
    tracing::error!(%cause, trace_id = doorward_proto::trace::current_id(), "the database failed");
    Status::unavailable("the database is unavailable; try again")
}
