//! Traces, metrics and logs, as a collector and Prometheus get them.

use futures_util::future::join_all;
use nix::sys::signal::Signal;
use sea_orm::ConnectionTrait;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::harness::{Api, Client, Collector, Site, Span, Stack, eventually};

const CLIENT_SPAN: &str = "00f067aa0ba902b7";
const SECRET_AUTH: &str = "auth = { kind = 'bearer', token = 'the-upstream-secret' }";
const CALL: &str = "doorward.tools.v1.ToolService/CallTool";
const APPEND: &str = "doorward.audit.v1.AuditService/Append";
const RESOLVE: &str = "doorward.tokens.v1.TokenService/ResolveToken";

fn trace_id(n: usize) -> String {
    format!("{:032x}", n + 1)
}

async fn traced_call(client: &Client, n: usize, tool: &str) -> Value {
    let mut arguments = json!({"id": "a-private-argument"});
    if tool == "put_thing" {
        arguments["count"] = 1.into();
    }
    let parent = format!("00-{}-{CLIENT_SPAN}-01", trace_id(n));
    Client::send(client.call_request(tool, arguments).header("traceparent", parent)).await
}

/// The way from the client's span down to each span of a trace. It fails if any span is cut off.
fn paths(trace: &[Span]) -> Vec<Vec<&str>> {
    let path = |leaf| {
        let up = |span: &&Span| {
            let parent = || trace.iter().find(|it| it.id == span.parent).expect("a connected trace");
            (span.parent != CLIENT_SPAN).then(parent)
        };
        let mut names: Vec<_> =
            std::iter::successors(Some(leaf), up).map(|span| span.name.as_str()).collect();
        names.reverse();
        names
    };
    trace.iter().map(path).collect()
}

/// A write on a cold cache, then enough reads at once to share commits.
async fn make_calls(client: &Client) {
    traced_call(client, 0, "put_thing").await;
    join_all((1..=16).map(|n| traced_call(client, n, "get_thing"))).await;
}

fn assert_whole_traces(collector: &Collector, client: &Client, api: &Api) {
    let count =
        |n, path: &[&str]| paths(&collector.trace(&trace_id(n))).iter().filter(|it| *it == path).count();
    let (write, read) = ("tools/call put_thing", "tools/call get_thing");
    assert_eq!(count(0, &[write, RESOLVE, RESOLVE, "SELECT revocation_counter"]), 1);
    assert_eq!(count(0, &[write, CALL, CALL, "PUT"]), 1);
    assert_eq!(count(0, &[write, CALL, CALL, APPEND, APPEND, "INSERT audit_records"]), 2);
    for n in 1..=16 {
        assert_eq!(count(n, &[read, CALL, CALL, "GET"]), 1);
        assert_eq!(count(n, &[read, CALL, CALL, APPEND, APPEND, "INSERT audit_records"]), 1);
    }
    let put = collector.trace(&trace_id(0)).into_iter().find(|span| span.name == "PUT").unwrap();
    assert_eq!(api.received()[0].headers()["traceparent"], format!("00-{}-{}-01", trace_id(0), put.id));

    let everything = collector.everything();
    assert!(everything.contains("mcp.server.operation.duration"));
    for secret in [&client.token, "the-upstream-secret", "a-private-argument", "editor@example.com"] {
        assert!(!everything.contains(secret), "{secret}");
    }
}

