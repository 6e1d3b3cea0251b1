//! Applies migrations. sea-orm's own runner takes no lock, and refuses a schema that a newer release has extended.

use std::time::SystemTime;

use sea_orm_migration::{
    prelude::*,
    sea_orm::{
        DatabaseConnection, DbBackend, EntityName, EntityTrait, IntoActiveModel, IsolationLevel, Schema,
        SqliteTransactionMode, TransactionOptions, TransactionTrait,
    },
    seaql_migrations as history,
};

use crate::MIGRATIONS;

const ADVISORY_LOCK: i64 = i64::from_be_bytes(*b"doorward");

/// Applies all pending migrations or none. Any number of processes may call this at once; when nothing is
/// pending it only reads.
pub async fn migrate(db: &DatabaseConnection) -> Result<(), DbErr> {
    if count_pending(db).await? == 0 {
        return Ok(());
    }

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
        // Held by the transaction: a pooler in transaction mode would strand a session's lock.
        transaction.execute_unprepared(&format!("SELECT pg_advisory_xact_lock({ADVISORY_LOCK})")).await?;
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
    transaction.commit().await
}

pub async fn count_pending(db: &DatabaseConnection) -> Result<usize, DbErr> {
    Ok(pending(&SchemaManager::new(db)).await?.len())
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
