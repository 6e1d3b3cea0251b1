//! No result leaves without its audit row, and no write starts without one.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::http::StatusCode;
use futures_util::future::join_all;
use nix::sys::signal::Signal;
use sea_orm::ConnectionTrait;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::harness::{Client, Site, Stack, eventually, text};

const BREAK_AUDIT: &str = "ALTER TABLE audit_records RENAME TO out_of_reach";
const MEND_AUDIT: &str = "ALTER TABLE out_of_reach RENAME TO audit_records";

/// Holds the API's replies for `id` until the test adds a permit.
fn hold(stack: &Stack, id: &str) -> Arc<Semaphore> {
    let gate = Arc::new(Semaphore::new(0));
    let held = Arc::clone(&gate);
    stack.api.reply_with(id, move || {
        let gate = Arc::clone(&held);
        async move { gate.acquire().await.map(|_| "done").unwrap() }
    });
    gate
}

async fn requests_arrive(stack: &Stack, count: usize) {
    eventually("the API is called", async || (stack.api.received().len() >= count).then_some(())).await;
}

async fn outcomes_become(site: &Site, wanted: &[&str]) {
    let outcomes = async || site.calls().await.iter().map(|row| row["outcome"].clone()).collect::<Vec<_>>();
    eventually("the outcomes are recorded", async || (outcomes().await == wanted).then_some(())).await;
}

on_each_database!(every_call_has_one_row_whatever_became_of_it);
async fn every_call_has_one_row_whatever_became_of_it(site: Site) {
    let stack = Stack::start(site, "").await;
    let Stack { site, api, client, server } = &stack;
    api.reply("missing", StatusCode::NOT_FOUND);
    let reader = Client::new(&server.url, &site.token("editor@example.com", "mcp:read").await);
    let trace_id = "4bf92f3577b34da6a3ce929d0e0e4736";

    let traced = client.call_request("get_thing", json!({ "id": "private-argument" }));
    Client::send(traced.header("traceparent", format!("00-{trace_id}-00f067aa0ba902b7-01"))).await;
    assert!(api.last().headers()["traceparent"].to_str().unwrap().contains(trace_id));
    stack.put("1").await;
    stack.get("missing").await;
    client.call("get_thing", json!({})).await;
    Client::send(client.call_request("no_such_tool", json!({}))).await;
    Client::send(reader.call_request("put_thing", json!({ "id": "1" }))).await;

    let rows = site.calls().await;
    let summary: Vec<_> =
        rows.iter().map(|row| json!([row["tool"], row["outcome"], row["upstream_status"]])).collect();
    assert_eq!(
        summary,
        [
            json!(["get_thing", "ok", 200]),
            json!(["put_thing", "ok", 200]),
            json!(["get_thing", "error", 404]),
            json!(["get_thing", "invalid", null]),
            json!(["no_such_tool", "denied", null]),
            json!(["put_thing", "denied", null]),
        ]
    );
    assert_eq!(rows[0]["trace_id"], trace_id);
    assert_eq!(rows[1]["trace_id"].as_str().unwrap().len(), 32);
    assert_eq!(rows[0]["subject"], site.list(&["user", "list"]).await[0]["id"]);
    assert!(!Value::from(rows).to_string().contains("private-argument"));

    let filtered = async |args: &[&str]| site.list(&[&["audit", "list"], args].concat()).await.len();
    assert_eq!(filtered(&["--tool", "put_thing", "--user", "Editor@example.com", "--since", "1h"]).await, 2);
    assert_eq!(filtered(&["--limit", "3"]).await, 3);
    assert_eq!(filtered(&["--since", "2999-01-01"]).await, 0);
    assert_eq!(filtered(&["--user", "nobody@example.com"]).await, 0);
}

on_each_database!(killing_the_server_under_load_loses_no_row);
async fn killing_the_server_under_load_loses_no_row(site: Site) {
    let mut stack = Stack::start(site, "").await;
    let answered = Mutex::new(Vec::new());
    let load = join_all((1..=32_u64).map(|worker| {
        let (client, answered) = (stack.client.clone(), &answered);
        async move {
            for round in 0..10_000_u64 {
                // The trace id ties together a call, its request to the API and its row.
                let id = format!("{worker:016x}{round:016x}");
                let call =
                    client.call_request(["get_thing", "put_thing"][round as usize % 2], json!({ "id": id }));
                let Ok(response) =
                    call.header("traceparent", format!("00-{id}-{worker:016x}-00")).send().await
                else {
                    return;
                };
                if response
                    .json::<Value>()
                    .await
                    .is_ok_and(|it| it["result"]["structuredContent"]["ok"] == true)
                {
                    answered.lock().unwrap().push(id);
                }
            }
        }
    }));
    let kill = async {
        eventually("the load is under way", async || (answered.lock().unwrap().len() > 300).then_some(()))
            .await;
        stack.server.stop(Signal::SIGKILL).await
    };
    tokio::join!(load, kill);

    let rows = stack.site.calls().await;
    let outcomes: HashMap<_, _> =
        rows.iter().map(|row| (row["trace_id"].as_str().unwrap(), &row["outcome"])).collect();
    assert_eq!(outcomes.len(), rows.len(), "a call has two rows");
    for id in answered.into_inner().unwrap() {
        assert!(outcomes.contains_key(id.as_str()), "the answered call {id} has no row");
    }
    for write in stack.api.received().iter().filter(|request| request.method() == "PUT") {
        let outcome = outcomes.get(write.uri().path().trim_start_matches("/v1/things/"));
        assert!(outcome.is_some_and(|it| *it == "ok" || *it == "unknown"), "{} has {outcome:?}", write.uri());
    }
}

