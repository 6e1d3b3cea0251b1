//! Commits a group of records in one statement.

use std::{collections::BTreeMap, sync::LazyLock};

use doorward_proto::{
    audit::v1::{Outcome, Record},
    trace,
};
use doorward_support::db;
use opentelemetry::metrics::Histogram;
use sea_orm::{ColumnTrait, DatabaseConnection, EntityTrait, IntoActiveModel, NotSet, sea_query::OnConflict};
use tonic::Status;

use crate::record::{ActiveModel, Column, Entity, Model};

const MAX_RECORDS: usize = 1_000;

static BATCH_SIZE: LazyLock<Histogram<u64>> = LazyLock::new(|| {
    let meter = trace::meter();
    let histogram = meter.u64_histogram("doorward.audit.batch.size").with_unit("{record}");
    let bounds = vec![1., 2., 5., 10., 20., 50., 100., 200., 500.];
    histogram.with_description("Records in each audit commit").with_boundaries(bounds).build()
});

pub async fn commit(db: &DatabaseConnection, records: Vec<Record>) -> Result<(), Status> {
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
    let mut supply_outcome = OnConflict::column(Column::Id);
    supply_outcome
        .update_columns([Column::Position, Column::Outcome, Column::DurationMicros, Column::UpstreamStatus])
        .action_and_where(Column::Outcome.eq(unknown));
    let unnumbered = |row: Model| ActiveModel { position: NotSet, ..row.into_active_model() };
    Entity::insert_many(rows.into_values().map(unnumbered))
        .on_conflict(supply_outcome)
        .exec_without_returning(db)
        .await
        .map_err(db::unavailable)?;
    Ok(())
}
