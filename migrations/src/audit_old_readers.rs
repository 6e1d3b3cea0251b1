//! When a replica last saw 0.1.0 reading the trail, so that other replicas and commands know it too.

use sea_orm_migration::{prelude::*, sea_orm::DbBackend};

pub struct Migration;

impl MigrationName for Migration {
    fn name(&self) -> &str {
        "m0151_audit_old_readers"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, schema: &SchemaManager) -> Result<(), DbErr> {
        if schema.get_database_backend() != DbBackend::Postgres {
            return Ok(());
        }
        let add = "ALTER TABLE audit_tallied ADD old_reader_seen_at timestamptz NOT NULL DEFAULT '-infinity'";
        schema.get_connection().execute_unprepared(add).await.map(drop)
    }
}
