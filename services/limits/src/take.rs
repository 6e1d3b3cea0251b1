//! Takes from one bucket exactly: of any number of racing replicas, no more succeed than it holds.

use doorward_proto::limits::v1::{TakeRequest, TakeResponse};
use doorward_support::{db, time};
use sea_orm::{DatabaseConnection, EntityTrait};
use tonic::Status;

use crate::bucket::{self, MAX_MICROS};

const SECOND: u64 = 1_000_000;

/// A request's numbers as microseconds of backlog.
struct Terms {
    each: i64,
    cost: i64,
    capacity: i64,
}

impl Terms {
    fn of(request: &TakeRequest) -> Result<Self, Status> {
        let &TakeRequest { count, rate, period_seconds, burst, .. } = request;
        if rate == 0 || period_seconds == 0 || !(1..=burst).contains(&count) {
            let problem = "rate and period_seconds must be at least 1, and count from 1 to burst";
            return Err(Status::invalid_argument(problem));
        }
        let each = (u64::from(period_seconds) * SECOND / rate).max(1);
        let micros = |count: u64| count.saturating_mul(each).min(MAX_MICROS.cast_unsigned()).cast_signed();
        Ok(Self { each: micros(1), cost: micros(count), capacity: micros(burst) })
    }
}

pub async fn take(db: &DatabaseConnection, request: TakeRequest) -> Result<TakeResponse, Status> {
    let Terms { each, cost, capacity } = Terms::of(&request)?;
    // The length keeps one bucket's keys apart from another's, whatever characters they hold.
    let name = format!("take:{}:{}:{}", request.bucket.len(), request.bucket, request.key);
    bucket::check_name(&name)?;

    let now = time::now();
    // A racing replica may have read its clock later yet written first, so the bucket can seem that much emptier
    // than it is. Up to half a request of that is forgiven, which can never add up to a whole one.
    let ceiling = now + capacity - cost + (each / 2).min(SECOND.cast_signed());
    let changed =
        bucket::spend(db, now, [(name.clone(), cost)], Some(ceiling)).await.map_err(db::unavailable)?;
    let taken = !changed.is_empty();
    let row = match changed.into_iter().next() {
        None => bucket::Entity::find_by_id(name).one(db).await.map_err(db::unavailable)?,
        row => row,
    };
    let held = capacity - row.map_or(0, |row| (row.full_at - time::now()).max(0));
    Ok(TakeResponse {
        taken,
        remaining: (held / each).try_into().unwrap_or(0),
        retry_after_seconds: if taken { 0 } else { (cost - held).max(1).cast_unsigned().div_ceil(SECOND) },
    })
}
