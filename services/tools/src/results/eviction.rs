//! Removes stored results: past a cap for each person, past a cap for all, when the disk runs low, and when they expire.

use std::{
    collections::{BinaryHeap, HashMap},
    sync::{Arc, LazyLock},
    time::Duration,
};

use doorward_support::db::{self, Database};
use parking_lot::Mutex;
use sea_orm::{DbBackend, QueryOrder, QuerySelect, entity::prelude::*};
use tokio::time::{Instant, sleep};

use super::entity::result::{Column, Entity};

/// For each person. Past either, their oldest results go.
pub const MAX_RESULTS: usize = 100;
const MAX_BYTES: i64 = 128 << 20;
/// A statement removes about this much, or one result if that is larger.
const DELETE_BYTES: i64 = 4 << 20;
const DELETE_ROWS: usize = 256;
const CHECK_DISK_EVERY: Duration = Duration::from_secs(1);
const MAX_PAUSE: Duration = Duration::from_millis(100);
/// Measuring the room left reads every result's row. So a replica then stores up to this part of that room, for this
/// long, before it measures again. When there is none, it frees this part of what is stored, besides what it needs.
const ALLOWANCE_FRACTION: i64 = 32;
const ALLOWANCE_LASTS: Duration = Duration::from_secs(1);

static PAST_OWN_CAP: LazyLock<String> = LazyLock::new(|| {
    format!(
        "SELECT id, bytes FROM (
           SELECT id, bytes, row_number() OVER newest AS place, sum(bytes) OVER newest AS total FROM stored_results
           WHERE subject IN (SELECT value ->> 0 FROM {{rows}}) WINDOW newest AS (PARTITION BY subject ORDER BY id DESC)
         ) AS own WHERE place > 1 AND (place > {MAX_RESULTS} OR total > {MAX_BYTES}) ORDER BY id"
    )
});

/// A result's id, and its bytes.
type Stored = (Uuid, i64);

pub struct Evictor {
    pub db: Database,
    /// On SQLite it is the audit trail's connection, on which both wait their turn and neither starves.
    pub writer: Database,
    max_total_bytes: i64,
    allowance: Mutex<(i64, Instant)>,
    sqlite_turn: tokio::sync::Mutex<()>,
}

impl Evictor {
    pub fn new(db: Database, max_total_bytes: u64) -> Self {
        Self {
            writer: db.for_busy_writer(),
            db,
            max_total_bytes: max_total_bytes.try_into().unwrap_or(i64::MAX),
            allowance: Mutex::new((0, Instant::now())),
            sqlite_turn: Default::default(),
        }
    }

    /// Makes room for `bytes` more, after `pending` that have been given room and have no row yet. False if they would
    /// not fit even in an empty store.
    pub async fn make_room(&self, bytes: i64, pending: i64) -> Result<bool, DbErr> {
        if let (allowance, measured) = &mut *self.allowance.lock()
            && *allowance >= bytes
            && measured.elapsed() < ALLOWANCE_LASTS
        {
            *allowance -= bytes;
            return Ok(true);
        }
        // PostgreSQL's sum of `bigint`s is a `numeric`.
        let stored = Entity::find().select_only().expr(Expr::cust("CAST(coalesce(sum(bytes), 0) AS BIGINT)"));
        let stored: i64 = stored.into_tuple().one(&self.db).await?.unwrap_or_default();
        let on_disk = self.db.spare_bytes().await?.unwrap_or(i64::MAX);
        let mut room = on_disk.min(self.max_total_bytes - stored) - pending - bytes;
        if room < -stored {
            return Ok(false);
        }
        if room < 0 {
            room += self.evict(stored / ALLOWANCE_FRACTION - room).await?;
        }
        *self.allowance.lock() = (room / ALLOWANCE_FRACTION, Instant::now());
        Ok(true)
    }

    /// Keeps the newest results of each of these people, as far as their cap allows.
    pub async fn trim(&self, subjects: &[[&str; 1]]) -> Result<(), DbErr> {
        let rows = self.writer.query_all_raw(db::with_rows(&self.db, &PAST_OWN_CAP, subjects, [])?).await?;
        self.remove(&rows.iter().map(|row| row.try_get_many_by_index()).collect::<Result<Vec<_>, _>>()?).await
    }

