//! The audit trail, sent to other systems.

use std::{
    collections::BTreeSet,
    process::Stdio,
    sync::{Arc, Mutex},
};

use aws_lc_rs::hmac;
use axum::{
    Router,
    http::{HeaderMap, StatusCode},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use nix::sys::signal::Signal;
use sea_orm::ConnectionTrait;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::TcpListener,
};

use crate::{
    approvals::{link, signed_in},
    harness::{Client, Collector, PATIENCE, Site, Stack, eventually},
};

const KEY: &[u8] = b"0123456789abcdef01234567";

#[derive(Clone)]
struct Delivery {
    headers: HeaderMap,
    body: String,
    status: StatusCode,
}

#[derive(Clone, Default)]
struct Receiver {
    url: String,
    /// How it answers.
    status: Arc<Mutex<StatusCode>>,
    deliveries: Arc<Mutex<Vec<Delivery>>>,
}

impl Receiver {
    async fn start(status: StatusCode) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/secret-path", listener.local_addr().unwrap());
        let receiver = Self { url, status: Mutex::new(status).into(), ..Self::default() };
        let Self { status, deliveries, .. } = receiver.clone();
        let take = async move |headers, body| {
            let status = *status.lock().unwrap();
            deliveries.lock().unwrap().push(Delivery { headers, body, status });
            (status, [("location", "/elsewhere")])
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(take)).into_future());
        receiver
    }

    fn table(&self, name: &str, more: &str) -> String {
        format!(
            "[webhooks.{name}]\nurl = '{}'\nsecret = 'whsec_{}'\n{more}\n",
            self.url,
            BASE64_STANDARD.encode(KEY)
        )
    }

    async fn at_least(&self, count: usize) -> Vec<Delivery> {
        let all = async || Some(self.deliveries.lock().unwrap().clone()).filter(|all| all.len() >= count);
        eventually("enough requests have arrived", all).await
    }

    /// What it has taken, in order.
    fn rows(&self) -> Vec<Value> {
        let deliveries = self.deliveries.lock().unwrap();
        let taken = deliveries.iter().filter(|it| it.status == 200);
        taken.flat_map(|it| it.body.parse::<Value>().unwrap()["events"].as_array().unwrap().clone()).collect()
    }
}

async fn trail(site: &Site) -> Vec<Value> {
    site.list(&["audit", "list", "--limit", "1000"]).await.into_iter().rev().collect()
}

on_each_database!(a_webhook_gets_every_row_signed_and_in_order_through_an_outage_and_a_crash);
async fn a_webhook_gets_every_row_signed_and_in_order_through_an_outage_and_a_crash(site: Site) {
    let (all, some) = (Receiver::start(StatusCode::FOUND).await, Receiver::start(StatusCode::OK).await);
    let tables =
        all.table("all", "batch_size = 2") + &some.table("some", "events = ['User.*', 'token.created']");
    let mut stack = Stack::start(site, &tables).await;
    let replica = stack.site.serve().await;
    for id in 0..5 {
        stack.get(&id.to_string()).await;
    }
    let refused = all.at_least(2).await;
    assert_eq!(refused[0].headers["webhook-id"], refused[1].headers["webhook-id"]);
    let doctor = String::from_utf8(stack.site.run(&["doctor", "--role", "audit"]).await.stdout).unwrap();
    assert!(doctor.contains("FAIL  webhooks.all: lag") && doctor.contains("answered 302"), "{doctor}");
    assert!(!(doctor + &stack.server.output()).contains("secret-path"));

    stack.server.stop(Signal::SIGKILL).await;
    Client::new(&replica.url, &stack.client.token).call("get_thing", json!({ "id": "late" })).await;
    *all.status.lock().unwrap() = StatusCode::OK;
    let expected = trail(&stack.site).await;
    assert_eq!(expected[0]["event"], "workspace.added", "rows from before the first start count too");
    eventually("every row has arrived", async || (all.rows().len() >= expected.len()).then_some(())).await;
    let calls =
        |rows: &[Value]| Vec::from_iter(rows.iter().filter(|row| row["event"] == "tool.call").cloned());
    let texts = |rows: &[Value]| BTreeSet::from_iter(rows.iter().map(Value::to_string));
    assert_eq!(calls(&all.rows()), calls(&expected));
    assert_eq!(texts(&all.rows()), texts(&expected));
    let events = BTreeSet::from_iter(some.rows().iter().map(|row| row["event"].as_str().unwrap().to_owned()));
    assert_eq!(Vec::from_iter(events), ["token.created", "user.added"]);

    for Delivery { headers, body, .. } in all.at_least(0).await {
        let header = |name: &str| headers[name].to_str().unwrap();
        let signed = format!("{}.{}.{body}", header("webhook-id"), header("webhook-timestamp"));
        let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, KEY), signed.as_bytes());
        assert_eq!(header("webhook-signature"), format!("v1,{}", BASE64_STANDARD.encode(signature)));
        assert!(body.parse::<Value>().unwrap()["events"].as_array().unwrap().len() <= 2);
    }
}

