//! One edge's view of a token bucket. Everything is measured in time: a request costs the time in which the bucket
//! regains it, and the backlog is the time until the bucket is full again.

use std::time::Duration;

use doorward_quota::Rate;
use tokio::time::Instant;

/// An edge spends at most this part of what a bucket holds before it asks what the others have spent.
const SHARE: u32 = 8;
/// It may always spend this much, so that a high rate never has to wait for an answer.
const MIN_SHARE: Duration = Duration::from_millis(500);

pub struct Bucket {
    /// Never later than the truth, so a caller who is inside the limit is never refused.
    full_at: Instant,
    /// Spent here, and not yet part of an answer from the limits service.
    pub unconfirmed: Duration,
    /// Whether it is waiting to be reported.
    pub queued: bool,
}

impl Bucket {
    pub fn full() -> Self {
        Self { full_at: Instant::now(), unconfirmed: Duration::ZERO, queued: false }
    }

    /// What the bucket holds, if that covers `cost`; or else how long until it does.
    pub fn covers(&self, cost: Duration, rate: Rate, now: Instant) -> Result<Duration, Duration> {
        let (capacity, backlog) = (rate.capacity(), self.full_at.saturating_duration_since(now));
        if backlog + cost <= capacity { Ok(capacity - backlog) } else { Err(backlog + cost - capacity) }
    }

    /// Whether spending `cost` of `held` keeps this edge within its share.
    pub fn is_within_share(&self, cost: Duration, held: Duration) -> bool {
        let share = ((held + self.unconfirmed) / SHARE).max(MIN_SHARE);
        self.unconfirmed.is_zero() || self.unconfirmed + cost <= share
    }

    pub fn spend(&mut self, cost: Duration, now: Instant) {
        self.full_at = self.full_at.max(now) + cost;
    }

    /// Takes in when the shared bucket is full, `reported` included. A report that got no answer is not repeated:
    /// charged late, it would count against requests that have nothing to do with it.
    pub fn settle(&mut self, reported: Duration, shared_full_at: Option<Instant>) {
        self.unconfirmed = self.unconfirmed.saturating_sub(reported);
        if let Some(shared) = shared_full_at {
            self.full_at = self.full_at.max(shared + self.unconfirmed);
        }
    }
}
