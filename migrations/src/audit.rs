//! The audit service's table. It has no foreign keys: a record outlives whatever it names.

use sea_orm_migration::{prelude::*, schema::*};

use crate::ddl::index;

pub struct Migration;

impl MigrationName for Migration {
    fn name(&self) -> &str {
        "m0004_audit"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, schema: &SchemaManager) -> Result<(), DbErr> {
        let mut table = Table::create();
        table
            .table("audit_records")
            .col(uuid("id").primary_key())
            .col(big_integer("time"))
            .col(text("event"))
            .col(text("workspace_id"))
            .col(text("resource"))
            .col(text("subject"))
            .col(text("email"))
            .col(text("client_id"))
            .col(text("credential_id"))
            .col(text("tool"))
            .col(text("outcome"))
            .col(big_integer("duration_micros"))
            .col(integer("upstream_status"))
            .col(text("trace_id"))
            .col(text("detail"));
        schema.create_table(table).await?;
        schema.create_index(index("audit_records", &["time", "id"])).await
    }
}