on_each_database!(rows_that_wait_for_a_receiver_are_kept_and_their_lag_shows);
async fn rows_that_wait_for_a_receiver_are_kept_and_their_lag_shows(site: Site) {
    let receiver = Receiver::start(StatusCode::SERVICE_UNAVAILABLE).await;
    let site = site.env("OTEL_EXPORTER_PROMETHEUS_PORT", "0");
    site.ok(&["user", "add", "before@example.com"]).await;
    let stack =
        Stack::start(site, &(receiver.table("siem", "") + "[housekeeping]\naudit_every = '100ms'")).await;
    let age = format!("UPDATE audit_records SET time = time - {}", 40 * 86_400_000_000_i64);
    stack.site.database().await.execute_unprepared(&age).await.unwrap();
    let has = async |email: &str| trail(&stack.site).await.iter().any(|row| row["email"] == email);
    eventually("old rows are removed", async || (!has("before@example.com").await).then_some(())).await;
    assert!(has("editor@example.com").await);

    receiver.at_least(2).await;
    let mut operator = signed_in(&stack.site, &stack.server, "operator", &["--operator"]).await;
    operator.get("/admin").await.assert(200, "the receiver answered 503");
    let metrics = stack.server.logs().into_iter().find(|line| line["message"] == "serving metrics").unwrap();
    eventually("the metric shows the lag", async || {
        let text = operator.get(metrics["url"].as_str().unwrap()).await.html;
        let line = text.lines().find(|line| line.starts_with("doorward_webhook_lag_seconds{"))?;
        (line.rsplit(' ').next()?.parse::<f64>().ok()? > 39.0 * 86_400.0).then_some(())
    })
    .await;
    let mut admin = signed_in(&stack.site, &stack.server, "admin", &["--role", "admin"]).await;
    assert!(!admin.get("/admin").await.html.contains("siem"));
}

#[tokio::test]
async fn slack_is_told_that_a_call_waits_without_its_arguments_and_others_text_stays_text() {
    let slack = Receiver::start(StatusCode::OK).await;
    let table = format!("[webhooks.chat]\nurl = '{}'\nformat = 'slack'\n", slack.url);
    let more = format!("[tools.put_thing]\napproval = true\naudit_arguments = true\n{table}");
    let stack =
        Stack::start(Site::new(), &format!("{more}events = ['approval.requested', 'tool.call']")).await;
    let held = link(&stack.put("private-argument").await);
    let call = json!({ "name": "<!channel>\n<https://a.example|b>", "arguments": {} });
    let mut legacy = crate::harness::Browser::new(&stack.server).http.post(&stack.server.url);
    legacy = legacy.bearer_auth(&stack.client.token).header("MCP-Protocol-Version", "2025-11-25");
    legacy
        .json(&json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call }))
        .send()
        .await
        .unwrap();

    let said = eventually("both are posted", async || {
        let said: String = slack.at_least(1).await.into_iter().map(|it| it.body).collect();
        said.contains("channel").then_some(said)
    })
    .await;
    assert!(
        said.contains("A call of put_thing by editor@example.com in default waits for approval."),
        "{said}"
    );
    assert!(said.contains(&format!("<{held}|")) && said.contains("&lt;!channel&gt; &lt;https"), "{said}");
    assert!(!said.contains("private-argument") && !said.contains("<!"), "{said}");
}

#[tokio::test]
async fn a_webhook_that_could_not_work_stops_the_start_and_is_named() {
    let site = Site::new();
    for (keys, named) in [
        ("url = 'https://a.example'", "webhooks.a.secret: the json format needs one"),
        ("url = 'https://a.example'\nsecret = 'not base64!'", "webhooks.a.secret: expected whsec_"),
        ("url = 'http://a.example'\nformat = 'slack'", "webhooks.a.url: expected an https URL"),
        ("url = 'https://a.example'\nevents = []", "at least one event"),
        ("url = 'https://a.example'\nevents = ['user']", "a pattern such as"),
    ] {
        site.configure("http://127.0.0.1:1", &format!("[webhooks.a]\n{keys}"));
        let error = site.fails(1, &["serve"]).await;
        assert!(error.contains(named), "{error}");
    }
}

#[tokio::test]
async fn rows_go_out_as_opentelemetry_logs_by_either_protocol() {
    for protocol in ["http/protobuf", "grpc"] {
        let collector = Collector::start().await;
        let site = Site::new()
            .env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url)
            .env("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
            .env("OTEL_LOGS_EXPORTER", "otlp");
        let stack = Stack::start(site, "").await;
        stack.get("a").await;
        let ids =
            Vec::from_iter(trail(&stack.site).await.iter().map(|row| row["id"].as_str().unwrap().to_owned()));
        eventually("every row is a log", async || {
            ids.iter().all(|id| collector.logs().contains(id)).then_some(())
        })
        .await;
        assert!(collector.logs().contains("doorward.audit.tool"));
    }
}

#[tokio::test]
async fn following_resumes_from_a_cursor() {
    let stack = Stack::start(Site::new(), "").await;
    let follow = async |flags: &[&str], count: usize| {
        let mut command =
            stack.site.command(&[&["audit", "list", "-f", "--json", "--event", "tool.call"], flags].concat());
        let mut follower = command.stdout(Stdio::piped()).spawn().unwrap();
        let (mut lines, mut rows) =
            (BufReader::new(follower.stdout.take().unwrap()).lines(), Vec::<Value>::new());
        while rows.len() < count {
            let line = tokio::time::timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap().unwrap();
            rows.push(line.parse().unwrap());
        }
        (rows, follower)
    };
    for id in ["a", "b", "c"] {
        stack.get(id).await;
    }
    let (all, _) = follow(&["--cursor", "0"], 3).await;
    assert_eq!(follow(&["--cursor", &all[0]["cursor"].to_string()], 2).await.0, all[1..]);

    let (_, follower) = follow(&["--cursor-file", "cursor"], 3).await;
    eventually("the cursor is saved", async || stack.site.path("cursor").exists().then_some(())).await;
    drop(follower);
    stack.get("d").await;
    assert_eq!(follow(&["--cursor-file", "cursor"], 1).await.0[..], stack.site.calls().await[3..]);
}
