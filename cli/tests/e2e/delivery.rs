//! What the model and the audit trail are told of a request's fate, and what a request that never left costs.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::post,
};
use nix::sys::signal::Signal;
use sea_orm::ConnectionTrait;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::{
    approvals::{decide, link, owner},
    harness::{Api, Client, Site, Stack, eventually, text},
};

const IN_DOUBT: &str = "may have been made";
const GATED: &str = "[tools.put_thing]\napproval = true\n";

/// The outcome, reason and status of the latest call.
async fn last_row(site: &Site) -> Value {
    let row = site.calls().await.pop().unwrap();
    json!([row["outcome"], row["detail"]["reason"], row["upstream_status"]])
}

async fn put(client: &Client) -> Value {
    client.call("put_thing", json!({ "id": "a", "count": 1 })).await
}

/// Serves the test API's tools from `url`, from now on.
async fn move_to(stack: &Stack, url: &str, more: &str) {
    let reloads = || stack.server.logs().iter().filter(|line| line["message"] == "reloaded").count();
    let before = reloads();
    stack.site.configure(url, more);
    stack.server.signal(Signal::SIGHUP);
    eventually("it has reloaded", async || (reloads() > before).then_some(())).await;
}

#[tokio::test]
async fn a_write_is_in_doubt_when_its_status_may_not_be_the_apis_last_word() {
    let stack = Stack::start(Site::new(), "").await;
    for (status, outcome) in [
        (302, "unknown"),
        (502, "unknown"),
        (503, "unknown"),
        (504, "unknown"),
        (524, "unknown"),
        (301, "error"),
        (409, "error"),
        (500, "error"),
    ] {
        stack.api.reply("x", StatusCode::from_u16(status).unwrap());
        let result = stack.put("x").await;
        assert_eq!(
            (&result["isError"], text(&result).contains(IN_DOUBT)),
            (&json!(true), outcome == "unknown"),
            "{result}"
        );
        assert_eq!(last_row(&stack.site).await, json!([outcome, "http_status", status]));
    }
    stack.api.reply("x", (StatusCode::SERVICE_UNAVAILABLE, [("retry-after", "5")]));
    assert!(!text(&stack.put("x").await).contains(IN_DOUBT));

    stack.api.reply("x", StatusCode::BAD_GATEWAY);
    assert!(!text(&stack.get("x").await).contains(IN_DOUBT));
    assert_eq!(last_row(&stack.site).await, json!(["error", "http_status", 502]));
}