#[tokio::test]
async fn a_crash_during_a_write_leaves_its_outcome_unknown() {
    let mut stack = Stack::start(Site::new(), "").await;
    let _gate = hold(&stack, "1");
    tokio::spawn(stack.client.call_request("put_thing", json!({ "id": "1" })).send());
    requests_arrive(&stack, 1).await;
    stack.server.stop(Signal::SIGKILL).await;

    assert_eq!(stack.site.calls().await[0]["outcome"], "unknown");
}

on_each_database!(without_the_audit_trail_writes_do_not_start_and_reads_return_no_data);
async fn without_the_audit_trail_writes_do_not_start_and_reads_return_no_data(site: Site) {
    let stack = Stack::start(site, "").await;
    stack.api.reply("1", "confidential");
    let db = stack.site.database().await;
    db.execute_unprepared(BREAK_AUDIT).await.unwrap();

    for result in [stack.get("1").await, stack.put("1").await] {
        assert_eq!(result["isError"], true);
        assert!(text(&result).contains("Retry"), "{result}");
        assert!(!["confidential", "audit_records"].iter().any(|word| result.to_string().contains(word)));
    }
    assert!(stack.api.received().iter().all(|request| request.method() == "GET"));

    db.execute_unprepared(MEND_AUDIT).await.unwrap();
    assert_eq!(text(&stack.put("1").await), "confidential");
}

on_each_database!(a_write_that_was_carried_out_is_answered_and_its_outcome_follows);
async fn a_write_that_was_carried_out_is_answered_and_its_outcome_follows(site: Site) {
    let stack = Stack::start(site, "").await;
    let (gate, db) = (hold(&stack, "1"), stack.site.database().await);
    let break_audit = async {
        requests_arrive(&stack, 1).await;
        db.execute_unprepared(BREAK_AUDIT).await.unwrap();
        gate.add_permits(1);
    };
    let (result, ()) = tokio::join!(stack.put("1"), break_audit);
    assert_eq!(text(&result), "done");

    db.execute_unprepared(MEND_AUDIT).await.unwrap();
    outcomes_become(&stack.site, &["ok"]).await;
}

#[tokio::test]
async fn a_caller_who_hangs_up_does_not_cancel_the_record() {
    let stack = Stack::start(Site::new(), "").await;
    let gate = hold(&stack, "1");
    for (arrived, tool) in [(1, "put_thing"), (2, "get_thing")] {
        let call = tokio::spawn(stack.client.call_request(tool, json!({ "id": "1" })).send());
        requests_arrive(&stack, arrived).await;
        call.abort();
    }
    outcomes_become(&stack.site, &["unknown", "cancelled"]).await;
    gate.add_permits(1);
    outcomes_become(&stack.site, &["ok", "cancelled"]).await;
}

#[tokio::test]
async fn sigterm_lets_a_call_finish() {
    let mut stack = Stack::start(Site::new(), "").await;
    let gate = hold(&stack, "1");
    let call = tokio::spawn(Client::send(stack.client.call_request("put_thing", json!({ "id": "1" }))));
    requests_arrive(&stack, 1).await;
    let release = async {
        tokio::time::sleep(Duration::from_millis(300)).await;
        gate.add_permits(1);
    };

    assert!(tokio::join!(stack.server.stop(Signal::SIGTERM), release).0.success());
    assert_eq!(text(&call.await.unwrap()["result"]), "done");
    assert_eq!(stack.site.calls().await[0]["outcome"], "ok");
}

#[tokio::test]
async fn a_tool_name_cannot_write_to_the_operators_terminal() {
    let stack = Stack::start(Site::new(), "").await;
    stack.site.fails(1, &["tools", "call", "x\u{1b}[2J\ny", "--user", "editor@example.com"]).await;

    assert!(stack.site.ok(&["audit", "list"]).await.contains(r"x\u{1b}[2J\ny"));
}
