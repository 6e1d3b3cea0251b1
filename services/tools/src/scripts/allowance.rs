//! What a caller's running scripts hold of `limits.scripts`. It takes from the shared bucket in batches, and gives back
//! what is left when the last of them ends.

use std::{
    collections::HashMap,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use doorward_channel::Channel;
use doorward_proto::{
    identity::v1::Caller,
    limits::v1::{ReleaseRequest, TakeRequest},
};
use doorward_quota::Rate;
use tokio::sync::Mutex;
use tokio_util::task::TaskTracker;

/// Each batch is a commit, which costs as much as several calls.
const LARGEST_BATCH: u64 = 64;
/// An empty bucket slows a script down if it regains a call within this time, and otherwise fails the call.
const MAX_PAUSE: Duration = Duration::from_millis(250);

pub struct AllowanceError {
    pub retry_after_seconds: u64,
}

/// By the bucket's key.
#[derive(Default)]
pub struct Allowances(parking_lot::Mutex<HashMap<String, Weak<Allowance>>>);

impl Allowances {
    pub fn of(&self, caller: &Caller, rate: Rate, limits: &Channel, tasks: &TaskTracker) -> Arc<Allowance> {
        let key = if caller.credential_id.is_empty() { &caller.subject } else { &caller.credential_id };
        let mut all = self.0.lock();
        all.get(key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let (limits, tasks) = (limits.clone(), tasks.clone());
            let (batch, has_paused) = Default::default();
            let allowance = Arc::new(Allowance { batch, has_paused, rate, key: key.clone(), limits, tasks });
            all.retain(|_, it| it.strong_count() > 0);
            all.insert(key.clone(), Arc::downgrade(&allowance));
            allowance
        })
    }
}

pub struct Allowance {
    batch: Mutex<Batch>,
    has_paused: AtomicBool,
    rate: Rate,
    key: String,
    limits: Channel,
    tasks: TaskTracker,
}

#[derive(Default)]
struct Batch {
    unused: u64,
    /// False if the limits service could not be asked.
    is_charged: bool,
}

impl Allowance {
    pub async fn take(&self) -> Result<(), AllowanceError> {
        let mut batch = self.batch.lock().await;
        // Other replicas draw on the same bucket.
        let mut count = LARGEST_BATCH.min(self.rate.burst.div_ceil(8));
        while batch.unused == 0 {
            match self
                .limits
                .clone()
                .limits()
                .take(self.request(count))
                .await
                .map(tonic::Response::into_inner)
            {
                Ok(reply) if reply.taken => *batch = Batch { unused: count, is_charged: true },
                Ok(reply) if (1..count).contains(&reply.remaining) => count = reply.remaining,
                Ok(_) if self.rate.cost(1) <= MAX_PAUSE => {
                    self.has_paused.store(true, Ordering::Relaxed);
                    tokio::time::sleep(MAX_PAUSE).await;
                }
                Ok(_) => {
                    return Err(AllowanceError { retry_after_seconds: self.rate.cost(1).as_secs().max(1) });
                }
                // As with other rate limits, calls go on without the service. `max_calls` still holds.
                Err(cause) => {
                    tracing::warn!(%cause, "the rate of a script's calls could not be checked");
                    *batch = Batch { unused: count, is_charged: false };
                }
            }
        }
        batch.unused -= 1;
        Ok(())
    }

    /// For a script that ran out of time.
    pub fn explain_pauses(&self) -> Option<String> {
        let per_second = self.rate.count / u64::from(self.rate.period_seconds.max(1));
        let text =
            format!(" Its calls were slowed to about {per_second} a second by your rate limit; make fewer.");
        self.has_paused.load(Ordering::Relaxed).then_some(text)
    }

    fn request(&self, count: u64) -> TakeRequest {
        let Rate { count: rate, period_seconds, burst } = self.rate;
        TakeRequest {
            bucket: "scripts".to_owned(),
            key: self.key.clone(),
            count,
            rate,
            period_seconds,
            burst,
        }
    }
}

impl Drop for Allowance {
    fn drop(&mut self) {
        if let Batch { unused: unused @ 1.., is_charged: true } = *self.batch.get_mut() {
            let (mut limits, taken) = (self.limits.clone().limits(), Some(self.request(unused)));
            self.tasks.spawn(async move { drop(limits.release(ReleaseRequest { taken }).await) });
        }
    }
}
