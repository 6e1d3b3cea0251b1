//! Spans, and the trace that a call belongs to.

use std::sync::{Mutex, Once};

use opentelemetry::trace::SpanKind;
use opentelemetry_sdk::{
    error::OTelSdkResult,
    trace::{SdkTracerProvider, SpanData, SpanExporter},
};
use serde_json::{Value, json};

use crate::harness::*;

static SPANS: Mutex<Vec<SpanData>> = Mutex::new(Vec::new());
const PARENT_SPAN: &str = "00f067aa0ba902b7";

#[derive(Debug)]
struct Collector;

impl SpanExporter for Collector {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        SPANS.lock().unwrap().extend(batch);
        Ok(())
    }
}

pub fn install() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let provider = SdkTracerProvider::builder().with_simple_exporter(Collector).build();
        opentelemetry::global::set_tracer_provider(provider);
    });
}

fn trace_id(digit: char) -> String {
    digit.to_string().repeat(32)
}

fn traceparent(digit: char) -> String {
    format!("00-{}-{PARENT_SPAN}-01", trace_id(digit))
}

fn spans_in(digit: char) -> Vec<SpanData> {
    let spans = SPANS.lock().unwrap();
    spans.iter().filter(|span| span.span_context.trace_id().to_string() == trace_id(digit)).cloned().collect()
}

fn attributes(span: &SpanData) -> Value {
    span.attributes.iter().map(|it| (it.key.to_string(), it.value.to_string())).collect()
}

#[tokio::test]
async fn a_call_continues_the_trace_in_its_header() {
    let edge = Edge::start().await;
    let session = edge.open_session(LEGACY[2]).await;
    let call =
        edge.call(LEGACY[2], "trace_id").header(SESSION, &session).header("traceparent", &traceparent('1'));
    assert_eq!(call.result().await["content"][0]["text"], trace_id('1'));

    let [span] = &spans_in('1')[..] else { panic!("expected one span") };
    assert_eq!((span.name.as_ref(), &span.span_kind), ("tools/call trace_id", &SpanKind::Server));
    assert_eq!(span.parent_span_id.to_string(), PARENT_SPAN);
    let expected = json!({
        "mcp.method.name": "tools/call",
        "mcp.protocol.version": LEGACY[2],
        "mcp.session.id": session,
        "jsonrpc.request.id": "1",
        "gen_ai.tool.name": "trace_id",
        "gen_ai.operation.name": "execute_tool",
    });
    assert_eq!(attributes(span), expected);
}

#[tokio::test]
async fn a_parent_in_the_message_wins_and_the_header_is_linked() {
    let edge = Edge::start().await;
    let params = json!({"name": "trace_id", "_meta": {"traceparent": traceparent('2'), "tracestate": "a=b"}});
    let call = edge.request(MODERN, "tools/call", params).header("traceparent", &traceparent('3'));
    assert_eq!(call.result().await["content"][0]["text"], trace_id('2'));
    let span = &spans_in('2')[0];
    assert_eq!(span.links.links[0].span_context.trace_id().to_string(), trace_id('3'));
    assert_eq!(span.span_context.trace_state().header(), "a=b");
}

#[tokio::test]
async fn an_invalid_parent_is_ignored() {
    let edge = Edge::start().await;
    let valid = traceparent('a');
    let invalid = [
        traceparent('0'),
        traceparent('A'),
        valid.replacen("aa", "a", 1),
        valid.replacen("00", "ff", 1),
        valid + "-x",
    ];
    for parent in invalid.map(Value::from).into_iter().chain([json!(7)]) {
        let params = json!({"name": "trace_id", "_meta": {"traceparent": parent}});
        let call = edge.request(MODERN, "tools/call", params).header("traceparent", &traceparent('4'));
        assert_eq!(call.result().await["content"][0]["text"], trace_id('4'), "{parent}");
    }
}

#[tokio::test]
async fn each_request_of_a_batch_has_a_span_with_its_kind_of_error() {
    let edge = Edge::start().await;
    *edge.tools.canned.lock().unwrap() =
        doorward_proto::tools::v1::ToolResult { is_error: true, ..Default::default() };
    let call = |name| json!({"jsonrpc": "2.0", "id": name, "method": "tools/call", "params": {"name": name}});
    edge.post(json!([call("canned"), call("nope")])).header("traceparent", &traceparent('5')).send().await;
    let errors: Value =
        spans_in('5').iter().map(|it| (it.name.clone(), attributes(it)["error.type"].clone())).collect();
    assert_eq!(errors, json!({"tools/call canned": "tool_error", "tools/call nope": "-32602", "POST": null}));
}
