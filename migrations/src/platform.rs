//! Invitations made with a token, what `doorward apply` has added, and what ACME needs to remember.

use sea_orm_migration::{prelude::*, schema::*};

use crate::ddl::{belongs_to, index};

pub struct Migration;

impl MigrationName for Migration {
    fn name(&self) -> &str {
        "m0131_platform"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, schema: &SchemaManager) -> Result<(), DbErr> {
        for table in ["people", "sign_in_links"] {
            let column = boolean("invited_by_token").default(false).take();
            schema.alter_table(Table::alter().table(table).add_column(column).take()).await?;
        }
        // A row goes with what it names, so that something of the same name, added by hand later, is never pruned.
        let applied = Table::create()
            .table("applied")
            .col(text("id").primary_key())
            .col(text_null("person_id"))
            .col(text_null("workspace_id"))
            .col(text_null("client_id"))
            .foreign_key(&mut belongs_to("people", "person_id"))
            .foreign_key(&mut belongs_to("workspaces", "workspace_id"))
            .foreign_key(&mut belongs_to("oauth_clients", "client_id"))
            .foreign_key(
                ForeignKey::create()
                    .name("applied_membership")
                    .from("applied", ("person_id", "workspace_id"))
                    .to("memberships", ("person_id", "workspace_id"))
                    .on_delete(ForeignKeyAction::Cascade),
            )
            .take();
        schema.create_table(applied).await?;
        schema.create_index(index("applied", &["person_id"])).await?;
        schema.create_index(index("applied", &["client_id"])).await?;
        let acme =
            Table::create().table("acme_state").col(text("name").primary_key()).col(blob("sealed")).take();
        schema.create_table(acme).await
    }
}
