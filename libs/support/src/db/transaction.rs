//! Transactions that cannot hold their locks for long, even if this process freezes.

use std::sync::Arc;

use sea_orm::{
    ConnectionTrait, DatabaseTransaction, DbBackend, DbErr, ExecResult, QueryResult, SqliteTransactionMode,
    Statement, TransactionOptions, TransactionTrait,
};

use super::{Database, Pool};

/// `LOCAL`, because a pooler in transaction mode would hand a session's settings to someone else. A statement's
/// deadline covers its waits for locks. It is less than twice the idle one, so of a frozen replica's transactions that
/// queue for one lock, at most two get it, and the lock is free within five seconds.
const DEADLINES: &str =
    "SET LOCAL statement_timeout = 4000; SET LOCAL idle_in_transaction_session_timeout = 2400";

/// Rolled back if it is dropped. PostgreSQL ends one that idles, so do nothing slow between its statements.
pub struct Transaction {
    inner: DatabaseTransaction,
    pool: Arc<Pool>,
}

/// Begins a transaction that will write. SQLite takes its lock at once, because upgrading later fails without
/// waiting if another process has written in between.
pub async fn begin_write(db: &Database) -> Result<Transaction, DbErr> {
    let pool = db.pool();
    let options = TransactionOptions {
        sqlite_transaction_mode: Some(SqliteTransactionMode::Immediate),
        ..Default::default()
    };
    let inner = pool.run(pool.connection.begin_with_options(options)).await?;
    let transaction = Transaction { inner, pool };
    if transaction.get_database_backend() == DbBackend::Postgres {
        transaction.execute_unprepared(DEADLINES).await?;
    }
    Ok(transaction)
}

impl Transaction {
    pub async fn commit(self) -> Result<(), DbErr> {
        self.pool.run(self.inner.commit()).await
    }

    pub async fn rollback(self) -> Result<(), DbErr> {
        self.pool.run(self.inner.rollback()).await
    }
}

#[tonic::async_trait]
impl ConnectionTrait for Transaction {
    fn get_database_backend(&self) -> DbBackend {
        self.inner.get_database_backend()
    }

    async fn execute_raw(&self, statement: Statement) -> Result<ExecResult, DbErr> {
        self.pool.run(self.inner.execute_raw(statement)).await
    }

    async fn execute_unprepared(&self, sql: &str) -> Result<ExecResult, DbErr> {
        self.pool.run(self.inner.execute_unprepared(sql)).await
    }

    async fn query_one_raw(&self, statement: Statement) -> Result<Option<QueryResult>, DbErr> {
        self.pool.run(self.inner.query_one_raw(statement)).await
    }

    async fn query_all_raw(&self, statement: Statement) -> Result<Vec<QueryResult>, DbErr> {
        self.pool.run(self.inner.query_all_raw(statement)).await
    }
}
