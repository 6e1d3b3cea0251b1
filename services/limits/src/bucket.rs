//! A bucket as it is stored, and the one statement that spends from it.

use sea_orm::{
    entity::prelude::*,
    sea_query::{ExprTrait, OnConflict, Query},
};
use tonic::Status;

const MAX_NAME_BYTES: usize = 528;

/// A hundred years, which leaves sums of times far from overflowing.
pub const MAX_MICROS: i64 = 100 * 365 * 24 * 3_600 * 1_000_000;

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
    let stored = || Expr::col((Entity, Column::FullAt));
    let backlog = Expr::case(stored().gt(at), stored().sub(at)).finally(0_i64);
    let mut on_top = OnConflict::column(Column::Name);
    on_top
        .value(Column::FullAt, Expr::col(("excluded", Column::FullAt)).add(backlog))
        .action_and_where_option(ceiling.map(|ceiling| stored().lte(ceiling)));

    let mut insert = Query::insert();
    insert.into_table(Entity).columns([Column::Name, Column::FullAt]).on_conflict(on_top).returning_all();
    insert.values_from_panic(costs.into_iter().map(|(name, cost)| [name.into(), (at + cost).into()]));
    Entity::find().from_raw_sql(db.get_database_backend().build(&insert)).all(db).await
}
