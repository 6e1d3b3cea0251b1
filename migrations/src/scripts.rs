//! The journals of scripts that wait for a person, and the script that an audit row belongs to.

use sea_orm_migration::{prelude::*, schema::*};

use crate::ddl::index;

pub struct Migration;

impl MigrationName for Migration {
    fn name(&self) -> &str {
        "m0121_scripts"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, schema: &SchemaManager) -> Result<(), DbErr> {
        let journals = Table::create()
            .table("script_journals")
            .col(uuid("id").primary_key())
            .col(text("subject"))
            .col(text_null("fingerprint"))
            .col(big_integer("turn"))
            .col(blob("sealed"))
            .col(big_integer("expires_at"))
            .take();
        schema.create_table(journals).await?;
        schema.create_index(index("script_journals", &["subject"])).await?;
        schema.create_index(index("script_journals", &["expires_at"])).await?;
        schema
            .alter_table(Table::alter().table("audit_records").add_column(uuid_null("parent_id")).take())
            .await
    }
}
