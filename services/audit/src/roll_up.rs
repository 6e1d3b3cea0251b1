//! Adds committed records to the tallies, away from any call's path. The tallies and the position that they have
//! reached change in one transaction, so each record counts once however many replicas do this.

use std::{collections::BTreeMap, convert::Infallible, sync::LazyLock, time::Duration};

use doorward_support::db::{Database, Transaction, begin_write, with_rows};
use sea_orm::{
    ColumnTrait, ConnectionTrait, DbErr, EntityTrait, FromQueryResult, IntoActiveModel, QueryFilter,
    Statement, Value,
};
use uuid::Uuid;

use crate::{
    changes::{self, Next},
    filter::TOOL_CALL,
    tally::{self, DAY, HOUR, dimension, open},
};

const INTERVAL: Duration = Duration::from_secs(2);
/// Between steps, so that appends get their turn at the database.
const PAUSE: Duration = Duration::from_millis(10);
const BATCH: i64 = 5_000;
/// Few, because each connection keeps a prepared statement for every length that it has met.
const ROWS_IN_A_STATEMENT: usize = 32;

/// The database merges like records, so that a busy trail costs few rows to read. Each band of durations is a
/// quarter longer than the one before, and a duration counts for at most a day, so that no sum overflows.
static GROUPS: LazyLock<String> = LazyLock::new(|| {
    let limits = std::iter::successors(Some(100_i64), |limit| Some(limit * 5 / 4)).take(72).enumerate();
    let bands: String =
        limits.map(|(band, limit)| format!(" WHEN duration_micros < {limit} THEN '{band:02}'")).collect();
    format!(
        "SELECT r.time / {HOUR} * {HOUR} AS start, workspace_id, subject, lower(email) AS email, client_id, tool,
           event, outcome, CASE{bands} ELSE '99' END AS band, o.id IS NOT NULL AS was_counted,
           CASE WHEN outcome = 'unknown' OR o.id IS NOT NULL THEN r.id END AS open_id,
           count(*) AS records,
           CAST(sum(CASE WHEN duration_micros < {DAY} THEN duration_micros ELSE {DAY} END) AS BIGINT) AS duration
         FROM audit_records r LEFT JOIN audit_open_calls o ON o.id = r.id
         WHERE r.position > $1 AND r.position <= $2
         GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11"
    )
});

#[derive(FromQueryResult)]
struct Group {
    start: i64,
    workspace_id: String,
    subject: String,
    email: String,
    client_id: String,
    tool: String,
    event: String,
    outcome: String,
    band: String,
    was_counted: bool,
    /// Of a record whose outcome is or was `unknown`, which is a group by itself.
    open_id: Option<Uuid>,
    records: i64,
    duration: i64,
}

impl Group {
    fn counts(&self) -> tally::Model {
        let only =
            |outcomes: &[&str], count| if outcomes.contains(&self.outcome.as_str()) { count } else { 0 };
        tally::Model {
            calls: if self.was_counted { 0 } else { self.records },
            errors: only(&["error"], self.records),
            refusals: only(&["denied", "invalid"], self.records),
            timed: only(&["ok", "error"], self.records),
            duration_micros: only(&["ok", "error"], self.duration),
            ..Default::default()
        }
    }
}

pub async fn regularly(db: &Database) -> Infallible {
    let mut failing = false;
    loop {
        let outcome = step(db).await;
        if !failing && let Err(cause) = &outcome {
            tracing::warn!(%cause, "the overview's counts wait until the database answers");
        }
        failing = outcome.is_err();
        tokio::time::sleep(if matches!(outcome, Ok(true)) { PAUSE } else { INTERVAL }).await;
    }
}

/// Counts the next batch of records, and says whether more were waiting.
pub async fn step(db: &Database) -> Result<bool, DbErr> {
    let tallied = db.query_one_raw(sql(db, "SELECT position FROM audit_tallied", [])).await?;
    let after: i64 = tallied.map(|row| row.try_get_by_index(0)).transpose()?.unwrap_or_default();
    let (end, has_more) = match changes::next(db, after, BATCH).await? {
        Next::Nothing => return Ok(false),
        Next::Unsettled => return Ok(true),
        Next::Batch { end, has_more } => (end, has_more),
    };
    let groups = Group::find_by_statement(sql(db, &GROUPS, [after.into(), end.into()])).all(db).await?;
    let tallies = tallies(&groups);

    let transaction = begin_write(db).await?;
    let advance = "UPDATE audit_tallied SET position = $1, settled = $1 WHERE position = $2";
    // Otherwise another replica has counted them.
    if transaction.execute_raw(sql(db, advance, [end.into(), after.into()])).await?.rows_affected() == 1 {
        add(&transaction, &tallies).await?;
        keep_open(&transaction, &groups).await?;
    }
    transaction.commit().await?;
    Ok(has_more)
}

