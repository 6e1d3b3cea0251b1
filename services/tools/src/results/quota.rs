//! Writes and removes stored results, within a cap for each person, a cap for all, and the room on the disk.

use std::{sync::Arc, time::Duration};

use doorward_support::db::Database;
use sea_orm::{DbBackend, IntoActiveModel, QueryOrder, QuerySelect, entity::prelude::*};
use tokio::{
    sync::Mutex,
    time::{Instant, sleep},
};

use super::entity::{page, result};

/// For each person. Past either, their oldest results go.
const MAX_RESULTS: usize = 100;
const MAX_BYTES: i64 = 128 << 20;
/// A statement holds about this much.
const INSERT_BYTES: usize = 1 << 20;
const INSERT_ROWS: usize = 1000;
const CHECK_DISK_EVERY: Duration = Duration::from_secs(1);
const MAX_PAUSE: Duration = Duration::from_millis(100);
/// PostgreSQL's sum of `bigint`s is a `numeric`.
const SUM_OF_BYTES: &str = "CAST(coalesce(sum(bytes), 0) AS BIGINT)";

pub struct Quota {
    db: Database,
    max_total_bytes: i64,
    /// SQLite has one writer and no queue, so results that wrote back to back would starve audit rows.
    sqlite_turn: Mutex<()>,
}

impl Quota {
    pub fn new(db: Database, max_total_bytes: u64) -> Self {
        Self {
            db,
            max_total_bytes: max_total_bytes.try_into().unwrap_or(i64::MAX),
            sqlite_turn: Mutex::default(),
        }
    }

    /// The row comes first and claims the room, so that racing replicas see each other's claims before they write.
    /// Nobody has the handle until this returns, so the pages need no transaction.
    pub async fn insert(
        &self,
        row: result::Model,
        pages: impl Iterator<Item = page::Model>,
    ) -> Result<(), DbErr> {
        if !self.db.has_log_room() {
            return Err(DbErr::Custom("a long read of the database holds its write-ahead log".to_owned()));
        }
        self.write(result::Entity::insert(row.clone().into_active_model()).exec_without_returning(&self.db))
            .await?;
        let written = async {
            self.make_room(&row).await?;
            self.insert_pages(pages).await
        };
        let written = written.await;
        if written.is_err() {
            // If this fails too, the row expires.
            _ = self.remove(row.id).await;
        }
        written
    }

    async fn make_room(&self, new: &result::Model) -> Result<(), DbErr> {
        let mut total = new.bytes;
        for (count, (id, bytes)) in (1..).zip(self.newest_first(&new.subject, new.id).await?) {
            total += bytes;
            if count >= MAX_RESULTS || total > MAX_BYTES {
                self.remove(id).await?;
            }
        }
        let stored = result::Entity::find().select_only().expr(Expr::cust(SUM_OF_BYTES));
        let stored: i64 = stored.into_tuple().one(&self.db).await?.unwrap_or_default();
        let short_on_disk = self.db.spare_bytes().await?.map_or(0, |spare| new.bytes - spare);
        let excess = short_on_disk.max(stored - self.max_total_bytes);
        // Nothing is evicted for a result that would not fit anyway.
        if excess > stored - new.bytes { Err(no_room()) } else { self.evict(excess, new.id).await }
    }

    async fn insert_pages(&self, pages: impl Iterator<Item = page::Model>) -> Result<(), DbErr> {
        let (mut batch, mut bytes, mut pages) = (Vec::new(), 0, pages.peekable());
        while let Some(page) = pages.next() {
            bytes += page.sealed.len();
            batch.push(page.into_active_model());
            if bytes >= INSERT_BYTES || batch.len() == INSERT_ROWS || pages.peek().is_none() {
                if self.db.spare_bytes().await?.is_some_and(|spare| spare < bytes as i64) {
                    return Err(no_room());
                }
                self.write(page::Entity::insert_many(batch.split_off(0)).exec_without_returning(&self.db))
                    .await?;
                bytes = 0;
            }
        }
        Ok(())
    }

    /// Frees `bytes`, each time from the oldest result of whoever stores the most.
    async fn evict(&self, mut bytes: i64, spared: Uuid) -> Result<(), DbErr> {
        while bytes > 0 {
            let people = result::Entity::find().filter(result::Column::Id.ne(spared)).select_only();
            let people = people.column(result::Column::Subject).group_by(result::Column::Subject);
            let heaviest =
                people.order_by_desc(Expr::cust(SUM_OF_BYTES)).into_tuple::<String>().one(&self.db).await?;
            let Some(subject) = heaviest else { break };
            if let Some((id, freed)) = self.newest_first(&subject, spared).await?.pop() {
                self.remove(id).await?;
                bytes -= freed;
            }
        }
        Ok(())
    }

    /// Ids and sizes.
    async fn newest_first(&self, subject: &str, except: Uuid) -> Result<Vec<(Uuid, i64)>, DbErr> {
        let own = result::Entity::find().filter(result::Column::Subject.eq(subject));
        let own = own.filter(result::Column::Id.ne(except)).order_by_desc(result::Column::Id);
        own.select_only()
            .columns([result::Column::Id, result::Column::Bytes])
            .into_tuple()
            .all(&self.db)
            .await
    }

    /// One at a time, since each may be many megabytes.
    pub async fn remove_expired(self: Arc<Self>, now: i64, limit: u64) -> Result<u64, DbErr> {
        let expired = result::Entity::find().filter(result::Column::ExpiresAt.lt(now)).limit(limit);
        let ids: Vec<Uuid> =
            expired.select_only().column(result::Column::Id).into_tuple().all(&self.db).await?;
        for id in &ids {
            self.remove(*id).await?;
        }
        Ok(ids.len() as u64)
    }

    /// Makes way for audit rows and revocations when something else fills the disk. Ends if the disk is not ours.
    pub async fn watch_disk(self: Arc<Self>) {
        loop {
            sleep(CHECK_DISK_EVERY).await;
            let freed = match self.db.spare_bytes().await {
                Ok(None) => return,
                Ok(Some(spare)) => self.evict(-spare, Uuid::nil()).await,
                Err(cause) => Err(cause),
            };
            if let Err(cause) = freed {
                tracing::debug!(%cause, "stored results could not make room on the disk");
            }
        }
    }

    async fn remove(&self, id: Uuid) -> Result<(), DbErr> {
        self.write(result::Entity::delete_by_id(id).exec(&self.db)).await
    }

    /// Leaves SQLite to other writers for as long as the write took.
    async fn write<T>(&self, statement: impl Future<Output = Result<T, DbErr>>) -> Result<(), DbErr> {
        if self.db.get_database_backend() != DbBackend::Sqlite {
            return statement.await.map(drop);
        }
        let (_turn, started) = (self.sqlite_turn.lock().await, Instant::now());
        statement.await?;
        sleep(started.elapsed().min(MAX_PAUSE)).await;
        Ok(())
    }
}

fn no_room() -> DbErr {
    DbErr::Custom("the disk is nearly full, or the result is larger than surface.max_stored_bytes".to_owned())
}
