//! Calls that wait for a person's approval.

use sea_orm_migration::{prelude::*, schema::*};

use crate::ddl::index;

pub struct Migration;

impl MigrationName for Migration {
    fn name(&self) -> &str {
        "m0050_approvals"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, schema: &SchemaManager) -> Result<(), DbErr> {
        let approvals = Table::create()
            .table("approvals")
            .col(uuid("id").primary_key())
            .col(text_null("fingerprint").unique_key())
            .col(integer("state"))
            .col(text("subject"))
            .col(text("email"))
            .col(text("workspace_id"))
            .col(text("resource"))
            .col(text("client_id"))
            .col(text("credential_id"))
            .col(text("tool"))
            .col(text("title"))
            .col(blob("sealed"))
            .col(text("decided_by"))
            .col(big_integer("created_at"))
            .col(big_integer("expires_at"))
            .take();
        schema.create_table(approvals).await?;
        schema.create_index(index("approvals", &["subject", "expires_at"])).await?;
        schema.create_index(index("approvals", &["workspace_id"])).await
    }
}
