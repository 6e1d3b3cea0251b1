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

const FIRST_BATCH: u64 = 8;
const LARGEST_BATCH: u64 = 64;
/// An empty bucket slows a script down if it regains a call within this time, and otherwise fails the call.
const MAX_PAUSE: Duration = Duration::from_millis(250);

pub struct AllowanceError {
    pub retry_after_seconds: u64,
}

pub struct Allowance {
    balance: Mutex<Balance>,
    rate: Rate,
    key: String,
    limits: Channel,
    tasks: TaskTracker,
}

struct Balance {
    unused: u64,
    next_batch: u64,
}

impl Allowance {
    pub fn new(caller: &Caller, rate: Rate, limits: Channel, tasks: TaskTracker) -> Self {
        let key = if caller.credential_id.is_empty() { &caller.subject } else { &caller.credential_id };
        let balance = Mutex::new(Balance { unused: 0, next_batch: FIRST_BATCH });
        Self { balance, rate, key: key.clone(), limits, tasks }
    }

    pub async fn take(&self) -> Result<(), AllowanceError> {
        let mut balance = self.balance.lock().await;
        // The caller's other scripts draw on the same bucket.
        let mut count = balance.next_batch.min(self.rate.burst.div_ceil(4));
        while balance.unused == 0 {
            match self
                .limits
                .clone()
                .limits()
                .take(self.request(count))
                .await
                .map(tonic::Response::into_inner)
            {
                Ok(reply) if reply.taken => {
                    *balance =
                        Balance { unused: count, next_batch: LARGEST_BATCH.min(balance.next_batch * 4) };
                }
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
        balance.unused -= 1;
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
        let unused = self.balance.get_mut().unused;
        if unused > 0 {
            let (mut limits, taken) = (self.limits.clone().limits(), Some(self.request(unused)));
            self.tasks.spawn(async move { drop(limits.release(ReleaseRequest { taken }).await) });
        }
    }
}
