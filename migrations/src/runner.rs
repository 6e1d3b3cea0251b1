//! Applies migrations. sea-orm's own runner takes no lock, and refuses a schema that a newer release has extended.

use std::time::SystemTime;

use doorward_support::db::Database;
use sea_orm_migration::{
    prelude::*,
    sea_orm::{
        DatabaseConnection, DbBackend, EntityName, EntityTrait, IntoActiveModel, IsolationLevel, Schema,
        SqliteTransactionMode, Statement, TransactionOptions, TransactionTrait,
    },
    seaql_migrations as history,
};

use crate::MIGRATIONS;

const ADVISORY_LOCK: i64 = i64::from_be_bytes(*b"doorward");

/// Under a name of its own, a statement may take longer than those of a server.
const SESSION: &str = "SET LOCAL application_name = 'doorward migrate'; SET LOCAL statement_timeout = '1h';
    SET LOCAL idle_in_transaction_session_timeout = '5s'";
/// While it waits for a table, as behind `pg_dump`, every call that needs the table waits behind it.
const LOCK_TIMEOUT: &str = "SET LOCAL lock_timeout = '3s'";

/// Whether a SQLite file cannot give space back to the disk yet, and is small enough to rewrite at once.
const NEEDS_REWRITE: &str =
    "SELECT 1 FROM pragma_auto_vacuum, pragma_page_count, pragma_freelist_count, pragma_page_size
    WHERE auto_vacuum = 0 AND (page_count - freelist_count) * page_size < 128 << 20";

/// Applies all pending migrations or none. Any number of processes may call this at once; when nothing is
/// pending it only reads.
pub async fn migrate(db: &Database) -> Result<(), DbErr> {
    if count_pending(db).await? == 0 {
        return Ok(());
    }

    let db = db.without_deadlines();
    let backend = db.get_database_backend();
    let transaction = db
        .begin_with_options(TransactionOptions {
            // Whoever waited for the lock must see what its holder did, whatever the server's default is.
            isolation_level: (backend == DbBackend::Postgres).then_some(IsolationLevel::ReadCommitted),
            sqlite_transaction_mode: Some(SqliteTransactionMode::Immediate),
            ..Default::default()
        })
        .await?;
    if backend == DbBackend::Postgres {
        transaction.execute_unprepared(SESSION).await?;
        // Held by the transaction: a pooler in transaction mode would strand a session's lock.
        transaction.execute_unprepared(&format!("SELECT pg_advisory_xact_lock({ADVISORY_LOCK})")).await?;
        transaction.execute_unprepared(LOCK_TIMEOUT).await?;
    }

    let schema = SchemaManager::new(&transaction);
    let migrations = pending(&schema).await?;
    schema
        .create_table(Schema::new(backend).create_table_from_entity(history::Entity).if_not_exists().take())
        .await?;
    for migration in migrations {
        migration.up(&schema).await?;
        let applied_at = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs().cast_signed();
        let row = history::Model { version: migration.name().to_owned(), applied_at };
        history::Entity::insert(row.into_active_model()).exec_without_returning(&transaction).await?;
    }
    transaction.commit().await?;
    if backend == DbBackend::Sqlite {
        // It fails on a full disk, say. Free pages are then used again, though not given back.
        _ = enable_incremental_vacuum(&db).await;
    }
    Ok(())
}

async fn enable_incremental_vacuum(db: &DatabaseConnection) -> Result<(), DbErr> {
    if db.query_one_raw(Statement::from_string(DbBackend::Sqlite, NEEDS_REWRITE)).await?.is_some() {
        db.execute_unprepared("PRAGMA auto_vacuum = INCREMENTAL; VACUUM").await?;
    }
    Ok(())
}

pub async fn count_pending(db: &Database) -> Result<usize, DbErr> {
    Ok(pending(&SchemaManager::new(&db.without_deadlines())).await?.len())
}

async fn pending(schema: &SchemaManager<'_>) -> Result<Vec<&'static dyn MigrationTrait>, DbErr> {
    let applied = if schema.has_table(history::Entity.table_name()).await? {
        history::Entity::find().all(schema.get_connection()).await?
    } else {
        Vec::new()
    };
    let mut pending = MIGRATIONS.to_vec();
    pending.retain(|migration| applied.iter().all(|row| row.version != migration.name()));
    Ok(pending)
}
