//! How far each person has come in each guide.

use sea_orm_migration::{prelude::*, schema::*};

use crate::ddl::belongs_to;

pub struct Migration;

impl MigrationName for Migration {
    fn name(&self) -> &str {
        "m0051_progress"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, schema: &SchemaManager) -> Result<(), DbErr> {
        let progress = Table::create()
            .table("guide_progress")
            .col(text("person_id"))
            .col(text("guide"))
            .col(big_integer("steps_done"))
            .primary_key(Index::create().col("person_id").col("guide"))
            .foreign_key(&mut belongs_to("people", "person_id"))
            .take();
        schema.create_table(progress).await
    }
}
