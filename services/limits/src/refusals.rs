//! Adds up what each edge has refused, into one audit row for each credential and minute.

use std::collections::BTreeMap;

use aws_lc_rs::digest::{SHA256, digest};
use doorward_proto::{
    audit::v1::{AppendRequest, Outcome, Record},
    limits::v1::RateLimitedCount,
};
use doorward_protocol::call_detail::{CallDetail, RATE_LIMITED_EVENT, Reason};
use doorward_support::{db, time};
use sea_orm::entity::prelude::*;
use tonic::Status;

use crate::Limits;

const MINUTE: i64 = 60_000_000;
/// Longer than an edge keeps trying to report a count.
pub const KEEP_MICROS: i64 = 30 * MINUTE;

const STORE: &str = "INSERT INTO limit_refusals (record_id, time, count, reporter)
    SELECT value ->> 0, CAST(value ->> 1 AS BIGINT), CAST(value ->> 2 AS BIGINT), $2 FROM {rows} WHERE true
    ON CONFLICT (record_id, reporter) DO UPDATE SET count = excluded.count WHERE excluded.count > limit_refusals.count";
const ADD_UP: &str = "SELECT record_id, CAST(sum(count) AS BIGINT) FROM limit_refusals
    WHERE record_id IN (SELECT value ->> 0 FROM {rows}) GROUP BY record_id";

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "limit_refusals")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub record_id: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub reporter: String,
    pub time: i64,
    pub count: i64,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}

/// Counts only grow, here and in the trail, so reports may be repeated and may overtake each other.
pub async fn record(
    limits: &Limits,
    reporter: String,
    refusals: Vec<RateLimitedCount>,
) -> Result<(), Status> {
    if refusals.is_empty() {
        return Ok(());
    }
    let by_id = BTreeMap::from_iter(refusals.into_iter().map(|refusal| (record_id(&refusal), refusal)));
    let totals = add_up(limits, reporter, &by_id).await.map_err(db::unavailable)?;
    let records = by_id.into_iter().map(|(id, RateLimitedCount { caller, first_time, is_final, .. })| {
        let (caller, count) = (caller.unwrap_or_default(), totals.get(&id.to_string()).copied());
        Record {
            id: id.as_bytes().to_vec().into(),
            time: first_time,
            event: RATE_LIMITED_EVENT.to_owned(),
            workspace_id: caller.workspace_id,
            resource: caller.resource,
            subject: caller.subject,
            email: caller.email,
            client_id: caller.client_id,
            credential_id: caller.credential_id,
            outcome: Outcome::Denied.into(),
            detail: CallDetail { reason: Some(Reason::RateLimited), count, is_final, ..Default::default() }
                .encode(),
            ..Default::default()
        }
    });
    limits.audit.append(AppendRequest { records: records.collect() }).await.map(drop)
}

/// Stores one edge's counts, and returns those of all edges together.
async fn add_up(
    Limits { db, clock, .. }: &Limits,
    reporter: String,
    refusals: &BTreeMap<Uuid, RateLimitedCount>,
) -> Result<BTreeMap<String, u64>, DbErr> {
    let rows = Vec::from_iter(refusals.iter().map(|(id, refusal)| (id, clock.now(), refusal.count)));
    db.execute_raw(db::with_rows(db, STORE, &rows, [reporter.into()])?).await?;
    let totals = db.query_all_raw(db::with_rows(db, ADD_UP, &rows, [])?).await?;
    totals
        .iter()
        .map(|row| Ok((row.try_get_by_index(0)?, row.try_get_by_index::<i64>(1)?.unsigned_abs())))
        .collect()
}

/// The same on every replica.
fn record_id(refusal: &RateLimitedCount) -> Uuid {
    let minute = refusal.first_time.map_or(0, time::from_timestamp).div_euclid(MINUTE);
    let credential = refusal.caller.as_ref().map_or("", |caller| &caller.credential_id);
    let hash = digest(&SHA256, credential.as_bytes());
    let suffix = hash.as_ref().first_chunk().expect("SHA-256 has more than ten bytes");
    uuid::Builder::from_unix_timestamp_millis(minute.unsigned_abs() * 60_000, suffix).into_uuid()
}
