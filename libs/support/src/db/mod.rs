//! The shared database: connecting, writing, and reporting its faults.

mod pool;
mod postgres;
mod sqlite;
mod trace;
mod transaction;

use std::{sync::Arc, time::Duration};

use sea_orm::{
    ColumnTrait, ConnectionTrait, DatabaseConnection, DbBackend, DbErr, ExecResult, QueryResult, Statement,
    Value, sea_query::Expr,
};
use serde::Serialize;
use tokio::sync::watch;
use tonic::Status;

use self::pool::Pool;
pub use self::{
    postgres::{PostgresUrl, UrlError, connect_postgres},
    sqlite::connect_sqlite,
    transaction::{Transaction, begin_write},
};

/// For a connection or a lock. It is shorter than a gRPC deadline, so that the cause is reported and not a time-out.
const WAIT_TIMEOUT: Duration = Duration::from_secs(4);

/// A value of this size adds about as much to SQLite's log as its audit row does.
const SMALL_VALUE_BYTES: usize = 16 << 10;

/// A pool of connections on which every statement has a deadline. After a failover, PostgreSQL's is replaced.
#[derive(Clone)]
pub struct Database {
    pools: watch::Receiver<Arc<Pool>>,
    file: Option<Arc<sqlite::File>>,
}

/// Connected to nothing, for checking a service's settings.
impl Default for Database {
    fn default() -> Self {
        Self::fixed(DatabaseConnection::default())
    }
}

impl Database {
    fn fixed(connection: DatabaseConnection) -> Self {
        Self { pools: watch::channel(Pool::new(connection)).1, file: None }
    }

    fn pool(&self) -> Arc<Pool> {
        self.pools.borrow().clone()
    }

    /// For one writer that is always busy. A SQLite connection loses its cache of pages whenever another one writes,
    /// so such a writer keeps to one of its own.
    pub fn for_busy_writer(&self) -> Self {
        self.file.as_ref().map_or(self, |file| &file.writer).clone()
    }

    /// For migrations, which take as long as they take.
    pub fn without_deadlines(&self) -> DatabaseConnection {
        self.pool().connection.clone()
    }

    /// Fails while the only server that answers is read-only. That may be a standby which is far behind.
    pub fn require_writable(&self) -> Result<(), DbErr> {
        if self.pool().is_read_only() {
            Err(DbErr::Custom("the server is read-only".to_owned()))
        } else {
            Ok(())
        }
    }

    /// Whether it answers, and accepts writes.
    pub async fn check(&self) -> Result<(), DbErr> {
        let pool = self.pool();
        pool.run(pool.connection.ping()).await.and_then(|()| self.require_writable())
    }

    /// How much more it could store and still leave a reserve for what must be written, or by how much it is short of
    /// that. `None` if the disk is another machine's, or cannot be asked.
    pub async fn spare_bytes(&self) -> Result<Option<i64>, DbErr> {
        let Some(on_disk) = self.file.as_ref().and_then(|file| file.spare_bytes()) else { return Ok(None) };
        let pool = self.pool();
        let free_pages = sqlx::query_scalar::<_, i64>(sqlite::FREE_BYTES)
            .fetch_one(pool.connection.get_sqlite_connection_pool());
        Ok(Some(on_disk.saturating_add(free_pages.await.map_err(pool::connection_error)?)))
    }

    /// False while another program's long read keeps SQLite's overgrown log from being cut back. Every write adds to
    /// the log until that read ends, so leave out those that can be done without.
    pub fn has_log_room(&self) -> bool {
        self.file.as_ref().is_none_or(|file| file.has_log_room())
    }

    /// Before a value of a caller's is written. It refuses a large one while SQLite's disk is down to its reserve, or
    /// its log has no room.
    pub async fn require_room(&self, bytes: usize) -> Result<(), DbErr> {
        if bytes > SMALL_VALUE_BYTES
            && (!self.has_log_room() || self.spare_bytes().await?.is_some_and(i64::is_negative))
        {
            return Err(DbErr::Custom("the disk is nearly full, or a long read holds the log".to_owned()));
        }
        Ok(())
    }

    /// The last process to close a SQLite file moves its write-ahead log into it, and removes the log.
    pub async fn close(&self) {
        let close = async {
            _ = self.pool().connection.close_by_ref().await;
            if let Some(file) = &self.file {
                file.close().await;
            }
        };
        if tokio::time::timeout(WAIT_TIMEOUT, close).await.is_err() {
            tracing::warn!("stopping with database connections in use");
        }
    }
}

#[tonic::async_trait]
impl ConnectionTrait for Database {
    fn get_database_backend(&self) -> DbBackend {
        self.pools.borrow().connection.get_database_backend()
    }

    async fn execute_raw(&self, statement: Statement) -> Result<ExecResult, DbErr> {
        let pool = self.pool();
        pool.run(pool.connection.execute_raw(statement)).await
    }

    async fn execute_unprepared(&self, sql: &str) -> Result<ExecResult, DbErr> {
        let pool = self.pool();
        pool.run(pool.connection.execute_unprepared(sql)).await
    }

    async fn query_one_raw(&self, statement: Statement) -> Result<Option<QueryResult>, DbErr> {
        let pool = self.pool();
        pool.run(pool.connection.query_one_raw(statement)).await
    }

    async fn query_all_raw(&self, statement: Statement) -> Result<Vec<QueryResult>, DbErr> {
        let pool = self.pool();
        pool.run(pool.connection.query_all_raw(statement)).await
    }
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

/// Matches the rows whose indexed `column` has one of `ids`, with one statement for any number of them. Shown a
/// thousand, PostgreSQL's planner would rather read a table of a hundred thousand rows.
pub fn has_id(
    db: &impl ConnectionTrait,
    column: impl ColumnTrait,
    ids: impl IntoIterator<Item = impl AsRef<str>>,
) -> Expr {
    let ids = serde_json::Value::from_iter(ids.into_iter().map(|id| id.as_ref().to_owned())).to_string();
    let condition = match db.get_database_backend() {
        DbBackend::Postgres => {
            "$1 = ANY(ARRAY(SELECT jsonb_array_elements_text(CAST(CAST($2 AS text) AS jsonb))))"
        }
        _ => "? IN (SELECT value FROM json_each(?))",
    };
    Expr::cust_with_exprs(condition, [Expr::col(column.as_column_ref()), Expr::val(ids)])
}

/// Values for a short `IN`, with the last repeated up to a power of two, so that a connection keeps few statements.
pub fn padded<T: Clone>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut values = Vec::from_iter(values);
    if let Some(last) = values.last().cloned() {
        values.resize(values.len().next_power_of_two(), last);
    }
    values
}

/// Logs a database fault for the operator, and tells the caller only to try again.
pub fn unavailable(cause: DbErr) -> Status {
    tracing::error!(%cause, "the database failed");
    Status::unavailable("the database is unavailable; try again")
}
