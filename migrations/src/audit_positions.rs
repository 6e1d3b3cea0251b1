//! Lets PostgreSQL commit audit rows side by side, while replicas of 0.1.0 still work on the same table.

use sea_orm_migration::{
    prelude::*,
    schema::*,
    sea_orm::{DbBackend, Statement},
};

/// A writer that draws its own position takes no lock. One that leaves it to the default, as 0.1.0 does, takes turns.
const POSITIONS: &str = "
    DROP TRIGGER take_turn ON audit_records;
    DROP FUNCTION audit_take_turn();
    CREATE SEQUENCE audit_positions;
    SELECT setval('audit_positions', nextval(pg_get_serial_sequence('audit_records', 'position')));
    CREATE FUNCTION audit_position_in_turn() RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN
      PERFORM pg_advisory_xact_lock('audit_records'::regclass::integer, 0);
      RETURN nextval('audit_positions');
    END $$;
    ALTER TABLE audit_records ALTER position DROP IDENTITY;
    ALTER TABLE audit_records ALTER position SET DEFAULT audit_position_in_turn();
    ALTER SEQUENCE audit_positions OWNED BY audit_records.position";

/// 0.1.0 would count past a row that is not yet committed. It does not set `settled`, and is told that another
/// replica has done the counting, for as long as one renews `guarded_until`.
const GUARD: &str = "
    ALTER TABLE audit_tallied ADD guarded_until timestamptz;
    CREATE FUNCTION audit_skip_update() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
    CREATE TRIGGER only_settled BEFORE UPDATE OF position ON audit_tallied FOR EACH ROW
      WHEN (NEW.position <> NEW.settled AND OLD.guarded_until > now()) EXECUTE FUNCTION audit_skip_update()";

/// By default a fifth of the table may be dead before its space is used again: six days of a month's trail.
const VACUUM: &str = "ALTER TABLE audit_records SET (autovacuum_vacuum_scale_factor = 0.01)";

/// A distributed table can have no unique key without its distribution column.
const ONE_KEY: &str = "
    ALTER TABLE audit_records DROP CONSTRAINT audit_records_pkey, DROP CONSTRAINT audit_records_id_key,
      ADD PRIMARY KEY (id);
    CREATE INDEX audit_records_by_position ON audit_records (position)";
/// Calls wait while the indexes are built, so a long trail keeps its keys. Nothing depends on which it has.
const IS_SHORT: &str = "SELECT coalesce(max(position) - min(position), 0) < 500000 FROM audit_records";

pub struct Migration;

impl MigrationName for Migration {
    fn name(&self) -> &str {
        "m0071_audit_positions"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, schema: &SchemaManager) -> Result<(), DbErr> {
        let db = schema.get_connection();
        let settled = big_integer("settled").default(0).take();
        schema.alter_table(Table::alter().table("audit_tallied").add_column(settled).take()).await?;
        if schema.get_database_backend() != DbBackend::Postgres {
            return Ok(());
        }
        for statements in [GUARD, POSITIONS, VACUUM] {
            db.execute_unprepared(statements).await?;
        }
        let is_short = db.query_one_raw(Statement::from_string(DbBackend::Postgres, IS_SHORT)).await?;
        if is_short.map_or(Ok(true), |row| row.try_get_by_index(0))? {
            db.execute_unprepared(ONE_KEY).await?;
        }
        Ok(())
    }
}