#[tokio::test]
async fn a_write_that_is_answered_303_stands_whatever_becomes_of_the_get() {
    let stack =
        Stack::start(Site::new(), "timeout = '2s'\nauth = { kind = 'bearer', token = 'api-token-1' }").await;
    stack.api.reply("gone", StatusCode::NOT_FOUND);
    stack.api.reply_with("silent", std::future::pending::<()>);
    for (location, then) in
        [("gone", "404 Not Found"), ("silent", "got no answer"), ("http://127.0.0.1:1/", "was not followed")]
    {
        stack.api.reply("x", (StatusCode::SEE_OTHER, [("location", location)]));
        let result = stack.put("x").await;
        assert_eq!(result["isError"], false);
        assert!(["303", "do not repeat", then].iter().all(|words| text(&result).contains(words)), "{result}");
        assert_eq!(last_row(&stack.site).await, json!(["ok", null, 303]));
    }

    stack.api.reply("x", (StatusCode::SEE_OTHER, [("location", "made")]));
    assert_eq!(text(&stack.put("x").await), r#"{"ok":true}"#);
    let get = stack.api.last();
    assert_eq!((get.method().as_str(), get.uri().path()), ("GET", "/v1/things/made"));
    assert_eq!(get.headers()["authorization"], "Bearer api-token-1");
    assert!(!get.headers().contains_key("content-type"));
}

#[tokio::test]
async fn each_refusal_and_failure_has_its_reason() {
    let more = "timeout = '1s'\n[tools.put_thing]\nrole = 'editor'\n[[rules]]\nname = 'staff'\ndeny = 'caller.role == \"admin\"'";
    let stack = Stack::start(Site::new(), more).await;
    let Stack { site, server, api, client } = &stack;
    let detail = async |token: &str, tool: &str| {
        Client::send(Client::new(&server.url, token).call_request(tool, json!({ "id": "slow" }))).await;
        site.calls().await.pop().unwrap()["detail"].take()
    };
    api.reply_with("slow", std::future::pending::<()>);
    let reader = site.token("editor@example.com", "mcp:read").await;
    for (token, tool, expected) in [
        (&client.token, "nothing", json!({ "reason": "unknown_tool" })),
        (
            &site.person("viewer", "mcp:read").await,
            "put_thing",
            json!({ "reason": "role", "role": "editor" }),
        ),
        (
            &site.person("admin", "mcp:read").await,
            "get_thing",
            json!({ "reason": "caller_rule", "rule": "staff" }),
        ),
        (&reader, "put_thing", json!({ "reason": "scope", "scopes": ["mcp:write"] })),
        (&client.token, "get_thing", json!({ "reason": "timeout" })),
        (&client.token, "put_thing", json!({ "reason": "timeout" })),
    ] {
        assert_eq!(detail(token, tool).await, expected);
    }
    for (url, reason) in
        [("http://127.0.0.1:1", "connection_refused"), (&api.url.replace("http", "https"), "tls")]
    {
        move_to(&stack, url, "").await;
        assert!(text(&stack.put("a").await).contains("Nothing was sent"));
        assert_eq!(last_row(site).await, json!(["error", reason, null]));
    }
}

#[tokio::test]
async fn an_approval_is_kept_while_the_source_is_busy_or_audit_is_down() {
    let stack = Stack::start(Site::new(), &format!("max_concurrent_calls = 1\n{GATED}")).await;
    let (mut browser, client) = owner(&stack).await;
    decide(&mut browser, &link(&put(&client).await), "allow").await;

    let gate = Arc::new(Semaphore::new(0));
    let held = Arc::clone(&gate);
    stack.api.reply_with("slow", move || {
        let gate = Arc::clone(&held);
        async move { drop(gate.acquire().await) }
    });
    let repeat = async {
        eventually("the place is taken", async || stack.api.received().pop()).await;
        assert!(text(&put(&client).await).contains("busy with other calls. Nothing was sent"));
        gate.add_permits(1);
    };
    tokio::join!(stack.get("slow"), repeat);

    let db = stack.site.database().await;
    db.execute_unprepared("ALTER TABLE audit_records RENAME TO away").await.unwrap();
    assert!(text(&put(&client).await).contains("audit trail is unavailable"));
    db.execute_unprepared("ALTER TABLE away RENAME TO audit_records").await.unwrap();

    assert_eq!(put(&client).await["isError"], false);
    link(&put(&client).await);
    assert_eq!(stack.api.received().iter().filter(|it| it.method() == "PUT").count(), 1);
}

#[tokio::test]
async fn a_request_that_never_leaves_spends_neither_approval_nor_budget() {
    let listener = tokio::net::TcpSocket::new_v4().unwrap();
    listener.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let more = format!("{GATED}budget = 'one'\n[budgets.one]\nper_day = 1");
    let stack = Stack::start(Site::new(), &more).await;
    move_to(&stack, &format!("http://{}", listener.local_addr().unwrap()), &more).await;
    let (mut browser, client) = owner(&stack).await;
    decide(&mut browser, &link(&put(&client).await), "allow").await;
    for _ in 0..2 {
        assert!(text(&put(&client).await).contains("could not be reached. Nothing was sent"));
    }

    let api = Router::new().fallback(async || Json(json!({ "made": true })));
    tokio::spawn(axum::serve(listener.listen(8).unwrap(), api).into_future());
    assert_eq!(text(&put(&client).await), r#"{"made":true}"#);

    let second = link(&put(&client).await);
    decide(&mut browser, &second, "allow").await;
    assert!(text(&put(&client).await).contains("budget is spent"));
    assert_eq!(stack.site.calls().await.pop().unwrap()["detail"]["approval_state"], "allowed");
}

#[tokio::test]
async fn a_call_that_is_answered_with_a_link_spends_no_budget() {
    let more = "auth.kind = 'user_key'\n[tools.put_thing]\nbudget = 'one'\n[budgets.one]\nper_day = 1";
    let stack = Stack::start(Site::new(), more).await;
    for _ in 0..2 {
        link(&put(&stack.client).await);
        assert_eq!(last_row(&stack.site).await, json!(["denied", "unlinked", null]));
    }
}

#[tokio::test]
async fn the_arguments_of_a_spent_budget_meet_the_rules_and_approvals_again() {
    let budget = "[budgets.one]\nper_day = 1\n[tools.put_thing]\nbudget = 'one'\nover_budget = { count = 9 }";
    for (rule, words) in [("deny", "Nothing was sent"), ("approval", "needs a person's approval")] {
        let stack = Stack::start(
            Site::new(),
            &format!("{budget}\n[[rules]]\ntools = ['put_*']\n{rule} = 'args.count > 5'"),
        )
        .await;
        assert_eq!(put(&stack.client).await["isError"], false);
        let over = put(&stack.client).await;
        assert!(text(&over).contains(words), "{over}");
        assert_eq!(stack.api.received().len(), 1);
    }
}

#[tokio::test]
async fn an_approval_does_not_follow_its_source_to_another_address() {
    let (stack, other) = (Stack::start(Site::new(), GATED).await, Api::start().await);
    let (mut browser, client) = owner(&stack).await;
    for url in [other.url.clone(), format!("{}/v2", other.url)] {
        let asked = link(&put(&client).await);
        decide(&mut browser, &asked, "allow").await;
        move_to(&stack, &url, GATED).await;
        assert_ne!(link(&put(&client).await), asked);
    }
    assert!(other.received().is_empty() && stack.api.received().is_empty());
}

#[tokio::test]
async fn the_approval_of_a_script_does_not_follow_a_source_to_another_address() {
    let settings =
        "[scripts.store]\nfile = 'store.js'\ndescription = 'Stores.'\n[tools.store]\napproval = true\n";
    let site = Site::new();
    site.write("store.js", "return tools.put_thing({ id: 'a' })");
    let (stack, other) = (Stack::start(site, settings).await, Api::start().await);
    let (mut browser, client) = owner(&stack).await;
    let asked = link(&client.call("store", json!({})).await);
    decide(&mut browser, &asked, "allow").await;
    move_to(&stack, &other.url, settings).await;
    let again = link(&client.call("store", json!({})).await);
    assert!(again != asked && other.received().is_empty());
    decide(&mut browser, &again, "allow").await;
    client.call("store", json!({})).await;
    assert_eq!((stack.api.received().len(), other.received().len()), (0, 1));
}

/// A server of the 2025 era whose one tool answers as its argument says. It counts the calls that it runs.
async fn legacy(headers: HeaderMap, request: Value, sessions: &AtomicUsize, runs: &AtomicUsize) -> Response {
    let result = |result: Value| Json(json!({ "jsonrpc": "2.0", "id": request["id"], "result": result }));
    let error = |id: &Value, message: &str| {
        Json(json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32000, "message": message } }))
    };
    if request["method"] == "initialize" {
        let id = (sessions.fetch_add(1, Ordering::Relaxed) + 1).to_string();
        let server = json!({ "protocolVersion": "2025-11-25", "capabilities": { "tools": {} } });
        return ([("mcp-session-id", id)], result(server)).into_response();
    }
    let current = sessions.load(Ordering::Relaxed).to_string();
    if headers.get("mcp-session-id").is_none_or(|id| id != current.as_str()) {
        return (StatusCode::BAD_REQUEST, error(&Value::Null, "Bad Request: No valid session ID provided"))
            .into_response();
    }
    if request["method"] != "tools/call" {
        return result(json!({ "tools": [{ "name": "write" }] })).into_response();
    }
    runs.fetch_add(1, Ordering::Relaxed);
    match request["params"]["arguments"]["as"].as_str().unwrap() {
        "own error" => {
            (StatusCode::BAD_REQUEST, error(&request["id"], "The session is fully booked")).into_response()
        }
        "own 404" => (StatusCode::NOT_FOUND, error(&request["id"], "No such order")).into_response(),
        "no id" => (StatusCode::BAD_REQUEST, error(&Value::Null, "Out of stock")).into_response(),
        "other session" => {
            (StatusCode::BAD_REQUEST, error(&Value::Null, "Yoga session not found")).into_response()
        }
        "proxy" => (StatusCode::GATEWAY_TIMEOUT, error(&request["id"], "Upstream timed out")).into_response(),
        _ => result(json!({ "content": [{ "type": "text", "text": "done" }] })).into_response(),
    }
}

