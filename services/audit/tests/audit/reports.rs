//! Counting, following, searching with several filters, and exporting.

use doorward_audit::Audit;
use doorward_proto::audit::v1::{
    ListChangesRequest, Outcome, QueryRequest, Record, SummarizeRequest, SummarizeResponse,
};
use doorward_protocol::export::{self, Format};
use doorward_support::{Clock, housekeeping, testing::TestDatabase, time};
use futures_util::{TryStreamExt, future::join_all};

use crate::{Trail, record};

pub fn call(workspace: &str, tool: &str, outcome: Outcome, duration_micros: u64) -> Record {
    Record {
        event: "tool.call".into(),
        workspace_id: workspace.into(),
        subject: "usr_1".into(),
        email: "Editor@example.com".into(),
        tool: tool.into(),
        duration_micros,
        ..record(Clock::default().now() / 1_000_000, outcome)
    }
}

impl Trail {
    async fn summary(&self, workspace: &str) -> SummarizeResponse {
        let request = SummarizeRequest { workspace_id: workspace.into(), days: 366 };
        self.1.clone().reports().summarize(request).await.unwrap().into_inner()
    }

    /// Calls, errors and refusals.
    pub async fn counts(&self, workspace: &str) -> (u64, u64, u64) {
        let whole = self.summary(workspace).await.whole.unwrap();
        (whole.calls, whole.errors, whole.refusals)
    }

    pub async fn changes(&self, after: Option<i64>) -> (Vec<Record>, i64) {
        let reply = self.1.clone().reports().list_changes(ListChangesRequest { filters: None, after }).await;
        let reply = reply.unwrap().into_inner();
        (reply.records, reply.position)
    }
}

on_each_database!(a_call_counts_once_whenever_its_outcome_and_retries_arrive);
async fn a_call_counts_once_whenever_its_outcome_and_retries_arrive(database: TestDatabase) {
    let mut trail = Trail::on(&database).await;
    let (slow, quick) = (call("a", "put", Outcome::Unknown, 0), call("b", "put", Outcome::Unknown, 0));
    let failed = |intent: &Record| Record { outcome: Outcome::Error.into(), ..intent.clone() };
    let event = Record { event: "token.revoked".into(), ..call("a", "", Outcome::Ok, 0) };
    trail.append([slow.clone(), quick.clone(), event, call("a", "x", Outcome::Denied, 1)]).await;
    trail.append([failed(&quick)]).await;
    assert_eq!(trail.counts("").await, (3, 1, 1));

    let (a, b) = (trail.summary("a").await, trail.summary("b").await);
    assert_eq!((a.whole.unwrap().unknown, a.periods[365].unknown, a.people[0].unknown), (1, 1, 1));
    assert_eq!(b.whole.unwrap().unknown, 0);

    trail.append([slow.clone(), failed(&quick)]).await;
    assert_eq!(trail.counts("").await, (3, 1, 1));
    for _ in 0..2 {
        trail.append([failed(&slow)]).await;
        assert_eq!(trail.counts("").await, (3, 2, 1));
    }
    assert_eq!((trail.counts("a").await, trail.counts("b").await), ((2, 1, 1), (1, 1, 0)));
    let by_email = QueryRequest::about("editor@EXAMPLE.com".into());
    assert_eq!(trail.find(by_email).await.len(), 4);
}

on_each_database!(a_summary_has_percentiles_and_ranks_and_is_pruned_with_the_records);
async fn a_summary_has_percentiles_and_ranks_and_is_pruned_with_the_records(database: TestDatabase) {
    let mut trail = Trail::on(&database).await;
    trail
        .append((1..=100).map(|n| call("a", if n > 70 { "slow" } else { "quick" }, Outcome::Ok, n * 1_000)))
        .await;
    let long_ago = Some(time::to_timestamp(Clock::default().now() - 40 * 86_400_000_000));
    trail.append([Record { time: long_ago, ..call("a", "old", Outcome::Unknown, 0) }]).await;

    let summary = trail.summary("a").await;
    let whole = summary.whole.unwrap();
    assert!((40_000..=62_500).contains(&whole.median_micros), "{whole:?}");
    assert!((76_000..=100_000).contains(&whole.p95_micros), "{whole:?}");
    let tools: Vec<_> = summary.tools.iter().map(|it| (it.name.as_str(), it.calls, it.mean_micros)).collect();
    assert_eq!(tools, [("quick", 70, 35_500), ("slow", 30, 85_500), ("old", 1, 0)]);
    assert_eq!((summary.people[0].name.as_str(), summary.people[0].calls), ("editor@example.com", 101));
    assert_eq!(summary.periods.iter().map(|period| period.calls).sum::<u64>(), 101);

    let db = database.connect().await.unwrap();
    for job in Audit::new(db.clone(), Clock::default()).housekeeping(&housekeeping::Settings::default()) {
        assert!(job.run_if_due(&db, &Clock::default(), 1_000).await.unwrap() > 0);
    }
    assert_eq!(trail.counts("a").await, (100, 0, 0));
}

