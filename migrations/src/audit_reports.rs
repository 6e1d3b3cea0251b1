//! What keeps the audit log's filters and the overview quick, however long the trail is.

use sea_orm_migration::{prelude::*, schema::*, sea_orm::DbBackend};

use crate::ddl::index;

pub struct Migration;

impl MigrationName for Migration {
    fn name(&self) -> &str {
        "m0060_audit_reports"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, schema: &SchemaManager) -> Result<(), DbErr> {
        if schema.get_database_backend() == DbBackend::Postgres {
            // These are only tested for equality, and comparing bytes costs less than a language's rules do.
            for column in ["workspace_id", "subject", "tool", "client_id", "event", "outcome"] {
                let by_bytes = format!(r#"ALTER TABLE audit_records ALTER {column} TYPE text COLLATE "C""#);
                schema.get_connection().execute_unprepared(&by_bytes).await?;
            }
        }
        // Every call pays for these. Each grows at its end, and the last three leave out the commonest value.
        for column in ["workspace_id", "subject", "tool"] {
            schema.create_index(index("audit_records", &[column, "time"])).await?;
        }
        for (column, usual) in [("client_id", ""), ("event", "tool.call"), ("outcome", "ok")] {
            let mut unusual = index("audit_records", &[column, "time"]);
            unusual.and_where(Expr::col(column).ne(usual));
            schema.create_index(unusual).await?;
        }

        let mut tallies = Table::create();
        tallies.table("audit_tallies").col(text("dimension")).col(text("scope"));
        tallies.col(big_integer("start")).col(text("name"));
        for column in ["calls", "errors", "refusals", "timed", "duration_micros"] {
            tallies.col(big_integer(column));
        }
        tallies.primary_key(Index::create().col("dimension").col("scope").col("start").col("name"));
        schema.create_table(tallies).await?;

        let mut open = Table::create();
        open.table("audit_open_calls").col(uuid("id").primary_key()).col(big_integer("time"));
        schema.create_table(open).await?;

        schema
            .create_table(Table::create().table("audit_tallied").col(big_integer("position")).take())
            .await?;
        schema.get_connection().execute_unprepared("INSERT INTO audit_tallied VALUES (0)").await.map(drop)
    }
}
