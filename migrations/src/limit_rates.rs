//! What a bucket was last charged under, so that a changed limit or a corrected clock leaves no debt; and the counts
//! of requests that were refused.

use sea_orm_migration::{prelude::*, schema::*};

pub struct Migration;

impl MigrationName for Migration {
    fn name(&self) -> &str {
        "m0070_limit_rates"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, schema: &SchemaManager) -> Result<(), DbErr> {
        for column in ["charged_at", "interval_nanos", "capacity_micros"] {
            schema
                .alter_table(
                    Table::alter().table("limit_buckets").add_column(big_integer_null(column)).take(),
                )
                .await?;
        }
        let refusals = Table::create()
            .table("limit_refusals")
            .col(text("record_id"))
            .col(text("reporter"))
            .col(big_integer("time"))
            .col(big_integer("count"))
            .primary_key(Index::create().col("record_id").col("reporter"))
            .take();
        schema.create_table(refusals).await
    }
}
