//! Personal tokens, and the MCP sessions that credentials open.

use sea_orm_migration::{prelude::*, schema::*};

use crate::ddl::{belongs_to, index};

pub struct Migration;

impl MigrationName for Migration {
    fn name(&self) -> &str {
        "m0002_credentials"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, schema: &SchemaManager) -> Result<(), DbErr> {
        let personal_tokens = Table::create()
            .table("personal_tokens")
            .col(text("id").primary_key())
            .col(blob_uniq("hash"))
            .col(blob("key_id"))
            .col(text("person_id"))
            .col(text("workspace_id"))
            .col(text("name"))
            .col(text("scopes"))
            .col(text("resource"))
            .col(big_integer("created_at"))
            .col(big_integer_null("expires_at"))
            .col(big_integer_null("last_used_at"))
            .col(big_integer_null("revoked_at"))
            .foreign_key(&mut belongs_to("people", "person_id"))
            .foreign_key(&mut belongs_to("workspaces", "workspace_id"))
            .take();
        schema.create_table(personal_tokens).await?;
        schema.create_index(index("personal_tokens", &["person_id"])).await?;

        let sessions = Table::create()
            .table("sessions")
            .col(text("id").primary_key())
            .col(text("credential_id"))
            .col(text("subject"))
            .col(text("workspace_id"))
            .col(text("protocol_version"))
            .col(blob("client_capabilities"))
            .col(text("client_name"))
            .col(big_integer("created_at"))
            .col(big_integer("last_used_at"))
            .take();
        schema.create_table(sessions).await?;
        schema.create_index(index("sessions", &["credential_id"])).await?;
        schema.create_index(index("sessions", &["last_used_at"])).await
    }
}