#[tokio::test]
async fn each_call_has_one_connected_trace_which_sigterm_flushes() {
    for protocol in ["grpc", "http/protobuf"] {
        let collector = Collector::start().await;
        let site = Site::new()
            .env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url)
            .env("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
            .env("OTEL_BSP_SCHEDULE_DELAY", "600000")
            .env("OTEL_SERVICE_NAME", "gateway");
        let mut stack = Stack::start(site, SECRET_AUTH).await;
        make_calls(&stack.client).await;
        assert!(stack.server.stop(Signal::SIGTERM).await.success());
        assert_whole_traces(&collector, &stack.client, &stack.api);
        assert!(collector.trace(&trace_id(0)).iter().all(|span| span.service == "gateway"));
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn split_roles_each_add_their_spans_to_the_one_trace() {
    let site = Site::on_postgres().await;
    let collector = Collector::start().await;
    let site =
        site.env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url).env("OTEL_BSP_SCHEDULE_DELAY", "600000");
    let (mut stack, mut backends) = Stack::start_split(site, SECRET_AUTH).await;
    make_calls(&stack.client).await;
    for process in std::iter::once(&mut stack.server).chain(backends.processes.values_mut().rev()) {
        assert!(process.stop(Signal::SIGTERM).await.success());
    }
    assert_whole_traces(&collector, &stack.client, &stack.api);
    let trace = collector.trace(&trace_id(0));
    for role in ["edge", "tokens", "tools", "audit"] {
        assert!(trace.iter().any(|span| span.service == format!("doorward-{role}")), "{role}");
    }
}

#[tokio::test]
async fn the_standard_variables_switch_signals_off() {
    for (name, value, has_metrics) in [
        ("OTEL_SDK_DISABLED", "TRUE", false),
        ("OTEL_TRACES_EXPORTER", "none", true),
        ("OTEL_TRACES_SAMPLER", "always_off", true),
    ] {
        let collector = Collector::start().await;
        let nothing = collector.everything();
        let site = Site::new().env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url).env(name, value);
        let mut stack = Stack::start(site, "").await;
        traced_call(&stack.client, 0, "get_thing").await;
        stack.server.stop(Signal::SIGTERM).await;
        assert!(collector.trace(&trace_id(0)).is_empty(), "{name}");
        assert_eq!(collector.everything() != nothing, has_metrics, "{name}");
        assert_eq!(stack.site.calls().await[0]["trace_id"], trace_id(0), "{name}");
    }
}