    /// Frees at least `bytes`, each time from the oldest result of whoever stores the most. Returns what it freed.
    async fn evict(&self, bytes: i64) -> Result<i64, DbErr> {
        let all = Entity::find().select_only().columns([Column::Subject, Column::Id, Column::Bytes]);
        let all: Vec<(String, Uuid, i64)> = all.order_by_desc(Column::Id).into_tuple().all(&self.db).await?;
        let mut by_subject = HashMap::<_, (i64, Vec<Stored>)>::new();
        for (subject, id, size) in all {
            let (total, newest_first) = by_subject.entry(subject).or_default();
            *total += size;
            newest_first.push((id, size));
        }
        let (mut heaviest, mut doomed, mut freed) =
            (BinaryHeap::from_iter(by_subject.into_values()), Vec::new(), 0);
        while freed < bytes
            && let Some((total, mut newest_first)) = heaviest.pop()
        {
            if let Some((id, size)) = newest_first.pop() {
                doomed.push((id, size));
                freed += size;
                heaviest.push((total - size, newest_first));
            }
        }
        self.remove(&doomed).await.map(|()| freed)
    }

    pub async fn remove_expired(self: Arc<Self>, now: i64, limit: u64) -> Result<u64, DbErr> {
        let expired = Entity::find().filter(Column::ExpiresAt.lt(now)).limit(limit);
        let expired =
            expired.select_only().columns([Column::Id, Column::Bytes]).into_tuple().all(&self.db).await?;
        self.remove(&expired).await.map(|()| expired.len() as u64)
    }

    /// Makes way for audit rows and revocations when something else fills the disk. Ends if the disk is not ours.
    pub async fn watch_disk(self: Arc<Self>) {
        loop {
            sleep(CHECK_DISK_EVERY).await;
            let freed = match self.db.spare_bytes().await {
                Ok(None) => return,
                Ok(Some(0..)) => continue,
                Ok(Some(spare)) => self.evict(-spare).await,
                Err(cause) => Err(cause),
            };
            if let Err(cause) = freed {
                tracing::debug!(%cause, "stored results could not make room on the disk");
            }
        }
    }

    pub async fn remove(&self, results: &[Stored]) -> Result<(), DbErr> {
        let mut batches =
            in_batches(results, DELETE_ROWS, DELETE_BYTES, |(_, bytes)| *bytes).into_iter().peekable();
        while let Some(batch) = batches.next() {
            let ids = db::padded(batch.iter().map(|(id, _)| *id));
            let delete = Entity::delete_many().filter(Column::Id.is_in(ids)).exec(&self.writer);
            if batches.peek().is_some() {
                self.pace(delete).await?
            } else {
                delete.await?
            };
        }
        Ok(())
    }

    /// For one of a series of large writes. SQLite has one writer and no queue, so it is left to others, such as a
    /// revocation, for as long as the write took.
    pub async fn pace<T>(&self, statement: impl Future<Output = Result<T, DbErr>>) -> Result<T, DbErr> {
        if self.db.get_database_backend() != DbBackend::Sqlite {
            return statement.await;
        }
        let (_turn, started) = (self.sqlite_turn.lock().await, Instant::now());
        let outcome = statement.await?;
        sleep(started.elapsed().min(MAX_PAUSE)).await;
        Ok(outcome)
    }
}

/// Runs of at most `max_items`, each of which ends with the item that takes it to `max_bytes`.
pub fn in_batches<T>(
    items: impl IntoIterator<Item = T>,
    max_items: usize,
    max_bytes: i64,
    size: impl Fn(&T) -> i64,
) -> Vec<Vec<T>> {
    let (mut batches, mut total) = (Vec::<Vec<T>>::new(), 0);
    for item in items {
        let bytes = size(&item);
        match batches.last_mut().filter(|batch| batch.len() < max_items && total < max_bytes) {
            Some(batch) => batch.push(item),
            None => {
                batches.push(vec![item]);
                total = 0;
            }
        }
        total += bytes;
    }
    batches
}
