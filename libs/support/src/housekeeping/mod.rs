//! Removes what has expired: one replica at a time, in bounded batches.

mod lease;
mod settings;

use std::{convert::Infallible, time::Duration};

use futures_util::{
    FutureExt,
    future::{BoxFuture, join_all},
};
use sea_orm::{
    DatabaseConnection, DbErr, EntityTrait, Iterable, PrimaryKeyToColumn, QueryFilter, QuerySelect,
    QueryTrait,
    sea_query::{Expr, ExprTrait, LockBehavior, LockType},
};
use tokio::time::sleep;

pub use self::{lease::Lease, settings::Settings};
use crate::time;

/// The longest that a job which is due waits to be noticed.
const POLL_INTERVAL: Duration = Duration::from_secs(60);
/// Between batches, so that requests get their turn at the database.
const PAUSE: Duration = Duration::from_millis(20);

type Batch = Box<dyn Fn(u64) -> BoxFuture<'static, Result<u64, DbErr>> + Send + Sync>;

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
        Self { name, every, batch: Box::new(move |size| batch(size).boxed()) }
    }

    /// Deletes the rows of `E` that meet the condition which `due` makes of the current time.
    pub fn delete<E: EntityTrait>(
        name: &'static str,
        every: Duration,
        db: &DatabaseConnection,
        due: impl Fn(i64) -> Expr + Send + Sync + 'static,
    ) -> Self {
        let db = db.clone();
        Self::new(name, every, move |size| {
            let (db, batch) = (db.clone(), one_batch::<E>(due(time::now()), size));
            async move { Ok(E::delete_many().filter(batch).exec(&db).await?.rows_affected) }
        })
    }

    /// Does the job to its end, if it is due and no other replica is at it. Returns how many rows it removed.
    pub async fn run_if_due(&self, db: &DatabaseConnection, batch_size: u64) -> Result<u64, DbErr> {
        let Some(lease) = Lease::acquire(db, self.name, self.every).await? else { return Ok(0) };
        let mut removed = 0;
        loop {
            let count = (self.batch)(batch_size).await?;
            removed += count;
            if count < batch_size {
                return lease.finish().await.map(|()| removed);
            }
            sleep(PAUSE).await;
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
pub async fn has_ever_run(db: &DatabaseConnection) -> Result<bool, DbErr> {
    Ok(lease::Entity::find().one(db).await?.is_some())
}

/// Does each job whenever it is due. Drop it at any time: another replica carries on once the lease lapses.
pub async fn run(db: &DatabaseConnection, settings: &Settings, jobs: Vec<Job>) -> Infallible {
    let batch_size = settings.batch_size.get().into();
    let keep_doing = |job: Job| async move {
        loop {
            match job.run_if_due(db, batch_size).await {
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