#[tokio::test]
async fn a_collector_that_never_answers_changes_nothing() {
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let run = async |protocol| {
        let site = Site::new()
            .env("OTEL_EXPORTER_OTLP_ENDPOINT", &format!("http://{}", silent.local_addr().unwrap()))
            .env("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
            .env("OTEL_EXPORTER_OTLP_TIMEOUT", "600000")
            .env("OTEL_BSP_MAX_QUEUE_SIZE", "8");
        let mut stack = Stack::start(site, "").await;
        for n in 0..10 {
            assert_eq!(
                traced_call(&stack.client, n, "get_thing").await["result"]["content"][0]["type"],
                "text"
            );
        }
        assert_eq!(stack.api.received().len(), 10);
        assert!(stack.server.stop(Signal::SIGTERM).await.success());
    };
    tokio::join!(run("grpc"), run("http/protobuf"));
}

#[tokio::test]
async fn a_log_line_names_its_trace_with_no_exporter() {
    let stack = Stack::start(Site::new(), "").await;
    stack.site.database().await.execute_unprepared("DROP TABLE personal_tokens").await.unwrap();
    traced_call(&stack.client, 7, "get_thing").await;
    for message in ["the database failed", "a service did not answer"] {
        let line = stack.server.logs().into_iter().find(|line| line["message"] == message).unwrap();
        assert_eq!(line["trace_id"], trace_id(7));
    }
    assert!(stack.server.output().lines().all(|line| line.matches("\"trace_id\"").count() <= 1));
}

#[tokio::test]
async fn prometheus_scrapes_its_own_port_and_finds_no_invented_name() {
    let stack = Stack::start(Site::new().env("OTEL_EXPORTER_PROMETHEUS_PORT", "0"), "").await;
    let serving = stack.server.logs().into_iter().find(|line| line["message"] == "serving metrics").unwrap();
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let db = stack.site.database().await;

    stack.api.reply("broken", axum::http::StatusCode::BAD_GATEWAY);
    stack.get("a").await;
    stack.get("broken").await;
    Client::send(stack.client.call_request("invented_tool", json!({}))).await;
    Client::send(stack.client.request("invented/method", json!({}))).await;
    Client::send(Client::new(&stack.server.url, "junk").call_request("invented_tool", json!({}))).await;
    db.execute_unprepared("DROP TABLE audit_records; DROP TABLE limit_buckets").await.unwrap();
    Client::send(stack.client.call_request("invented_tool", json!({}))).await;

    let value = |text: &str, parts: &[&str]| {
        let line =
            text.lines().find(|line| parts.iter().all(|part| line.contains(part)) && !line.starts_with('#'));
        line.and_then(|line| line.rsplit(' ').next()?.parse::<f64>().ok())
    };
    let text = eventually("the limiter fails open", async || {
        stack.client.tool_names().await;
        let text = http.get(serving["url"].as_str().unwrap()).send().await.unwrap().text().await.unwrap();
        (value(&text, &["doorward_limits_fail_open_total", "\"mcp\""]) > Some(0.0)).then_some(text)
    })
    .await;
    let calls = "mcp_server_operation_duration_seconds_count";
    for parts in [
        &[calls, r#"gen_ai_tool_name="get_thing""#, r#"error_type="tool_error""#][..],
        &[calls, r#"mcp_method_name="_OTHER""#],
        &["doorward_denials_total", "invalid_token"],
        &["doorward_denials_total", "unknown_tool"],
        &["http_client_request_duration_seconds_count", r#"http_response_status_code="502""#],
    ] {
        assert_eq!(value(&text, parts), Some(1.0), "{parts:?} in {text}");
    }
    for parts in [
        &["rpc_client_call_duration_seconds_count", CALL][..],
        &["rpc_server_call_duration_seconds_count", APPEND, "UNAVAILABLE"],
        &["db_client_operation_duration_seconds_count", "INSERT audit_records"],
        &["doorward_audit_batch_size_sum"],
        &["doorward_revocations_age_seconds"],
    ] {
        assert!(value(&text, parts) > Some(0.0), "{parts:?} in {text}");
    }
    assert!(!text.contains("invented"), "{text}");
    let public = stack.server.url.replace("/mcp", "/metrics");
    assert_eq!(http.get(public).send().await.unwrap().status(), 404);
}

#[tokio::test]
async fn a_value_that_is_not_supported_is_a_warning_and_counts_as_unset() {
    let collector = Collector::start().await;
    let site = Site::new()
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url)
        .env("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", "not a URL")
        .env("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")
        .env("OTEL_EXPORTER_OTLP_COMPRESSION", "zstd")
        .env("OTEL_TRACES_EXPORTER", "zipkin")
        .env("OTEL_PROPAGATORS", "tracecontext,b3multi")
        .env("HTTP_PROXY", "http://127.0.0.1:0");
    let mut stack = Stack::start(site, "").await;
    stack.get("a").await;
    assert!(stack.server.stop(Signal::SIGTERM).await.success());
    for value in ["zipkin", "http/json", "zstd", "b3multi"] {
        assert!(
            stack.server.logs().iter().any(|it| it["level"] == "WARN" && it.to_string().contains(value)),
            "{value}"
        );
    }
    assert!(collector.everything().contains("tools/call get_thing"));
}

#[tokio::test]
async fn gzip_works_over_grpc() {
    let collector = Collector::start().await;
    let site = Site::new()
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url)
        .env("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
        .env("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip");
    let mut stack = Stack::start(site, "").await;
    stack.get("a").await;
    assert!(stack.server.stop(Signal::SIGTERM).await.success());
    assert!(collector.everything().contains("tools/call get_thing") && collector.has_seen_gzip());
}

#[tokio::test]
async fn an_oauth_request_or_a_page_is_traced_by_its_route_alone() {
    let collector = Collector::start().await;
    let mut stack = Stack::start(Site::new().env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url), "").await;
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let request = http.post(stack.server.url.replace("/mcp", "/oauth/register?a-private-query"));
    let request = request.header("traceparent", format!("00-{}-{CLIENT_SPAN}-01", trace_id(0)));
    let reply = request.json(&json!({"redirect_uris": ["http://127.0.0.1/a-private-path"]})).send().await;
    assert_eq!(reply.unwrap().status(), 201);
    let page = http.get(stack.server.url.replace("/mcp", "/sign-in/link?code=a-private-code"));
    page.header("traceparent", format!("00-{}-{CLIENT_SPAN}-01", trace_id(1))).send().await.unwrap();
    stack.server.stop(Signal::SIGTERM).await;

    for (n, route) in ["POST /oauth/register", "GET /sign-in/link"].into_iter().enumerate() {
        let trace = collector.trace(&trace_id(n));
        let reaches_database = |path: &Vec<&str>| path[0] == route && path.len() == 4;
        assert!(paths(&trace).iter().any(reaches_database), "{trace:?}");
    }
    assert!(!collector.everything().contains("a-private"));
}
