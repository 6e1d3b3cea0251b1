//! The shared database: connecting, writing, and reporting its faults.

mod trace;

use std::{
    path::Path,
    time::{Duration, Instant},
};

use sea_orm::{
    ConnectOptions, ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, DbErr, RuntimeErr,
    SqliteTransactionMode, Statement, TransactionOptions, TransactionTrait, Value,
    sqlx::sqlite::{SqliteJournalMode, SqliteSynchronous},
};
use serde::Serialize;
use tonic::Status;

pub type Database = DatabaseConnection;
pub type Transaction = DatabaseTransaction;

/// Shorter than a gRPC deadline, so that the cause is reported rather than a time-out.
const TIMEOUT: Duration = Duration::from_secs(4);

fn options(url: &str, pool_size: u32) -> ConnectOptions {
    let mut options = ConnectOptions::new(url);
    options
        .max_connections(pool_size)
        .acquire_timeout(TIMEOUT)
        .test_before_acquire_if_idle_for(Duration::from_secs(1))
        .sqlx_logging(false);
    options
}

pub async fn connect_postgres(url: &str, pool_size: u32) -> Result<DatabaseConnection, DbErr> {
    let mut options = options(url, pool_size);
    // Older PgBouncers refuse this start-up parameter, and no column holds a float.
    options.map_sqlx_postgres_opts(|postgres| postgres.extra_float_digits(None));
    sea_orm::Database::connect(options).await.map(trace::traced)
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
            .busy_timeout(TIMEOUT)
    });
    // When two processes switch a new file to WAL at once, SQLite refuses one without waiting.
    let started = Instant::now();
    loop {
        match sea_orm::Database::connect(options.clone()).await {
            Err(error) if is_busy(&error) && started.elapsed() < TIMEOUT => {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            outcome => return outcome.map(trace::traced),
        }
    }
}

/// For one writer that is always busy. A SQLite connection loses its cache of pages whenever another one writes, so
/// such a writer keeps to one of its own.
pub fn for_busy_writer(db: &DatabaseConnection) -> DatabaseConnection {
    if db.get_database_backend() != DbBackend::Sqlite {
        return db.clone();
    }
    let pool = db.get_sqlite_connection_pool();
    let own = pool.options().clone().max_connections(1).connect_lazy_with((*pool.connect_options()).clone());
    trace::traced(own.into())
}

fn is_busy(error: &DbErr) -> bool {
    const SQLITE_BUSY: &str = "5";
    let DbErr::Conn(RuntimeErr::SqlxError(cause)) = error else { return false };
    cause.as_database_error().and_then(|cause| cause.code()).is_some_and(|code| code == SQLITE_BUSY)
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

/// A statement in which `{rows}` stands for a table with one JSON array, named `value`, for each of `rows`; `more` are
/// `$2` and on. With a placeholder for each cell, every connection would keep a statement for each number of rows.
pub fn with_rows(
    db: &impl ConnectionTrait,
    sql: &str,
    rows: &[impl Serialize],
    more: impl IntoIterator<Item = Value>,
) -> Result<Statement, DbErr> {
    let backend = db.get_database_backend();
    let table = match backend {
        DbBackend::Postgres => "jsonb_array_elements(CAST(CAST($1 AS text) AS jsonb))",
        _ => "jsonb_each($1)",
    };
    let rows = serde_json::to_string(rows).map_err(|cause| DbErr::Json(cause.to_string()))?;
    Ok(Statement::from_sql_and_values(
        backend,
        sql.replace("{rows}", table),
        [rows.into()].into_iter().chain(more),
    ))
}

/// Logs a database fault for the operator, and tells the caller only to try again.
pub fn unavailable(cause: DbErr) -> Status {
    tracing::error!(%cause, "the database failed");
    Status::unavailable("the database is unavailable; try again")
}
