//! The credentials with which APIs are called.

use sea_orm_migration::{prelude::*, schema::*};

use crate::ddl::{belongs_to, index};

pub struct Migration;

impl MigrationName for Migration {
    fn name(&self) -> &str {
        "m0040_upstream"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, schema: &SchemaManager) -> Result<(), DbErr> {
        let accounts = Table::create()
            .table("linked_accounts")
            .col(text("id").primary_key())
            .col(text("person_id"))
            .col(text("workspace_id"))
            .col(text("source"))
            .col(blob("sealed_terms"))
            .col(blob_null("sealed_tokens"))
            .col(big_integer_null("linked_at"))
            .col(blob_null("attempt"))
            .col(big_integer_null("attempt_expires_at"))
            .foreign_key(&mut belongs_to("people", "person_id"))
            .foreign_key(&mut belongs_to("workspaces", "workspace_id"))
            .take();
        schema.create_table(accounts).await?;
        let mut one_each = index("linked_accounts", &["person_id", "workspace_id", "source"]);
        one_each.unique();
        schema.create_index(one_each).await?;

        let tokens = Table::create()
            .table("upstream_tokens")
            .col(text("id").primary_key())
            .col(blob("sealed"))
            .col(big_integer("expires_at"))
            .take();
        schema.create_table(tokens).await
    }
}
