//! People, workspaces, and who has which role where.

use sea_orm_migration::{prelude::*, schema::*};

use crate::ddl::{belongs_to, index};

pub struct Migration;

impl MigrationName for Migration {
    fn name(&self) -> &str {
        "m0001_directory"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, schema: &SchemaManager) -> Result<(), DbErr> {
        let workspaces = Table::create()
            .table("workspaces")
            .col(text("id").primary_key())
            .col(text("name"))
            .col(text_uniq("folded_name"))
            .col(boolean("disabled"))
            .col(big_integer("created_at"))
            .take();
        schema.create_table(workspaces).await?;

        let people = Table::create()
            .table("people")
            .col(text("id").primary_key())
            .col(text("issuer"))
            .col(text("subject"))
            .col(text("email"))
            .col(text("folded_email"))
            .col(text_null("password_hash"))
            .col(boolean("operator"))
            .col(boolean("disabled"))
            .col(big_integer("created_at"))
            .take();
        schema.create_table(people).await?;
        schema.create_index(index("people", &["issuer", "subject"]).unique().take()).await?;
        schema.create_index(index("people", &["folded_email"])).await?;

        let memberships = Table::create()
            .table("memberships")
            .col(text("person_id"))
            .col(text("workspace_id"))
            .col(text("role"))
            .primary_key(Index::create().col("person_id").col("workspace_id"))
            .foreign_key(&mut belongs_to("people", "person_id"))
            .foreign_key(&mut belongs_to("workspaces", "workspace_id"))
            .take();
        schema.create_table(memberships).await?;
        schema.create_index(index("memberships", &["workspace_id"])).await
    }
}
