//! The numbered log of what has become stale, from which caches learn what to forget.

mod feed;

use doorward_support::db::{Database, Transaction};
pub use feed::Feed;
use sea_orm::{
    ColumnTrait, ConnectionTrait, DbErr, EntityTrait, QuerySelect, Select,
    sea_query::{Expr, Order, Query},
};

use crate::entity::{self, revocation, revocation_counter as counter};

/// What happened after one revision, up to another.
#[derive(Clone)]
struct Delta {
    /// Absent if `ids` may be incomplete.
    after: Option<i64>,
    revision: i64,
    ids: Vec<String>,
}

/// The revision with which to stamp an answer. Read it before whatever the answer is based on.
pub async fn current(db: &Database) -> Result<u64, DbErr> {
    read(db, counter::Entity::find()).await.map(i64::cast_unsigned)
}

/// Waits for other changes to commit, and returns the latest revision.
pub async fn lock(db: &Transaction) -> Result<i64, DbErr> {
    read(db, counter::Entity::find().lock_exclusive()).await
}

async fn read(db: &impl ConnectionTrait, query: Select<counter::Entity>) -> Result<i64, DbErr> {
    Ok(query.one(db).await?.ok_or_else(no_counter)?.revision)
}

fn no_counter() -> DbErr {
    DbErr::RecordNotFound("the revocation counter".to_owned())
}

/// The transaction must hold the [`lock`].
pub async fn append(db: &Transaction, revision: i64, ids: &[String]) -> Result<(), DbErr> {
    counter::Entity::update_many()
        .col_expr(counter::Column::Revision, Expr::value(revision))
        .exec(db)
        .await?;
    entity::insert(db, revocation::Model { revision, ids: ids.join(" ") }).await
}

/// One statement reads the counter and the log, so that they agree.
async fn since(db: &Database, after: Option<i64>) -> Result<Delta, DbErr> {
    db.require_writable()?;
    let query = Query::select()
        .column(counter::Column::Revision.as_column_ref())
        .column(revocation::Column::Ids)
        .from(counter::Entity)
        .left_join(revocation::Entity, revocation::Column::Revision.gt(after.unwrap_or(i64::MAX)))
        .order_by(revocation::Column::Revision.as_column_ref(), Order::Asc)
        .take();
    let rows = db.query_all(&query).await?;
    let revision: i64 = rows.first().ok_or_else(no_counter)?.try_get_by_index(0)?;
    let entries = rows.iter().filter_map(|row| row.try_get_by_index::<Option<String>>(1).transpose());
    let entries = entries.collect::<Result<Vec<_>, _>>()?;
    Ok(Delta {
        // Entries are missing if the log was trimmed, and the counter goes back if a backup was restored.
        after: after.filter(|after| usize::try_from(revision - after) == Ok(entries.len())),
        revision,
        ids: entries.iter().flat_map(|ids| ids.split(' ')).map(String::from).collect(),
    })
}
