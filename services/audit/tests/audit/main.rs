//! The audit service through its gRPC client, on each database.
#![cfg(test)]

#[macro_use(on_each_database)]
extern crate doorward_support;

mod concurrency;
mod reports;
mod text_search;

use std::time::Duration;

use doorward_audit::Audit;
use doorward_channel::Channel;
use doorward_proto::{
    Timestamp,
    audit::v1::{AppendRequest, Outcome, QueryRequest, Record, audit_service_client::AuditServiceClient},
};
use doorward_support::{Clock, testing::TestDatabase};
use uuid::Uuid;

struct Trail(AuditServiceClient<Channel>, Channel);

impl Trail {
    async fn on(database: &TestDatabase) -> Self {
        let db = database.connect().await.unwrap();
        doorward_migrations::migrate(&db).await.unwrap();
        Self::of(&Audit::new(db, Clock::default()))
    }

    fn of(audit: &Audit) -> Self {
        let channel = Channel::local(audit.routes()).for_console().with_deadline(Duration::from_secs(60));
        Self(channel.clone().audit(), channel)
    }

    async fn append(&mut self, records: impl IntoIterator<Item = Record>) {
        self.0.append(AppendRequest { records: records.into_iter().collect() }).await.unwrap();
    }

    async fn find(&mut self, mut request: QueryRequest) -> Vec<Record> {
        let mut records = Vec::new();
        loop {
            let page = self.0.query(request.clone()).await.unwrap().into_inner();
            records.extend(page.records);
            if page.next_page_token.is_empty() {
                return records;
            }
            request.page_token = page.next_page_token;
        }
    }
}

fn record(seconds: i64, outcome: Outcome) -> Record {
    Record {
        id: Uuid::now_v7().as_bytes().to_vec().into(),
        time: Some(Timestamp { seconds, nanos: 1_000 }),
        outcome: outcome.into(),
        ..Default::default()
    }
}

on_each_database!(an_outcome_is_supplied_once_in_whatever_order_retries_arrive);
async fn an_outcome_is_supplied_once_in_whatever_order_retries_arrive(database: TestDatabase) {
    let mut trail = Trail::on(&database).await;
    let intent = record(1, Outcome::Unknown);
    let done = Record { outcome: Outcome::Ok.into(), upstream_status: 201, ..intent.clone() };
    let forged = Record { outcome: Outcome::Denied.into(), ..intent.clone() };

    trail.append([intent.clone()]).await;
    trail.append([intent.clone(), done.clone(), intent.clone()]).await;
    trail.append([intent]).await;
    trail.append([forged]).await;
    trail.append([]).await;

    assert_eq!(trail.find(QueryRequest::default()).await, [done]);
}

on_each_database!(pages_give_each_record_once_newest_first_even_when_times_tie);
async fn pages_give_each_record_once_newest_first_even_when_times_tie(database: TestDatabase) {
    let mut trail = Trail::on(&database).await;
    let mut records: Vec<_> = (0..1_000).map(|n| record(n / 100, Outcome::Ok)).collect();
    trail.append(records.clone()).await;

    records.reverse();
    assert_eq!(trail.find(QueryRequest { page_size: 70, ..Default::default() }).await, records);
}

on_each_database!(each_filter_narrows_the_trail);
async fn each_filter_narrows_the_trail(database: TestDatabase) {
    let mut trail = Trail::on(&database).await;
    let wanted = Record {
        workspace_id: "w".into(),
        tool: "t".into(),
        subject: "s".into(),
        email: "Editor@example.com".into(),
        client_id: "c".into(),
        event: "e".into(),
        ..record(2, Outcome::Error)
    };
    trail.append([record(1, Outcome::Ok), wanted.clone()]).await;

    let all = QueryRequest::default;
    for request in [
        QueryRequest { workspace_id: "w".into(), ..all() },
        QueryRequest { tool: "t".into(), ..all() },
        QueryRequest { subject: "s".into(), ..all() },
        QueryRequest { email: "editor@EXAMPLE.com".into(), ..all() },
        QueryRequest { client_id: "c".into(), ..all() },
        QueryRequest { event: "e".into(), ..all() },
        QueryRequest { outcome: Outcome::Error.into(), ..all() },
        QueryRequest { since: wanted.time, ..all() },
    ] {
        assert_eq!(trail.find(request).await, std::slice::from_ref(&wanted));
    }
}

on_each_database!(a_hostile_tool_name_does_not_fail_its_group);
async fn a_hostile_tool_name_does_not_fail_its_group(database: TestDatabase) {
    let mut trail = Trail::on(&database).await;
    let tool = format!("\0{}", "é".repeat(100_000));
    trail.append([record(1, Outcome::Ok), Record { tool, ..record(2, Outcome::Denied) }]).await;

    let stored = trail.find(QueryRequest::default()).await;
    assert_eq!(stored.len(), 2);
    assert_eq!(stored[0].tool, format!("\u{fffd}{}", "é".repeat(158)));
}
