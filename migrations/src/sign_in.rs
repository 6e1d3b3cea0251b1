//! Browsers, one-time links, and what identity providers have said about people.

use sea_orm_migration::{prelude::*, schema::*};

use crate::ddl::{belongs_to, index};

pub struct Migration;

impl MigrationName for Migration {
    fn name(&self) -> &str {
        "m0020_sign_in"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, schema: &SchemaManager) -> Result<(), DbErr> {
        // SQLite adds one column at a time.
        for column in [text_null("profile"), big_integer_null("vouched_until")] {
            schema.alter_table(Table::alter().table("people").add_column(column).take()).await?;
        }
        schema.create_index(index("people", &["vouched_until"])).await?;

        for table in ["browser_sessions", "sign_in_links"] {
            let secrets = Table::create()
                .table(table)
                .col(blob("hash").primary_key())
                .col(text("person_id"))
                .col(big_integer("expires_at"))
                .foreign_key(&mut belongs_to("people", "person_id"))
                .take();
            schema.create_table(secrets).await?;
            schema.create_index(index(table, &["person_id"])).await?;
        }

        let attempts = Table::create()
            .table("sign_in_attempts")
            .col(blob("key").primary_key())
            .col(big_integer("count"))
            .col(big_integer("expires_at"))
            .take();
        schema.create_table(attempts).await?;

        let requests = Table::create()
            .table("provider_requests")
            .col(blob("hash").primary_key())
            .col(text("provider"))
            .col(text("callback"))
            .col(text("next"))
            .col(big_integer("expires_at"))
            .take();
        schema.create_table(requests).await?;

        let logins = Table::create()
            .table("provider_logins")
            .col(text("person_id").primary_key())
            .col(text("provider"))
            .col(blob_null("sealed_tokens"))
            .col(big_integer_null("recheck_at"))
            .foreign_key(&mut belongs_to("people", "person_id"))
            .take();
        schema.create_table(logins).await?;
        schema.create_index(index("provider_logins", &["recheck_at"])).await
    }
}
