//! Shares of memory and of stored results. `tests/deployment` measures the process under the default budget.

use axum::{Json, body::Body, http::header, response::IntoResponse};
use futures_util::{StreamExt, stream};
use sea_orm::{ConnectionTrait, Statement, TransactionTrait};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::harness::{Client, Site, Stack, eventually, text};

/// A share of 4 MiB for calls, which a reply of 1 MiB fills.
const SMALL_BUDGET: &str = "timeout = '50s'\n[server]\nmemory_budget_bytes = 16777216";
const MIB: usize = 1 << 20;

/// The API sends half of `stalled`, and the rest when the token is cancelled.
fn stall(stack: &Stack) -> CancellationToken {
    let (resume, half) = (CancellationToken::new(), || Ok::<_, std::io::Error>(vec![b'a'; MIB / 2]));
    let resumed = resume.clone();
    stack.api.reply_with("stalled", move || {
        let rest = stream::once(resumed.clone().cancelled_owned()).map(move |()| half());
        let headers =
            [(header::CONTENT_LENGTH, MIB.to_string()), (header::CONTENT_TYPE, "text/plain".into())];
        std::future::ready((headers, Body::from_stream(stream::iter([half()]).chain(rest))))
    });
    resume
}

async fn until_refused(stack: &Stack) -> Value {
    eventually("the share is used", async || {
        Some(stack.get("probe").await).filter(|it| it["isError"] == true)
    })
    .await
}

#[tokio::test]
async fn past_their_share_a_caller_is_refused_before_anything_is_sent_and_others_are_not() {
    let stack = Stack::start(Site::new(), SMALL_BUDGET).await;
    let other = Client::new(&stack.server.url, &stack.site.person("viewer", "mcp:read").await);
    let resume = stall(&stack);
    let meanwhile = async {
        until_refused(&stack).await;
        assert!(text(&stack.put("refused").await).starts_with("Nothing was sent"));
        assert!(stack.api.received().iter().all(|it| !it.uri().path().ends_with("refused")));
        assert_ne!(other.call("get_thing", json!({ "id": "a" })).await["isError"], true);
        resume.cancel();
    };
    assert_ne!(tokio::join!(stack.get("stalled"), meanwhile).0["isError"], true);
    assert_ne!(stack.put("a").await["isError"], true);
    assert!(stack.site.calls().await.iter().any(|row| row["detail"]["reason"] == "out_of_memory"));
}

#[tokio::test]
async fn a_write_whose_reply_finds_no_memory_is_not_reported_as_failed() {
    let stack = Stack::start(Site::new(), SMALL_BUDGET).await;
    let (resume, answer) = (stall(&stack), CancellationToken::new());
    let answered = answer.clone();
    stack.api.reply_with("large", move || {
        let answered = answered.clone();
        async move {
            answered.cancelled().await;
            "a".repeat(MIB).into_response()
        }
    });
    let write = async {
        let result = stack.put("large").await;
        resume.cancel();
        result
    };
    let fill = async {
        eventually("the write is sent", async || stack.api.received().pop()).await;
        tokio::join!(stack.get("stalled"), async {
            until_refused(&stack).await;
            answer.cancel()
        })
    };
    let (result, _) = tokio::join!(write, fill);
    assert!(result["isError"] != true && result.to_string().contains("was carried out"), "{result}");
}

on_each_database!(past_the_cap_on_all_stored_results_whoever_stores_the_most_gives_way);
async fn past_the_cap_on_all_stored_results_whoever_stores_the_most_gives_way(site: Site) {
    const CAP: i64 = 300_000;
    let stack =
        Stack::start(site, &format!("[surface]\nmax_result_bytes = 10000\nmax_stored_bytes = {CAP}")).await;
    let other = Client::new(&stack.server.url, &stack.site.person("viewer", "mcp:read").await);
    let incompressible = |count| Json(Vec::from_iter((0..count).map(|_| uuid::Uuid::new_v4())));
    stack.api.reply("a", incompressible(600));
    stack.api.reply("huge", incompressible(12_000));
    other.call("get_thing", json!({ "id": "a" })).await;
    for _ in 0..20 {
        assert!(stack.get("a").await.to_string().contains("handle"));
    }
    assert!(stack.get("huge").await.to_string().contains("could not be stored"));

    let db = stack.site.database().await;
    let query = "SELECT CAST(sum(bytes) AS BIGINT), count(DISTINCT subject) FROM stored_results";
    let row =
        db.query_one_raw(Statement::from_string(db.get_database_backend(), query)).await.unwrap().unwrap();
    let [bytes, people] = [0, 1].map(|index| row.try_get_by_index::<i64>(index).unwrap());
    assert!((CAP / 2..=CAP).contains(&bytes) && people == 2, "{bytes} bytes of {people} people");
}

