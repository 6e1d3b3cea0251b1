//! What replicas coordinate through: rate-limit buckets, and the leases of housekeeping jobs.

use sea_orm_migration::{prelude::*, schema::*};

pub struct Migration;

impl MigrationName for Migration {
    fn name(&self) -> &str {
        "m0005_limits"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, schema: &SchemaManager) -> Result<(), DbErr> {
        // `full_at` has no index: the table is small, and every charge would have to update it.
        let buckets = Table::create()
            .table("limit_buckets")
            .col(text("name").primary_key())
            .col(big_integer("full_at"))
            .take();
        schema.create_table(buckets).await?;

        let leases = Table::create()
            .table("leases")
            .col(text("job").primary_key())
            .col(uuid("holder"))
            .col(big_integer("held_until"))
            .col(big_integer("finished_at"))
            .take();
        schema.create_table(leases).await
    }
}
