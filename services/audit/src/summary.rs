//! The overview, read from the tallies.

use std::collections::BTreeMap;

use doorward_proto::audit::v1::{Period, Share, SummarizeRequest, SummarizeResponse};
use doorward_support::{
    db::{self, Database},
    time,
};
use sea_orm::{ColumnTrait, ConnectionTrait, DbErr, EntityTrait, QueryFilter};
use tonic::Status;

use crate::{
    record, roll_up,
    tally::{self, Column, DAY, HOUR, dimension},
    unknown,
};

pub async fn of(db: &Database, now: i64, request: SummarizeRequest) -> Result<SummarizeResponse, Status> {
    if !(1..=366).contains(&request.days) {
        return Err(Status::invalid_argument("a summary covers from 1 to 366 days"));
    }
    let scope = record::name(request.workspace_id);
    let mut summary = read(db, now, &scope, request.days.into()).await.map_err(db::unavailable)?;
    unknown::add_to(&mut summary, db, &scope).await.map_err(db::unavailable)?;
    Ok(summary)
}

async fn read(db: &Database, now: i64, scope: &str, days: i64) -> Result<SummarizeResponse, DbErr> {
    let behind = roll_up::step(db).await?;
    let end = (now / DAY + 1) * DAY;
    let start = end - days * DAY;
    let (over_time, width) = if days == 1 { (dimension::HOURLY, HOUR) } else { (dimension::DAILY, DAY) };
    let bands = tally::Entity::find().filter(Column::Dimension.eq(over_time)).filter(Column::Scope.eq(scope));
    let bands = bands.filter(Column::Start.between(start, end - 1)).all(db).await?;
    let starts = (0..days * DAY / width).map(|index| start + index * width);
    let periods =
        starts.map(|start| period(start, bands.iter().filter(|band| band.start == start))).collect();
    Ok(SummarizeResponse {
        whole: Some(period(start, bands.iter())),
        periods,
        tools: shares(db, dimension::TOOL, scope, start, end).await?,
        people: shares(db, dimension::PERSON, scope, start, end).await?,
        clients: shares(db, dimension::CLIENT, scope, start, end).await?,
        behind,
    })
}

fn period<'a>(start: i64, tallies: impl Iterator<Item = &'a tally::Model>) -> Period {
    let (mut whole, mut bands) = (tally::Model::default(), BTreeMap::<&str, tally::Model>::new());
    for tally in tallies {
        whole.add(tally);
        bands.entry(&tally.name).or_default().add(tally);
    }
    // The mean of the band that holds the call of that rank.
    let percentile = |percent: i64| {
        let mut seen = 0;
        let band = bands.values().find(|band| {
            seen += band.timed;
            seen > 0 && seen * 100 >= whole.timed * percent
        });
        band.map_or(0, |band| (band.duration_micros / band.timed).unsigned_abs())
    };
    Period {
        start: Some(time::to_timestamp(start)),
        calls: whole.calls.unsigned_abs(),
        errors: whole.errors.unsigned_abs(),
        refusals: whole.refusals.unsigned_abs(),
        median_micros: percentile(50),
        p95_micros: percentile(95),
        unknown: 0,
    }
}

async fn shares(
    db: &Database,
    dimension: &str,
    scope: &str,
    start: i64,
    end: i64,
) -> Result<Vec<Share>, DbErr> {
    let select = "SELECT name, CAST(sum(calls) AS BIGINT), CAST(sum(errors) AS BIGINT),
          CAST(coalesce(sum(duration_micros) / nullif(sum(timed), 0), 0) AS BIGINT)
        FROM audit_tallies WHERE dimension = $1 AND scope = $2 AND start >= $3 AND start < $4
        GROUP BY name ORDER BY 2 DESC, name LIMIT 10";
    let values = [dimension.into(), scope.into(), start.into(), end.into()];
    let rows = db.query_all_raw(roll_up::sql(db, select, values)).await?;
    let shares = rows.iter().map(|row| -> Result<Share, DbErr> {
        let count = |index: usize| row.try_get_by_index::<i64>(index).map(i64::unsigned_abs);
        Ok(Share {
            name: row.try_get_by_index(0)?,
            calls: count(1)?,
            errors: count(2)?,
            mean_micros: count(3)?,
            unknown: 0,
        })
    });
    shares.collect()
}