#[tokio::test]
async fn json_whose_tree_would_not_fit_is_refused_and_text_of_the_same_length_is_not() {
    let stack = Stack::start(Site::new(), SMALL_BUDGET).await;
    let dense = json!(vec![json!({ "a": 0, "b": 1 }); 15_000]);
    let write =
        async |value: Value| stack.client.call("put_thing", json!({ "id": "a", "count": value })).await;
    assert!(text(&write(dense.clone()).await).starts_with("Nothing was sent: it has more JSON values"));
    assert!(text(&write(dense.to_string().into()).await).starts_with("Invalid arguments"));

    stack.api.reply("dense", Json(dense));
    let result = stack.get("dense").await;
    let note = result["content"].as_array().unwrap().last().unwrap()["text"].as_str().unwrap();
    let handle = serde_json::from_str::<Value>(note).unwrap()["handle"].take();
    let selected = stack.client.call("read_result", json!({ "handle": handle, "select": "$[0]" })).await;
    assert!(text(&selected).contains("too many values for `select`"), "{selected}");
    let narrowed = stack.client.call("read_result", json!({ "handle": handle, "_fields": ["b"] })).await;
    assert!(text(&narrowed).starts_with(r#"[{"b":1},"#), "{narrowed}");
}

#[tokio::test]
async fn results_are_not_stored_while_a_long_read_holds_an_overgrown_log() {
    let stack = Stack::start(Site::new(), "").await;
    stack.api.reply("large", Json(vec!["a".repeat(100); 1_000]));
    let reader = stack.site.database().await.without_deadlines().begin().await.unwrap();
    reader.execute_unprepared("SELECT count(*) FROM audit_records").await.unwrap();
    let fill = "CREATE TABLE filler AS SELECT zeroblob(17 << 20) AS data";
    stack.site.database().await.execute_unprepared(fill).await.unwrap();

    let is_stored = async || !stack.get("large").await.to_string().contains("could not be stored");
    eventually("results are not stored", async || (!is_stored().await).then_some(())).await;
    assert_ne!(stack.put("a").await["isError"], true);

    reader.rollback().await.unwrap();
    let log = stack.site.path(".doorward/doorward.db-wal");
    eventually("the log is cut back", async || (log.metadata().unwrap().len() <= 16 << 20).then_some(()))
        .await;
    eventually("results are stored", async || is_stored().await.then_some(())).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn idle_strangers_cannot_use_up_a_low_limit_on_open_files() {
    use tokio::{io::AsyncWriteExt, net::TcpStream};

    let stack = Stack::start(Site::new().under(&["/usr/bin/prlimit", "--nofile=256"]), "").await;
    let address = stack.server.url.trim_start_matches("http://").trim_end_matches("/mcp");
    let mut strangers = Vec::new();
    for _ in 0..300 {
        let mut stranger = TcpStream::connect(address).await.unwrap();
        stranger.write_all(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n").await.unwrap();
        strangers.push(stranger);
    }
    eventually("a call works", async || Some(stack.get("a").await).filter(|it| it["isError"] != true)).await;
}

on_each_database!(large_approvals_that_nobody_decided_do_not_pile_up);
async fn large_approvals_that_nobody_decided_do_not_pile_up(site: Site) {
    let stack = Stack::start(site, "[tools.put_thing]\napproval = true").await;
    let db = stack.site.database().await;
    let expire_all =
        async || db.execute_unprepared("UPDATE approvals SET expires_at = expires_at - 3600000000").await;
    for (id, rows) in [("small".to_owned(), 1), ("a".repeat(20_000), 2), ("b".repeat(20_000), 2)] {
        stack.put(&id).await;
        assert_eq!(expire_all().await.unwrap().rows_affected(), rows);
    }
}
