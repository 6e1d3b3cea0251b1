//! A bucket as it is stored, and the one statement that charges it.

use std::sync::LazyLock;

use doorward_proto::limits::v1::BucketRate;
use doorward_support::db::{self, Database};
use sea_orm::{DbBackend, entity::prelude::*};
use tonic::Status;

const MAX_NAME_BYTES: usize = 528;

/// A hundred years, which leaves sums of times far from overflowing.
const MAX_MICROS: u64 = 100 * 365 * 24 * 3_600 * 1_000_000;

/// A charge may wait this long for the database. If the one before it is dated any later, a clock has been set back.
const MAX_DELAY_MICROS: i64 = 5_000_000;

static POSTGRES: LazyLock<String> = LazyLock::new(|| upsert("least", "greatest"));
static SQLITE: LazyLock<String> = LazyLock::new(|| upsert("min", "max"));

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "limit_buckets")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub name: String,
    pub full_at: i64,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}

pub struct Charge {
    pub name: String,
    /// In microseconds of backlog. A negative one gives back.
    pub cost: i64,
    pub rate: Option<BucketRate>,
}

pub fn check_name(name: &str) -> Result<(), Status> {
    if name.len() > MAX_NAME_BYTES || name.contains('\0') {
        return Err(Status::invalid_argument("a bucket's name and key must fit 512 bytes, and hold no NUL"));
    }
    Ok(())
}

pub fn bounded(micros: u64) -> i64 {
    micros.min(MAX_MICROS).cast_signed()
}

/// Adds each cost to its bucket's backlog as of the time `at`, and returns the buckets that it changed. A bucket whose
/// backlog is above `max_backlog` stays as it is.
///
/// `charges` must be in the order of their names, so that replicas take rows in one order and cannot deadlock.
pub async fn charge(
    db: &Database,
    at: i64,
    charges: impl IntoIterator<Item = Charge>,
    max_backlog: Option<i64>,
) -> Result<Vec<Model>, DbErr> {
    let cells = |Charge { name, cost, rate }| {
        let interval =
            rate.map(|rate: BucketRate| i64::try_from(rate.interval_nanos.max(1)).unwrap_or(i64::MAX));
        (name, at + cost, interval, rate.map(|rate| bounded(rate.capacity_micros)))
    };
    let rows = Vec::from_iter(charges.into_iter().map(cells));
    let sql = if db.get_database_backend() == DbBackend::Postgres { &POSTGRES } else { &SQLITE };
    let statement = db::with_rows(db, sql, &rows, [at.into(), max_backlog.unwrap_or(i64::MAX).into()])?;
    Entity::find().from_raw_sql(statement).all(db).await
}

fn upsert(least: &str, greatest: &str) -> String {
    let counted_from =
        format!("CASE WHEN b.charged_at > $2 + {MAX_DELAY_MICROS} THEN b.charged_at ELSE $2 END");
    let stored = format!("{greatest}(b.full_at - {counted_from}, 0)");
    // Under a new rate the same number of requests stay spent, up to the new burst.
    let scale = "coalesce(CAST(excluded.interval_nanos AS DOUBLE PRECISION) / b.interval_nanos, 1)";
    let backlog = format!(
        "CASE WHEN excluded.interval_nanos IS NULL
           OR (b.interval_nanos = excluded.interval_nanos AND b.capacity_micros = excluded.capacity_micros)
         THEN {stored} ELSE CAST({least}({stored} * {scale}, excluded.capacity_micros) AS BIGINT) END"
    );
    format!(
        "INSERT INTO limit_buckets AS b (name, full_at, interval_nanos, capacity_micros, charged_at)
         SELECT value ->> 0, CAST(value ->> 1 AS BIGINT), CAST(value ->> 2 AS BIGINT), CAST(value ->> 3 AS BIGINT), $2
         FROM {{rows}} WHERE true
         ON CONFLICT (name) DO UPDATE SET full_at = excluded.full_at + {backlog}, charged_at = $2,
           interval_nanos = coalesce(excluded.interval_nanos, b.interval_nanos),
           capacity_micros = coalesce(excluded.capacity_micros, b.capacity_micros)
         WHERE {backlog} <= $3
         RETURNING name, full_at"
    )
}
