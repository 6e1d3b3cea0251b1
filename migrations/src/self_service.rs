//! Invitations by a workspace's admin, the list of a person's browsers, disabled clients and rejected keys.

use sea_orm_migration::{prelude::*, schema::*};

pub struct Migration;

impl MigrationName for Migration {
    fn name(&self) -> &str {
        "m0090_self_service"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, schema: &SchemaManager) -> Result<(), DbErr> {
        for (table, column) in [
            ("people", text_null("invited_by")),
            ("sign_in_links", text_null("invited_by")),
            ("browser_sessions", text_null("user_agent")),
            ("browser_sessions", text_null("address")),
            ("browser_sessions", big_integer_null("last_used_at")),
            ("oauth_clients", boolean("disabled").default(false).take()),
            ("linked_accounts", big_integer_null("rejected_at")),
        ] {
            schema.alter_table(Table::alter().table(table).add_column(column).take()).await?;
        }
        Ok(())
    }
}
