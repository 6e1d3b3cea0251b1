//! Reads the trail in the order of its positions, and never past one that may yet be committed.

use std::time::Duration;

use doorward_proto::audit::v1::{ListChangesResponse, Record};
use doorward_support::db::Database;
use sea_orm::{ColumnTrait, ConnectionTrait, DbBackend, DbErr, EntityTrait, QueryFilter, Statement};
use tokio::time::{Instant, sleep};

use crate::{
    filter::Filter,
    record::{Column, Entity},
};

const BATCH: i64 = 1_000;
const MAX_WAIT: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

const BOUNDS: &str = "SELECT (SELECT min(position) FROM audit_records WHERE position > $1),
    (SELECT max(position) FROM audit_records)";

/// A writer has this lock from before it draws a position until its rows are visible. It blocks no other writer.
const WRITERS: &str = "SELECT virtualtransaction FROM pg_locks
    WHERE relation = 'audit_records'::regclass AND mode = 'RowExclusiveLock' AND granted
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";

/// What follows a position.
pub enum Next {
    Nothing,
    /// An append that began earlier has not ended.
    Unsettled,
    /// Every record up to `end` that will ever be committed has been.
    Batch {
        end: i64,
        has_more: bool,
    },
}

pub async fn after(db: &Database, filter: Filter, after: Option<i64>) -> Result<ListChangesResponse, DbErr> {
    let none = |position| Ok(ListChangesResponse { position, ..Default::default() });
    let Some(after) = after else {
        return match next(db, 0, i64::MAX).await? {
            Next::Nothing => none(0),
            Next::Unsettled => Err(DbErr::Custom("an append to the audit trail is taking long".to_owned())),
            Next::Batch { end, .. } => none(end),
        };
    };
    let Next::Batch { end, .. } = next(db, after, BATCH).await? else { return none(after) };
    let batch = Entity::find().filter(Column::Position.gt(after)).filter(Column::Position.lte(end));
    let mut rows = batch.filter(filter.besides(None)).filter(filter.period).all(db).await?;
    rows.sort_unstable_by_key(|row| row.position);
    let (positions, records) = rows.into_iter().map(|row| (row.position, Record::from(row))).unzip();
    Ok(ListChangesResponse { records, positions, position: end })
}

/// A batch takes in at least one record past `after`, and at most `length`.
pub async fn next(db: &Database, after: i64, length: i64) -> Result<Next, DbErr> {
    let bounds = Statement::from_sql_and_values(db.get_database_backend(), BOUNDS, [after.into()]);
    let Some(bounds) = db.query_one_raw(bounds).await? else { return Ok(Next::Nothing) };
    let bound = |index: usize| bounds.try_get_by_index::<Option<i64>>(index);
    let (Some(first), Some(newest)) = (bound(0)?, bound(1)?) else { return Ok(Next::Nothing) };
    if !wait_for_writers(db).await? {
        return Ok(Next::Unsettled);
    }
    let end = newest.min(first.saturating_add(length - 1));
    Ok(Next::Batch { end, has_more: end < newest })
}

/// Whether all appends that are under way now have ended in time. Whoever draws a position later draws a higher one.
async fn wait_for_writers(db: &Database) -> Result<bool, DbErr> {
    // SQLite has one writer at a time.
    if db.get_database_backend() != DbBackend::Postgres {
        return Ok(true);
    }
    let (mut earlier, deadline) = (writers(db).await?, Instant::now() + MAX_WAIT);
    while !earlier.is_empty() && Instant::now() < deadline {
        sleep(POLL_INTERVAL).await;
        let current = writers(db).await?;
        earlier.retain(|writer| current.contains(writer));
    }
    Ok(earlier.is_empty())
}

async fn writers(db: &Database) -> Result<Vec<String>, DbErr> {
    let rows = db.query_all_raw(Statement::from_string(DbBackend::Postgres, WRITERS)).await?;
    rows.iter().map(|row| row.try_get_by_index(0)).collect()
}
