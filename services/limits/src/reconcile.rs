//! Charges many buckets at once for what an edge has admitted.

use std::collections::BTreeMap;

use doorward_proto::limits::v1::BucketRate;
use doorward_support::db;
use tonic::Status;

use crate::{
    Limits,
    bucket::{self, Charge},
};

/// Spending is dated this far back. Dated any later than it happened, it would rob a caller of the refill since.
pub const REPORTED_WITHIN_MICROS: i64 = 1_000_000;

/// Returns each bucket's backlog.
pub async fn charge(
    Limits { db, clock, .. }: &Limits,
    spent: BTreeMap<String, u64>,
    rates: &BTreeMap<String, BucketRate>,
) -> Result<BTreeMap<String, u64>, Status> {
    if spent.is_empty() {
        return Ok(BTreeMap::new());
    }
    spent.keys().try_for_each(|name| bucket::check_name(name))?;
    let charges = spent.into_iter().map(|(name, cost)| Charge {
        rate: rates.get(&name).copied(),
        name,
        cost: bucket::bounded(cost),
    });
    let now = clock.now();
    let buckets =
        bucket::charge(db, now - REPORTED_WITHIN_MICROS, charges, None).await.map_err(db::unavailable)?;
    Ok(buckets.into_iter().map(|row| (row.name, (row.full_at - now).try_into().unwrap_or(0))).collect())
}