#[tokio::test]
async fn a_write_to_a_legacy_server_is_repeated_only_if_it_was_turned_away_unread() {
    static SESSIONS: AtomicUsize = AtomicUsize::new(0);
    static RUNS: AtomicUsize = AtomicUsize::new(0);
    let answer = async |headers, Json(request)| legacy(headers, request, &SESSIONS, &RUNS).await;
    let (api, site) = (Api::beside(Router::new().route("/mcp", post(answer))).await, Site::new());
    site.write("doorward.toml", format!("[sources.test]\nmcp = '{}/mcp'\npoll = '0s'", api.url));
    let token = site.person("editor", "mcp:write").await;
    let server = site.serve().await;
    let client = Client::new(&server.url, &token);

    for (form, words) in [
        ("own error", "fully booked"),
        ("own 404", "No such order"),
        ("no id", "Out of stock"),
        ("other session", "Yoga"),
        ("proxy", IN_DOUBT),
    ] {
        let result = client.call("write", json!({ "as": form })).await;
        assert!(text(&result).contains(words), "{result}");
        assert_eq!(RUNS.swap(0, Ordering::Relaxed), 1, "{form}");
    }
    assert_eq!(last_row(&site).await, json!(["unknown", "mcp_error", 504]));

    SESSIONS.fetch_add(1, Ordering::Relaxed);
    assert_eq!(text(&client.call("write", json!({ "as": "usual" })).await), "done");
    assert_eq!(RUNS.load(Ordering::Relaxed), 1);
}
