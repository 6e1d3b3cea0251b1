//! A bucket as it is stored, and the one statement that spends from it.

use doorward_support::db;
use sea_orm::entity::prelude::*;
use tonic::Status;

const MAX_NAME_BYTES: usize = 528;

/// A hundred years, which leaves sums of times far from overflowing.
pub const MAX_MICROS: i64 = 100 * 365 * 24 * 3_600 * 1_000_000;

const SPEND: &str = "INSERT INTO limit_buckets (name, full_at)
    SELECT value ->> 0, CAST(value ->> 1 AS BIGINT) FROM {rows} WHERE true
    ON CONFLICT (name) DO UPDATE
    SET full_at = excluded.full_at + CASE WHEN limit_buckets.full_at > $2 THEN limit_buckets.full_at - $2 ELSE 0 END
    WHERE limit_buckets.full_at <= $3
    RETURNING name, full_at";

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

pub fn check_name(name: &str) -> Result<(), Status> {
    if name.len() > MAX_NAME_BYTES || name.contains('\0') {
        return Err(Status::invalid_argument("a bucket's name and key must fit 512 bytes, and hold no NUL"));
    }
    Ok(())
}

/// Adds each cost to its bucket's backlog as of the time `at`, and returns the buckets that it changed. With a
/// `ceiling`, a bucket whose `full_at` is later than that stays as it is.
///
/// `costs` must be in the order of their names, so that replicas take rows in one order and cannot deadlock.
pub async fn spend(
    db: &DatabaseConnection,
    at: i64,
    costs: impl IntoIterator<Item = (String, i64)>,
    ceiling: Option<i64>,
) -> Result<Vec<Model>, DbErr> {
    let rows = Vec::from_iter(costs.into_iter().map(|(name, cost)| (name, at + cost)));
    let spend = db::with_rows(db, SPEND, &rows, [at.into(), ceiling.unwrap_or(i64::MAX).into()])?;
    Entity::find().from_raw_sql(spend).all(db).await
}
