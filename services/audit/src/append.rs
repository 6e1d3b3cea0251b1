//! Commits a group of records in one statement.

use std::{collections::BTreeMap, sync::LazyLock};

use doorward_proto::audit::v1::{Outcome, Record};
use doorward_protocol::call_detail::RATE_LIMITED_EVENT;
use doorward_support::db::{self, Database};
use doorward_trace as trace;
use opentelemetry::metrics::Histogram;
use sea_orm::{ConnectionTrait, DbBackend};
use serde::Serialize;
use tonic::Status;

use crate::{record::Model, upgrade::UpgradeGuard};

const MAX_RECORDS: usize = 1_000;

static POSTGRES: LazyLock<String> = LazyLock::new(|| insert(DbBackend::Postgres, true));
static POSTGRES_IN_TURN: LazyLock<String> = LazyLock::new(|| insert(DbBackend::Postgres, false));
static SQLITE: LazyLock<String> = LazyLock::new(|| insert(DbBackend::Sqlite, false));

static BATCH_SIZE: LazyLock<Histogram<u64>> = LazyLock::new(|| {
    let meter = trace::meter();
    let histogram = meter.u64_histogram("doorward.audit.batch.size").with_unit("{record}");
    let bounds = vec![1., 2., 5., 10., 20., 50., 100., 200., 500.];
    histogram.with_description("Records in each audit commit").with_boundaries(bounds).build()
});

pub async fn commit(db: &Database, upgrade: &UpgradeGuard, records: Vec<Record>) -> Result<(), Status> {
    if records.len() > MAX_RECORDS {
        return Err(Status::invalid_argument(format!(
            "at most {MAX_RECORDS} records can be appended at once"
        )));
    }
    BATCH_SIZE.record(records.len() as u64, &[]);
    let unknown = Outcome::Unknown.to_string();
    // PostgreSQL lets a statement touch a row only once, and taking rows in id order cannot deadlock.
    let mut rows = BTreeMap::new();
    for record in records {
        let row = Model::try_from(record)?;
        if rows.get(&row.id).is_none_or(|earlier: &Model| earlier.outcome == unknown) {
            rows.insert(row.id, row);
        }
    }
    let rows = Vec::from_iter(rows.values().map(cells));
    let sql = match db.get_database_backend() {
        DbBackend::Postgres if upgrade.allows_concurrent_appends() => &POSTGRES,
        DbBackend::Postgres => &POSTGRES_IN_TURN,
        _ => &SQLITE,
    };
    let insert = db::with_rows(db, sql, &rows, []).map_err(db::unavailable)?;
    db.execute_raw(insert).await.map(drop).map_err(db::unavailable)
}

/// In the order of [`insert`]'s columns.
fn cells(row: &Model) -> impl Serialize {
    (
        row.id,
        row.time,
        row.duration_micros,
        row.upstream_status,
        &row.event,
        &row.workspace_id,
        &row.resource,
        &row.subject,
        &row.email,
        &row.client_id,
        &row.credential_id,
        &row.tool,
        &row.outcome,
        &row.trace_id,
        &row.detail,
        row.parent_id,
    )
}

/// PostgreSQL's default for `position` waits for other writers. SQLite needs the `WHERE` to tell an upsert from a join.
fn insert(backend: DbBackend, draws_position: bool) -> String {
    let (position, drawn) =
        if draws_position { (", position", ", nextval('audit_positions')") } else { ("", "") };
    let uuid = |cell| match backend {
        DbBackend::Postgres => format!("CAST(value ->> {cell} AS uuid)"),
        _ => format!("unhex(value ->> {cell}, '-')"),
    };
    let (id, parent_id) = (uuid(0), uuid(15));
    let json = if backend == DbBackend::Postgres { "jsonb" } else { "text" };
    let count = |row| format!("CAST(CAST({row}.detail AS {json}) ->> 'count' AS BIGINT)");
    let is_final = |row| format!("(CAST({row}.detail AS {json}) ->> 'final' IS NOT NULL)");
    let (new_count, old_count) = (count("excluded"), count("audit_records"));
    let (new_is_final, old_is_final) = (is_final("excluded"), is_final("audit_records"));
    let numbers: String = (1..4).map(|cell| format!(", CAST(value ->> {cell} AS BIGINT)")).collect();
    let texts: String = (4..15).map(|cell| format!(", value ->> {cell}")).collect();
    format!(
        "INSERT INTO audit_records (id, time, duration_micros, upstream_status, event, workspace_id, resource,
           subject, email, client_id, credential_id, tool, outcome, trace_id, detail, parent_id{position})
         SELECT {id}{numbers}{texts}, {parent_id}{drawn} FROM {{rows}} WHERE true
         ON CONFLICT (id) DO UPDATE SET outcome = excluded.outcome,
           position = CASE WHEN audit_records.outcome = 'unknown' THEN excluded.position
             WHEN {new_is_final} THEN excluded.position ELSE audit_records.position END,
           duration_micros = excluded.duration_micros, upstream_status = excluded.upstream_status,
           detail = excluded.detail
         WHERE CASE WHEN audit_records.event = '{RATE_LIMITED_EVENT}'
           THEN ({new_count}, {new_is_final}) > ({old_count}, {old_is_final})
           ELSE audit_records.outcome = 'unknown' END"
    )
}
