//! Counts the calls whose outcome is not known. They are few, and may yet get one, so they are read from the trail.

use doorward_proto::audit::v1::{Share, SummarizeResponse};
use doorward_support::time;
use sea_orm::{ConnectionTrait, DbErr, FromQueryResult, Statement};

use crate::{filter::TOOL_CALL, tally::HOUR};

#[derive(FromQueryResult)]
struct Group {
    start: i64,
    tool: String,
    person: String,
    client_id: String,
    calls: i64,
}

/// Adds them to a summary of `workspace_id`, or of all workspaces if that is empty.
pub async fn add_to(
    summary: &mut SummarizeResponse,
    db: &impl ConnectionTrait,
    workspace_id: &str,
) -> Result<(), DbErr> {
    let whole = summary.whole.get_or_insert_default();
    // Only the partial index of outcomes may be used, whose condition has to be repeated.
    let select = format!(
        "SELECT time / {HOUR} * {HOUR} AS start, tool, client_id, count(*) AS calls,
           CASE WHEN email = '' THEN subject ELSE lower(email) END AS person
         FROM audit_records WHERE outcome = 'unknown' AND outcome <> 'ok' AND time >= $1
           AND event || '' = '{TOOL_CALL}' AND $2 IN ('', workspace_id || '')
         GROUP BY 1, 2, 3, 5"
    );
    let since = time::from_timestamp(whole.start.unwrap_or_default());
    let select = Statement::from_sql_and_values(
        db.get_database_backend(),
        select,
        [since.into(), workspace_id.into()],
    );
    for group in Group::find_by_statement(select).all(db).await? {
        let calls = group.calls.unsigned_abs();
        whole.unknown += calls;
        let has_begun = |start: Option<_>| start.map(time::from_timestamp) <= Some(group.start);
        if let Some(period) = summary.periods.iter_mut().rfind(|period| has_begun(period.start)) {
            period.unknown += calls;
        }
        let add = |shares: &mut [Share], name: &str| {
            shares.iter_mut().filter(|share| share.name == name).for_each(|share| share.unknown += calls);
        };
        add(&mut summary.tools, &group.tool);
        add(&mut summary.people, &group.person);
        add(&mut summary.clients, &group.client_id);
    }
    Ok(())
}
