//! Charges many buckets at once for what an edge has admitted.

use doorward_proto::limits::v1::{ReconcileRequest, ReconcileResponse};
use doorward_support::{db, time};
use sea_orm::DatabaseConnection;
use tonic::Status;

use crate::bucket::{self, MAX_MICROS};

const MAX_BUCKETS: usize = 1_000;

/// Spending is dated this far back. Dated any later than it happened, it would rob a caller of the refill since.
pub const REPORTED_WITHIN_MICROS: i64 = 1_000_000;

pub async fn charge(db: &DatabaseConnection, request: ReconcileRequest) -> Result<ReconcileResponse, Status> {
    let spent = request.spent_micros;
    if spent.len() > MAX_BUCKETS {
        return Err(Status::invalid_argument(format!(
            "at most {MAX_BUCKETS} buckets can be charged at once"
        )));
    }
    if spent.is_empty() {
        return Ok(ReconcileResponse::default());
    }
    spent.keys().try_for_each(|name| bucket::check_name(name))?;
    let costs =
        spent.into_iter().map(|(name, cost)| (name, cost.min(MAX_MICROS.cast_unsigned()).cast_signed()));
    let now = time::now();
    let buckets =
        bucket::spend(db, now - REPORTED_WITHIN_MICROS, costs, None).await.map_err(db::unavailable)?;
    let backlogs = buckets.into_iter().map(|row| (row.name, (row.full_at - now).try_into().unwrap_or(0)));
    Ok(ReconcileResponse { backlog_micros: backlogs.collect() })
}
