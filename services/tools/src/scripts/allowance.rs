//! A script's part of `limits.scripts`. It takes from the shared bucket in batches, and gives back what is left.

use std::time::Duration;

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

pub struct Allowance {
    unused: Mutex<u64>,
    rate: Rate,
    key: String,
    limits: Channel,
    tasks: TaskTracker,
}

impl Allowance {
    pub fn new(caller: &Caller, rate: Rate, limits: Channel, tasks: TaskTracker) -> Self {
        let key = if caller.credential_id.is_empty() { &caller.subject } else { &caller.credential_id };
        Self { unused: Mutex::new(0), rate, key: key.clone(), limits, tasks }
    }

    pub async fn take(&self) -> Result<(), AllowanceError> {
        let mut unused = self.unused.lock().await;
        // The caller's other scripts draw on the same bucket.
        let mut count = LARGEST_BATCH.min(self.rate.burst.div_ceil(8));
        while *unused == 0 {
            match self
                .limits
                .clone()
                .limits()
                .take(self.request(count))
                .await
                .map(tonic::Response::into_inner)
            {
                Ok(reply) if reply.taken => *unused = count,
                Ok(reply) if (1..count).contains(&reply.remaining) => count = reply.remaining,
                Ok(_) if self.rate.cost(1) <= MAX_PAUSE => tokio::time::sleep(MAX_PAUSE).await,
                Ok(_) => {
                    return Err(AllowanceError { retry_after_seconds: self.rate.cost(1).as_secs().max(1) });
                }
                // As with other rate limits, calls go on without the service. `max_calls` still holds.
                Err(cause) => {
                    tracing::warn!(%cause, "the rate of a script's calls could not be checked");
                    return Ok(());
                }
            }
        }
        *unused -= 1;
        Ok(())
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
        let unused = *self.unused.get_mut();
        if unused > 0 {
            let (mut limits, taken) = (self.limits.clone().limits(), Some(self.request(unused)));
            self.tasks.spawn(async move { drop(limits.release(ReleaseRequest { taken }).await) });
        }
    }
}
