//! Writes stored results: small ones together in one commit, and large ones a part at a time.

use std::sync::Arc;

use doorward_support::{
    Batcher,
    db::{self, Database},
};
use sea_orm::{IntoActiveModel, entity::prelude::*};
use tokio::sync::Mutex;

use super::{
    entity::{page, result},
    eviction::{Evictor, in_batches},
};

/// A larger result would hold up the others in its batch.
const MAX_BATCHED_BYTES: i64 = 512 << 10;
const MAX_BATCHED_RESULTS: usize = 32;
/// A commit holds about this much, so that audit rows never wait long for SQLite.
const COMMIT_BYTES: i64 = 1 << 20;
const INSERT_ROWS: usize = 32;

pub struct NewResult {
    pub row: result::Model,
    pub pages: Vec<page::Model>,
}

pub struct Writer {
    evictor: Arc<Evictor>,
    batcher: Batcher<NewResult, bool>,
    /// Held from measuring the room for a large result until its row has claimed that.
    claiming: Mutex<()>,
}

impl Writer {
    pub fn start(evictor: Arc<Evictor>) -> Self {
        let shared = evictor.clone();
        let batcher = Batcher::start(MAX_BATCHED_RESULTS, move |results| {
            let evictor = shared.clone();
            async move { write_together(&evictor, results).await.inspect_err(log).unwrap_or_default() }
        });
        Self { evictor, batcher, claiming: Mutex::default() }
    }

    /// Says whether it was stored.
    pub async fn write(&self, result: NewResult) -> bool {
        if !self.evictor.db.has_log_room() {
            tracing::error!(
                "a result could not be stored: a long read of the database holds its write-ahead log"
            );
            return false;
        }
        if result.row.bytes <= MAX_BATCHED_BYTES {
            return self.batcher.submit(result).await.unwrap_or(false);
        }
        let id_and_size = (result.row.id, result.row.bytes);
        let is_stored = write_in_parts(self, result).await.inspect_err(log).is_ok();
        if !is_stored {
            // If this fails too, the row expires.
            _ = self.evictor.remove(&[id_and_size]).await;
        }
        is_stored
    }
}

/// Says of each whether there was room for it.
async fn write_together(evictor: &Evictor, results: Vec<NewResult>) -> Result<Vec<bool>, DbErr> {
    let (mut have_room, mut accepted, mut pending) = (Vec::new(), Vec::new(), 0);
    for result in results {
        let has_room = evictor.make_room(result.row.bytes, pending).await?;
        have_room.push(has_room);
        if has_room {
            pending += result.row.bytes;
            accepted.push(result);
        } else {
            log(&no_room());
        }
    }
    let subjects = Vec::from_iter(accepted.iter().map(|it| it.row.subject.clone()));
    for results in in_batches(accepted, MAX_BATCHED_RESULTS, COMMIT_BYTES, |result| result.row.bytes) {
        let commit = commit(&evictor.writer, results);
        if pending > COMMIT_BYTES { evictor.pace(commit).await? } else { commit.await? }
    }
    // They are stored all the same, and the next batch removes what is left over.
    if let Err(cause) = evictor.trim(&Vec::from_iter(subjects.iter().map(|subject| [subject.as_str()]))).await
    {
        tracing::warn!(%cause, "older stored results could not be removed");
    }
    Ok(have_room)
}

async fn commit(db: &Database, results: Vec<NewResult>) -> Result<(), DbErr> {
    let (rows, pages): (_, Vec<_>) = results.into_iter().map(|result| (result.row, result.pages)).unzip();
    let transaction = db::begin_write(db).await?;
    insert_rows(&transaction, rows).await?;
    for pages in in_batches(pages.into_iter().flatten(), INSERT_ROWS, COMMIT_BYTES, page_bytes) {
        insert_pages(&transaction, pages).await?;
    }
    transaction.commit().await
}

/// The row comes first and claims the room, so that other writers see the claim before the pages are written. Nobody has
/// the handle until this returns, so the pages need no transaction.
async fn write_in_parts(
    Writer { evictor, claiming, .. }: &Writer,
    NewResult { row, pages }: NewResult,
) -> Result<(), DbErr> {
    let claim = claiming.lock().await;
    if !evictor.make_room(row.bytes, 0).await? {
        return Err(no_room());
    }
    insert_rows(&evictor.writer, vec![row.clone()]).await?;
    drop(claim);
    evictor.trim(&[[&row.subject]]).await?;
    for pages in in_batches(pages, usize::from(u8::MAX), COMMIT_BYTES, page_bytes) {
        if evictor.db.spare_bytes().await?.is_some_and(|spare| spare < pages.iter().map(page_bytes).sum()) {
            return Err(no_room());
        }
        evictor.pace(insert_pages(&evictor.writer, pages)).await?;
    }
    Ok(())
}

async fn insert_rows(db: &impl ConnectionTrait, rows: Vec<result::Model>) -> Result<u64, DbErr> {
    result::Entity::insert_many(rows.into_iter().map(IntoActiveModel::into_active_model))
        .exec_without_returning(db)
        .await
}

async fn insert_pages(db: &impl ConnectionTrait, pages: Vec<page::Model>) -> Result<u64, DbErr> {
    page::Entity::insert_many(pages.into_iter().map(IntoActiveModel::into_active_model))
        .exec_without_returning(db)
        .await
}

fn page_bytes(page: &page::Model) -> i64 {
    page.sealed.len() as i64
}

fn no_room() -> DbErr {
    DbErr::Custom("the disk is nearly full, or the result is larger than surface.max_stored_bytes".to_owned())
}

fn log(cause: &DbErr) {
    tracing::error!(%cause, "a result could not be stored");
}
