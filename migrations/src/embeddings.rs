//! The vectors of tools' definitions, so that each is embedded once.

use sea_orm_migration::{prelude::*, schema::*};

pub struct Migration;

impl MigrationName for Migration {
    fn name(&self) -> &str {
        "m0122_embeddings"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, schema: &SchemaManager) -> Result<(), DbErr> {
        let embeddings = Table::create()
            .table("embeddings")
            .col(text("digest").primary_key())
            .col(blob("vector"))
            .col(big_integer("used_at"))
            .take();
        schema.create_table(embeddings).await
    }
}
