//! Approvals that need a second person, denials that hold across credentials, and how an approved call ended.

use sea_orm_migration::{prelude::*, schema::*};

pub struct Migration;

impl MigrationName for Migration {
    fn name(&self) -> &str {
        "m0091_approval_decisions"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, schema: &SchemaManager) -> Result<(), DbErr> {
        for column in [boolean_null("second_person"), text_null("call_digest"), blob_null("ending")] {
            schema.alter_table(Table::alter().table("approvals").add_column(column).take()).await?;
        }
        Ok(())
    }
}
