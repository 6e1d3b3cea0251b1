//! How far each webhook has come in the audit trail.

use sea_orm_migration::{prelude::*, schema::*};

pub struct Migration;

impl MigrationName for Migration {
    fn name(&self) -> &str {
        "m0130_audit_cursors"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, schema: &SchemaManager) -> Result<(), DbErr> {
        let cursors = Table::create()
            .table("audit_cursors")
            .col(text("name").primary_key())
            .col(big_integer("position"))
            .col(big_integer("held_until"))
            .col(big_integer_null("retry_end"))
            .col(integer("failures"))
            .col(big_integer_null("failing_since"))
            .col(text("error"))
            .col(big_integer_null("delivered_at"))
            .take();
        schema.create_table(cursors).await
    }
}
