//! The pages of results that were cut.

use sea_orm_migration::{prelude::*, schema::*};

use crate::ddl::{belongs_to, index};

pub struct Migration;

impl MigrationName for Migration {
    fn name(&self) -> &str {
        "m0030_results"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, schema: &SchemaManager) -> Result<(), DbErr> {
        let results = Table::create()
            .table("stored_results")
            .col(uuid("id").primary_key())
            .col(text("subject"))
            .col(text("tool"))
            .col(blob("selection"))
            .col(big_integer("pages"))
            .col(big_integer("bytes"))
            .col(big_integer("expires_at"))
            .take();
        schema.create_table(results).await?;
        schema.create_index(index("stored_results", &["subject"])).await?;
        schema.create_index(index("stored_results", &["expires_at"])).await?;

        let pages = Table::create()
            .table("stored_pages")
            .col(uuid("result_id"))
            .col(big_integer("number"))
            .col(blob("sealed"))
            .primary_key(Index::create().col("result_id").col("number"))
            .foreign_key(&mut belongs_to("stored_results", "result_id"))
            .take();
        schema.create_table(pages).await
    }
}
