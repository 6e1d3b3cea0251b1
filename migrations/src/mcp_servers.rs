//! What Doorward keeps as the client of MCP servers.

use sea_orm_migration::{prelude::*, schema::*};

use crate::ddl::index;

pub struct Migration;

impl MigrationName for Migration {
    fn name(&self) -> &str {
        "m0111_mcp_servers"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, schema: &SchemaManager) -> Result<(), DbErr> {
        for (table, time) in [("relay_mailbox", "expires_at"), ("upstream_registrations", "created_at")] {
            let mut create = Table::create();
            create.table(table).col(text("id").primary_key()).col(blob("sealed")).col(big_integer(time));
            schema.create_table(create).await?;
        }
        schema.create_index(index("relay_mailbox", &["expires_at"])).await?;
        for column in [blob_null("sealed_attempt"), text_null("wanted_scope")] {
            schema.alter_table(Table::alter().table("linked_accounts").add_column(column).take()).await?;
        }
        Ok(())
    }
}