on_each_database!(racing_replicas_neither_count_a_record_twice_nor_hide_one_from_a_follower);
async fn racing_replicas_neither_count_a_record_twice_nor_hide_one_from_a_follower(database: TestDatabase) {
    let follower = Trail::on(&database).await;
    let replica = async |size: usize| {
        let mut trail = Trail::on(&database).await;
        for _ in 0..10 {
            trail.append((0..size).map(|_| call("a", "get", Outcome::Ok, 1))).await;
            trail.summary("").await;
        }
    };
    let (mut position, mut seen) = (follower.changes(None).await.1, 0);
    let mut follow = async || {
        let records;
        (records, position) = follower.changes(Some(position)).await;
        seen += records.len();
    };
    tokio::select! {
        _ = join_all([60, 1, 1, 1].map(&replica)) => {}
        () = async { loop { follow().await } } => {}
    }
    follow().await;
    assert_eq!((seen, follower.counts("").await.0), (630, 630));
}

on_each_database!(a_follower_gets_a_record_with_an_old_time_and_an_outcome_that_comes_later);
async fn a_follower_gets_a_record_with_an_old_time_and_an_outcome_that_comes_later(database: TestDatabase) {
    let mut trail = Trail::on(&database).await;
    let late = record(1, Outcome::Unknown);
    trail.append([record(9, Outcome::Ok)]).await;
    let mut position = trail.changes(None).await.1;
    for record in [late.clone(), Record { outcome: Outcome::Ok.into(), ..late }] {
        trail.append([record.clone()]).await;
        let records;
        (records, position) = trail.changes(Some(position)).await;
        assert_eq!(records, [record]);
    }
}

on_each_database!(filters_that_seldom_meet_give_every_match_on_the_first_page);
async fn filters_that_seldom_meet_give_every_match_on_the_first_page(database: TestDatabase) {
    let mut trail = Trail::on(&database).await;
    let meets = |n: i64| n % 1_100 == 0;
    let records = (0..3_000).map(|n| Record {
        tool: if n % 2 == 0 { "t" } else { "" }.into(),
        ..record(n / 7, if n % 2 == 1 || meets(n) { Outcome::Error } else { Outcome::Ok })
    });
    let records: Vec<_> = records.collect();
    for group in records.chunks(1_000) {
        trail.append(group.to_vec()).await;
    }
    let request =
        QueryRequest { tool: "t".into(), outcome: Outcome::Error.into(), page_size: 5, ..Default::default() };
    let page = trail.0.query(request).await.unwrap().into_inner();
    assert_eq!(page.records, [2_200, 1_100, 0].map(|n: usize| records[n].clone()));
    assert_eq!((page.searched_back_to, page.next_page_token.as_str()), (None, ""));
}

on_each_database!(an_email_that_two_accounts_have_had_fills_its_page_however_long_ago_that_was);
async fn an_email_that_two_accounts_have_had_fills_its_page_however_long_ago_that_was(
    database: TestDatabase,
) {
    let mut trail = Trail::on(&database).await;
    let by = |subject: &str, seconds| Record {
        subject: subject.into(),
        email: "editor@example.com".into(),
        ..record(seconds, Outcome::Ok)
    };
    let theirs = [by("new", 4), by("old", 3), by("new", 2), by("old", 1)];
    trail.append(theirs.clone()).await;
    for start in [10, 1_010] {
        trail.append((start..start + 1_000).map(|seconds| record(seconds, Outcome::Ok))).await;
    }
    let request = QueryRequest { page_size: 3, ..QueryRequest::about("Editor@example.com".into()) };
    assert_eq!(trail.0.query(request.clone()).await.unwrap().into_inner().records, theirs[..3]);
    assert_eq!(trail.find(request).await, theirs);
}

#[tokio::test]
async fn no_exported_cell_is_a_formula() {
    let database = TestDatabase::sqlite();
    let mut trail = Trail::on(&database).await;
    let cells = [
        ("=1+1", r#""'=1+1""#),
        (" @SUM(A1)", r#""' @SUM(A1)""#),
        ("\t-2", "\"'\t'-2\""),
        ("a;+b", r#""a;'+b""#),
        ("a,\"b\"\nc", "\"a,\"\"b\"\"\nc\""),
        ("get-thing", r#""get-thing""#),
    ];
    trail.append(cells.map(|(tool, _)| call("a", tool, Outcome::Denied, 1))).await;
    let parts: Vec<_> =
        export::stream(trail.1.clone(), QueryRequest::default(), Format::Csv).try_collect().await.unwrap();
    let csv = String::from_utf8(parts.concat()).unwrap();
    assert!(csv.starts_with(r#""id","time","event","tool","outcome","#));
    for (_, cell) in cells {
        assert!(csv.contains(&format!("\"tool.call\",{cell},\"denied\"")), "{cell} in {csv}");
    }
}
