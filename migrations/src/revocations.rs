//! How a change reaches others: the revocation log for caches, and the outbox for the audit trail.

use sea_orm_migration::{prelude::*, schema::*};

pub struct Migration;

impl MigrationName for Migration {
    fn name(&self) -> &str {
        "m0003_revocations"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, schema: &SchemaManager) -> Result<(), DbErr> {
        let counter = Table::create()
            .table("revocation_counter")
            .col(integer("id").primary_key())
            .col(big_integer("revision"))
            .take();
        schema.create_table(counter).await?;
        let only_row = "INSERT INTO revocation_counter (id, revision) VALUES (1, 0)";
        schema.get_connection().execute_unprepared(only_row).await?;

        let revocations = Table::create()
            .table("revocations")
            .col(big_integer("revision").primary_key())
            .col(text("ids"))
            .take();
        schema.create_table(revocations).await?;

        let outbox =
            Table::create().table("event_outbox").col(blob("id").primary_key()).col(blob("record")).take();
        schema.create_table(outbox).await
    }
}
