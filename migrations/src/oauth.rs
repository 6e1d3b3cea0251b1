//! OAuth clients, what they have been granted, and the keys that sign their tokens.

use sea_orm_migration::{prelude::*, schema::*};

use crate::ddl::{belongs_to, index};

pub struct Migration;

impl MigrationName for Migration {
    fn name(&self) -> &str {
        "m0010_oauth"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, schema: &SchemaManager) -> Result<(), DbErr> {
        let clients = Table::create()
            .table("oauth_clients")
            .col(text("id").primary_key())
            .col(text("kind"))
            .col(text("name"))
            .col(text("redirect_uris"))
            .col(boolean("public"))
            .col(blob_null("secret_hash"))
            .col(text_null("jwks"))
            .col(text_null("jwks_uri"))
            .col(text_null("scope_ceiling"))
            .col(boolean("pre_approved"))
            .col(text_null("workspace_id"))
            .col(text_null("role"))
            .col(big_integer("created_at"))
            .col(big_integer_null("first_used_at"))
            .col(big_integer("document_due_at"))
            .col(big_integer("jwks_fetched_at"))
            .col(boolean("withdrawn"))
            .foreign_key(&mut belongs_to("workspaces", "workspace_id"))
            .take();
        schema.create_table(clients).await?;
        schema.create_index(index("oauth_clients", &["first_used_at", "created_at"])).await?;

        let assertions = Table::create()
            .table("oauth_assertions")
            .col(blob("hash").primary_key())
            .col(big_integer("expires_at"))
            .take();
        schema.create_table(assertions).await?;

        let codes = Table::create()
            .table("oauth_codes")
            .col(blob("hash").primary_key())
            .col(text("client_id"))
            .col(text("person_id"))
            .col(text("workspace_id"))
            .col(text("scopes"))
            .col(text("resource"))
            .col(text("redirect_uri"))
            .col(text("challenge"))
            .col(text("grant_id"))
            .col(big_integer("expires_at"))
            .col(big_integer_null("redeemed_at"))
            .foreign_key(&mut belongs_to("oauth_clients", "client_id"))
            .foreign_key(&mut belongs_to("people", "person_id"))
            .take();
        schema.create_table(codes).await?;
        schema.create_index(index("oauth_codes", &["client_id"])).await?;

        let grants = Table::create()
            .table("oauth_grants")
            .col(text("id").primary_key())
            .col(text("connection_id"))
            .col(text("client_id"))
            .col(text_null("person_id"))
            .col(text("workspace_id"))
            .col(text("scopes"))
            .col(text("resource"))
            .col(text("destination"))
            .col(big_integer("created_at"))
            .col(big_integer_null("last_used_at"))
            .col(big_integer("expires_at"))
            .col(blob_null("family_hash").unique_key())
            .col(big_integer("generation"))
            .col(blob_null("refresh_hash"))
            .col(blob_null("seal"))
            .col(big_integer("rotated_at"))
            .col(blob("rotations"))
            .foreign_key(&mut belongs_to("oauth_clients", "client_id"))
            .foreign_key(&mut belongs_to("people", "person_id"))
            .foreign_key(&mut belongs_to("workspaces", "workspace_id"))
            .take();
        schema.create_table(grants).await?;
        for column in ["connection_id", "client_id", "person_id"] {
            schema.create_index(index("oauth_grants", &[column])).await?;
        }

        let signing_keys = Table::create()
            .table("signing_keys")
            .col(text("id").primary_key())
            .col(blob("sealed"))
            .col(big_integer("created_at"))
            .col(big_integer_null("retires_at"))
            .take();
        schema.create_table(signing_keys).await
    }
}
