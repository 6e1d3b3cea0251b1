//! Writes stored results: small ones together in one commit, and large ones a part at a time.

use std::sync::Arc;

use doorward_support::{Batcher, db};
use sea_orm::{IntoActiveModel, entity::prelude::*};

use super::{
    entity::{page, result},
    eviction::{Evictor, in_batches},
};

/// A larger result would hold up the others in its batch.
const MAX_BATCHED_BYTES: i64 = 512 << 10;
const MAX_BATCHED_RESULTS: usize = 32;
/// A statement holds about this much.
const INSERT_BYTES: i64 = 1 << 20;
const INSERT_ROWS: usize = 32;

pub struct NewResult {
    pub row: result::Model,
    pub pages: Vec<page::Model>,
}

pub struct Writer {
    evictor: Arc<Evictor>,
    batcher: Batcher<NewResult, bool>,
}

impl Writer {
    pub fn start(evictor: Arc<Evictor>) -> Self {
        let shared = evictor.clone();
        let batcher = Batcher::start(MAX_BATCHED_RESULTS, move |results| {
            let evictor = shared.clone();
            async move { write_together(&evictor, results).await.inspect_err(log).unwrap_or_default() }
        });
        Self { evictor, batcher }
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
        let is_stored = write_in_parts(&self.evictor, result).await.inspect_err(log).is_ok();
        if !is_stored {
            // If this fails too, the row expires.
            _ = self.evictor.remove(&[id_and_size]).await;
        }
        is_stored
    }
}

/// Says of each whether there was room for it.
async fn write_together(evictor: &Evictor, results: Vec<NewResult>) -> Result<Vec<bool>, DbErr> {
    let (mut have_room, mut rows, mut pages, mut pending) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for result in results {
        let has_room = evictor.make_room(result.row.bytes, pending).await?;
        have_room.push(has_room);
        if has_room {
            pending += result.row.bytes;
            rows.push(result.row);
            pages.extend(result.pages);
        } else {
            log(&no_room());
        }
    }
    if rows.is_empty() {
        return Ok(have_room);
    }
    let transaction = db::begin_write(&evictor.writer).await?;
    insert_rows(&transaction, &rows).await?;
    for pages in pages.chunks(INSERT_ROWS) {
        insert_pages(&transaction, pages).await?;
    }
    transaction.commit().await?;
    // They are stored all the same, and the next batch removes what is left over.
    if let Err(cause) = evictor.trim(&Vec::from_iter(rows.iter().map(|row| [row.subject.as_str()]))).await {
        tracing::warn!(%cause, "older stored results could not be removed");
    }
    Ok(have_room)
}

/// The row comes first and claims the room, so that other writers see the claim before the pages are written. Nobody has
/// the handle until this returns, so the pages need no transaction.
async fn write_in_parts(evictor: &Evictor, NewResult { row, pages }: NewResult) -> Result<(), DbErr> {
    if !evictor.make_room(row.bytes, 0).await? {
        return Err(no_room());
    }
    evictor.pace(insert_rows(&evictor.writer, std::slice::from_ref(&row))).await?;
    evictor.trim(&[[&row.subject]]).await?;
    let size = |page: &page::Model| page.sealed.len() as i64;
    for pages in in_batches(&pages, usize::from(u8::MAX), INSERT_BYTES, size) {
        if evictor.db.spare_bytes().await?.is_some_and(|spare| spare < pages.iter().map(size).sum()) {
            return Err(no_room());
        }
        evictor.pace(insert_pages(&evictor.writer, pages)).await?;
    }
    Ok(())
}

async fn insert_rows(db: &impl ConnectionTrait, rows: &[result::Model]) -> Result<u64, DbErr> {
    let rows = rows.iter().cloned().map(IntoActiveModel::into_active_model);
    result::Entity::insert_many(rows).exec_without_returning(db).await
}

async fn insert_pages(db: &impl ConnectionTrait, pages: &[page::Model]) -> Result<u64, DbErr> {
    let pages = pages.iter().cloned().map(IntoActiveModel::into_active_model);
    page::Entity::insert_many(pages).exec_without_returning(db).await
}

fn no_room() -> DbErr {
    DbErr::Custom("the disk is nearly full, or the result is larger than surface.max_stored_bytes".to_owned())
}

fn log(cause: &DbErr) {
    tracing::error!(%cause, "a result could not be stored");
}
