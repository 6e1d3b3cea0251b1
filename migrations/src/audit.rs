//! The audit service's table. It has no foreign keys: a record outlives whatever it names.

use sea_orm_migration::{prelude::*, schema::*, sea_orm::DbBackend};

use crate::ddl::index;

/// SQLite has one writer at a time. PostgreSQL's would draw numbers in one order and commit in another.
const TAKE_TURNS: [&str; 2] = [
    "CREATE FUNCTION audit_take_turn() RETURNS trigger LANGUAGE plpgsql AS
     'BEGIN PERFORM pg_advisory_xact_lock(TG_RELID::integer, 0); RETURN NULL; END'",
    "CREATE TRIGGER take_turn BEFORE INSERT ON audit_records FOR EACH STATEMENT EXECUTE FUNCTION audit_take_turn()",
];

pub struct Migration;

impl MigrationName for Migration {
    fn name(&self) -> &str {
        "m0004_audit"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, schema: &SchemaManager) -> Result<(), DbErr> {
        let mut table = Table::create();
        table
            .table("audit_records")
            // Rows are numbered in the order of their commits, so a reader that remembers one number misses none.
            .col(ColumnDef::new("position").big_integer().not_null().auto_increment().primary_key())
            .col(uuid("id").unique_key())
            .col(big_integer("time"))
            .col(text("event"))
            .col(text("workspace_id"))
            .col(text("resource"))
            .col(text("subject"))
            .col(text("email"))
            .col(text("client_id"))
            .col(text("credential_id"))
            .col(text("tool"))
            .col(text("outcome"))
            .col(big_integer("duration_micros"))
            .col(integer("upstream_status"))
            .col(text("trace_id"))
            .col(text("detail"));
        schema.create_table(table).await?;
        if schema.get_database_backend() == DbBackend::Postgres {
            for statement in TAKE_TURNS {
                schema.get_connection().execute_unprepared(statement).await?;
            }
        }
        // The condition always holds. It keeps this index from every statement that does not repeat it, because a
        // planner that prefers it to a filter's own index may read the whole trail.
        let mut by_time = index("audit_records", &["time", "id"]);
        by_time.and_where(Expr::cust("duration_micros >= 0"));
        schema.create_index(by_time).await
    }
}