fn tallies(groups: &[Group]) -> Vec<tally::Model> {
    let mut tallies = BTreeMap::<(&str, &str, i64, &str), tally::Model>::new();
    for group in groups {
        let day = group.start - group.start.rem_euclid(DAY);
        if !group.email.is_empty() {
            tallies.entry((dimension::EMAIL, &group.email, day, &group.subject)).or_default();
        }
        if group.event != TOOL_CALL {
            continue;
        }
        let person = if group.email.is_empty() { &group.subject } else { &group.email };
        let counts = group.counts();
        for (dimension, start, name) in [
            (dimension::HOURLY, group.start, &group.band),
            (dimension::DAILY, day, &group.band),
            (dimension::TOOL, day, &group.tool),
            (dimension::PERSON, day, person),
            (dimension::CLIENT, day, &group.client_id),
        ] {
            for scope in Some(group.workspace_id.as_str()).filter(|id| !id.is_empty()).into_iter().chain([""])
            {
                tallies.entry((dimension, scope, start, name)).or_default().add(&counts);
            }
        }
    }
    let rows = tallies.into_iter().map(|((dimension, scope, start, name), counts)| tally::Model {
        dimension: dimension.to_owned(),
        scope: scope.to_owned(),
        start,
        name: name.to_owned(),
        ..counts
    });
    rows.collect()
}

async fn add(db: &Transaction, tallies: &[tally::Model]) -> Result<(), DbErr> {
    let add_up = "INSERT INTO audit_tallies (dimension, scope, name, start, calls, errors, refusals, timed, duration_micros)
        SELECT value ->> 0, value ->> 1, value ->> 2, CAST(value ->> 3 AS BIGINT), CAST(value ->> 4 AS BIGINT),
          CAST(value ->> 5 AS BIGINT), CAST(value ->> 6 AS BIGINT), CAST(value ->> 7 AS BIGINT), CAST(value ->> 8 AS BIGINT)
        FROM {rows} WHERE true
        ON CONFLICT (dimension, scope, start, name) DO UPDATE SET
          calls = audit_tallies.calls + excluded.calls, errors = audit_tallies.errors + excluded.errors,
          refusals = audit_tallies.refusals + excluded.refusals, timed = audit_tallies.timed + excluded.timed,
          duration_micros = audit_tallies.duration_micros + excluded.duration_micros";
    let rows = Vec::from_iter(tallies.iter().map(|it| {
        (
            &it.dimension,
            &it.scope,
            &it.name,
            it.start,
            it.calls,
            it.errors,
            it.refusals,
            it.timed,
            it.duration_micros,
        )
    }));
    db.execute_raw(with_rows(db, add_up, &rows, [])?).await.map(drop)
}

async fn keep_open(db: &Transaction, groups: &[Group]) -> Result<(), DbErr> {
    let (mut opened, mut closed) = (Vec::new(), Vec::new());
    for group in groups {
        match (group.open_id, group.was_counted, group.outcome == "unknown") {
            (Some(id), false, true) => opened.push(open::Model { id, time: group.start }.into_active_model()),
            (Some(id), true, false) => closed.push(id),
            _ => {}
        }
    }
    for rows in opened.chunks(ROWS_IN_A_STATEMENT) {
        open::Entity::insert_many(rows.to_vec()).exec_without_returning(db).await?;
    }
    for ids in closed.chunks(ROWS_IN_A_STATEMENT) {
        open::Entity::delete_many().filter(open::Column::Id.is_in(ids.to_vec())).exec(db).await?;
    }
    Ok(())
}

/// The subjects that records have named with this email, whether or not those are counted yet.
pub async fn subjects_with(db: &Database, email: &str) -> Result<Vec<String>, DbErr> {
    // The upper bound tells a planner that the range is narrow.
    let select = "SELECT name FROM audit_tallies WHERE dimension = $1 AND scope = lower($2)
        UNION SELECT subject FROM audit_records WHERE lower(email) = lower($3)
        AND position > (SELECT position FROM audit_tallied) AND position <= (SELECT max(position) FROM audit_records)";
    let rows =
        db.query_all_raw(sql(db, select, [dimension::EMAIL.into(), email.into(), email.into()])).await?;
    rows.iter().map(|row| row.try_get_by_index(0)).collect()
}

pub fn sql<const N: usize>(db: &Database, text: &str, values: [Value; N]) -> Statement {
    Statement::from_sql_and_values(db.get_database_backend(), text, values)
}
