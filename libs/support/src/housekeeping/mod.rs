//! Removes what has expired: one replica at a time, in bounded batches.

mod lease;
mod settings;

use std::{convert::Infallible, time::Duration};

use futures_util::{
    FutureExt,
    future::{BoxFuture, join_all},
};
use sea_orm::{
    DbErr, EntityTrait, Iterable, PrimaryKeyToColumn, QueryFilter, QuerySelect, QueryTrait,
    sea_query::{Expr, ExprTrait, LockBehavior, LockType},
};
use tokio::time::{Instant, sleep};

pub use self::{lease::Lease, settings::Settings};
use crate::{Clock, db::Database};

/// The longest that a job which is due waits to be noticed.
const POLL_INTERVAL: Duration = Duration::from_secs(60);
/// After a batch, a job pauses this many times as long as the batch took, so it yields more to a busier database.
const PAUSE_FACTOR: u32 = 3;
const MIN_PAUSE: Duration = Duration::from_millis(20);

/// Takes the time, and the most rows to remove.
type Batch = Box<dyn Fn(i64, u64) -> BoxFuture<'static, Result<u64, DbErr>> + Send + Sync>;

pub struct Job {
    /// Names its lease, so it is unique among all services' jobs.
    name: &'static str,
    every: Duration,
    batch: Batch,
}

impl Job {
    /// `batch` removes at most the given number of rows, and says how many it removed.
    pub fn new<F>(
        name: &'static str,
        every: Duration,
        batch: impl Fn(u64) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<u64, DbErr>> + Send + 'static,
    {
        Self { name, every, batch: Box::new(move |_, size| batch(size).boxed()) }
    }

    /// Deletes the rows of `E` that meet the condition which `due` makes of the current time.
    pub fn delete<E: EntityTrait>(
        name: &'static str,
        every: Duration,
        db: &Database,
        due: impl Fn(i64) -> Expr + Send + Sync + 'static,
    ) -> Self {
        let db = db.clone();
        let batch: Batch = Box::new(move |now, size| {
            let (db, rows) = (db.clone(), one_batch::<E>(due(now), size));
            async move { Ok(E::delete_many().filter(rows).exec(&db).await?.rows_affected) }.boxed()
        });
        Self { name, every, batch }
    }

    /// Does the job to its end, if it is due and no other replica is at it. Returns how many rows it removed.
    pub async fn run_if_due(&self, db: &Database, clock: &Clock, batch_size: u64) -> Result<u64, DbErr> {
        let Some(lease) = Lease::acquire(db, clock, self.name, self.every).await? else { return Ok(0) };
        let mut removed = 0;
        loop {
            let started = Instant::now();
            let count = (self.batch)(clock.now(), batch_size).await?;
            removed += count;
            if count < batch_size {
                return lease.finish().await.map(|()| removed);
            }
            sleep(MIN_PAUSE.max(started.elapsed() * PAUSE_FACTOR)).await;
            if !lease.renew().await? {
                return Ok(removed);
            }
        }
    }
}

/// Narrows `due` to at most `size` rows, passing over any that a request is using.
pub fn one_batch<E: EntityTrait>(due: Expr, size: u64) -> Expr {
    let key = || E::PrimaryKey::iter().map(PrimaryKeyToColumn::into_column);
    let rows = E::find().select_only().columns(key()).filter(due).limit(size);
    let rows = rows.lock_with_behavior(LockType::Update, LockBehavior::SkipLocked).into_query();
    Expr::tuple(key().map(Expr::col)).in_subquery(rows)
}

/// Whether any server has used this database. Each takes its leases as it starts, and they are never removed.
pub async fn has_ever_run(db: &Database) -> Result<bool, DbErr> {
    Ok(lease::Entity::find().one(db).await?.is_some())
}

/// Does each job whenever it is due. Drop it at any time: another replica carries on once the lease lapses.
pub async fn run(db: Database, clock: Clock, settings: &Settings, jobs: Vec<Job>) -> Infallible {
    let (db, clock, batch_size) = (&db, &clock, settings.batch_size.get().into());
    let keep_doing = |job: Job| async move {
        loop {
            match job.run_if_due(db, clock, batch_size).await {
                Ok(0) => {}
                Ok(removed) => tracing::info!(job = job.name, removed, "housekeeping"),
                Err(cause) => {
                    tracing::warn!(job = job.name, %cause, "housekeeping failed, and will be retried")
                }
            }
            sleep(job.every.min(POLL_INTERVAL)).await;
        }
    };
    join_all(jobs.into_iter().map(keep_doing)).await;
    std::future::pending().await
}
