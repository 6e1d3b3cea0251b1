//! Takes from one bucket exactly: of any number of racing replicas, no more succeed than it holds.

use doorward_proto::limits::v1::{BucketRate, TakeRequest, TakeResponse};
use doorward_support::db;
use tonic::Status;

use crate::{
    Limits,
    bucket::{self, Charge},
};

const SECOND: u64 = 1_000_000;

/// A request that has been checked, with its numbers as microseconds of backlog.
pub struct Take {
    name: String,
    interval: i64,
    cost: i64,
    capacity: i64,
}

impl TryFrom<TakeRequest> for Take {
    type Error = Status;

    fn try_from(request: TakeRequest) -> Result<Self, Status> {
        let TakeRequest { bucket, key, count, rate, period_seconds, burst } = request;
        if rate == 0 || period_seconds == 0 || !(1..=burst).contains(&count) {
            let message = "rate and period_seconds must be at least 1, and count from 1 to burst";
            return Err(Status::invalid_argument(message));
        }
        // The length keeps one bucket's keys apart from another's, whatever characters they hold.
        let name = format!("take:{}:{bucket}:{key}", bucket.len());
        bucket::check_name(&name)?;
        let interval = (u64::from(period_seconds) * SECOND / rate).max(1);
        let micros = |count: u64| bucket::bounded(count.saturating_mul(interval));
        Ok(Self { name, interval: micros(1), cost: micros(count), capacity: micros(burst) })
    }
}

impl Take {
    pub async fn apply(&self, limits: &Limits) -> Result<TakeResponse, Status> {
        let &Self { interval, cost, capacity, .. } = self;
        // A racing replica may have read its clock later yet written first, so the bucket can seem that much emptier
        // than it is. Up to half a request of that is forgiven, which can never add up to a whole one.
        let max_backlog = capacity - cost + (interval / 2).min(SECOND.cast_signed());
        let charged = self.charge(limits, cost, Some(max_backlog)).await?;
        let taken = charged.is_some();
        // Charging nothing reads the bucket, and brings it up to date with the clock and the rate.
        let full_at = if taken { charged } else { self.charge(limits, 0, None).await? };
        let held = capacity - full_at.map_or(0, |full_at| (full_at - limits.clock.now()).max(0));
        Ok(TakeResponse {
            taken,
            remaining: (held / interval).try_into().unwrap_or(0),
            retry_after_seconds: if taken {
                0
            } else {
                (cost - held).clamp(1, cost).cast_unsigned().div_ceil(SECOND)
            },
        })
    }

    pub async fn undo(&self, limits: &Limits) -> Result<(), Status> {
        self.charge(limits, -self.cost, None).await.map(drop)
    }

    /// When the bucket will be full, if it was charged.
    async fn charge(
        &self,
        limits: &Limits,
        cost: i64,
        max_backlog: Option<i64>,
    ) -> Result<Option<i64>, Status> {
        let rate = BucketRate {
            interval_nanos: self.interval.cast_unsigned() * 1_000,
            capacity_micros: self.capacity.cast_unsigned(),
        };
        let charge = Charge { name: self.name.clone(), cost, rate: Some(rate) };
        let changed = bucket::charge(&limits.db, limits.clock.now(), [charge], max_backlog).await;
        Ok(changed.map_err(db::unavailable)?.first().map(|row| row.full_at))
    }
}
