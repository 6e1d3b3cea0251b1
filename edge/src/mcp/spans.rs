//! One server span for each message, named as OpenTelemetry's conventions for MCP say.

use std::panic::AssertUnwindSafe;

use doorward_trace::{TRACEPARENT, TRACESTATE};
use futures_util::FutureExt as _;
use http::HeaderMap;
use opentelemetry::{
    Context, KeyValue, SpanId, TraceFlags, TraceId,
    context::FutureExt as _,
    global::{self, BoxedTracer},
    trace::{
        Link, Span, SpanBuilder, SpanContext, SpanKind, SpanRef, Status, TraceContextExt, get_active_span,
    },
};

use super::{
    error::{RequestError, clip},
    json,
    message::Message,
    method::Method,
    metrics,
};
use crate::revision::{Era, Revision};

/// The least that W3C Trace Context asks a participant to pass on.
const MAX_TRACESTATE_BYTES: usize = 512;

pub struct Spans(BoxedTracer);

impl Spans {
    pub fn new() -> Self {
        Self(global::tracer(env!("CARGO_PKG_NAME")))
    }

    /// For an HTTP request that is not one message.
    pub fn for_http(&self, method: &http::Method, headers: &HeaderMap) -> Context {
        let parent = remote_parent(headers);
        parent.with_span(server_span(clip(method.as_str()).into()).start_with_context(&self.0, &parent))
    }

    /// The parent is the one that the message names, with `transport` linked, or else `transport` itself.
    pub fn for_message(&self, message: &Message<'_>, transport: Context) -> Context {
        let method = message.method().map(clip);
        // A resource's URI may hold anything, so no span names it.
        let (kind, target) = (Method::of(message), Method::target(message));
        let named = |wanted| target.as_deref().filter(|_| kind == Some(wanted)).map(clip);
        let (tool, prompt) = (named(Method::CallTool), named(Method::GetPrompt));
        let mut builder = server_span(match (method, tool.or(prompt)) {
            (Some(method), Some(name)) => [method, name].join(" "),
            _ => method.unwrap_or("POST").into(),
        });

        let meta = &message.params.meta;
        let named = json::text(meta.traceparent)
            .and_then(|parent| parse(&parent, json::text(meta.tracestate).as_deref()));
        let parent = match named {
            Some(named) => {
                builder =
                    builder.with_links(vec![Link::with_context(transport.span().span_context().clone())]);
                transport.with_remote_span_context(named)
            }
            None => transport,
        };

        let mut span = builder.start_with_context(&self.0, &parent);
        if span.is_recording() {
            let id = json::text(message.id).or(message.id.map(|id| id.get().into()));
            let attributes = [
                ("mcp.method.name", method),
                ("jsonrpc.request.id", id.as_deref().map(clip)),
                ("gen_ai.tool.name", tool),
                ("gen_ai.prompt.name", prompt),
                ("gen_ai.operation.name", tool.and(Some("execute_tool"))),
            ];
            span.set_attributes(
                attributes.into_iter().filter_map(|(key, value)| Some(KeyValue::new(key, value?.to_owned()))),
            );
        }
        metrics::measure(parent.with_span(span), message)
    }
}

fn server_span(name: String) -> SpanBuilder {
    SpanBuilder::from_name(name).with_kind(SpanKind::Server)
}

/// Runs `work` with `span` as the current context, notes how it failed, and turns a panic into a failure.
pub async fn run<T>(
    span: Context,
    era: Era,
    work: impl Future<Output = Result<T, RequestError>> + Unpin,
) -> Result<T, RequestError> {
    let guarded = AssertUnwindSafe(work).catch_unwind().map(|outcome| {
        let outcome = outcome.unwrap_or_else(|_| Err(RequestError::internal("it panicked")));
        outcome.inspect_err(|error| {
            metrics::count_if_denial(error);
            note_error(error.codes(era).1);
        })
    });
    guarded.with_context(span).await
}

pub fn note_revision(revision: Revision) {
    metrics::label("mcp.protocol.version", revision.as_str());
    if_recording(|span| span.set_attribute(KeyValue::new("mcp.protocol.version", revision.as_str())));
}

pub fn note_session(id: &str) {
    if_recording(|span| span.set_attribute(KeyValue::new("mcp.session.id", id.to_owned())));
}

/// Only the kind is noted: a message could repeat a caller's arguments.
pub fn note_error(kind: impl std::fmt::Display) {
    metrics::label("error.type", &kind);
    if_recording(|span| {
        span.set_attribute(KeyValue::new("error.type", kind.to_string()));
        span.set_status(Status::error(""));
    });
}

fn if_recording(note: impl FnOnce(SpanRef<'_>)) {
    get_active_span(|span| {
        if span.is_recording() {
            note(span);
        }
    });
}

/// The trace that the HTTP request is part of; an empty context if it names none.
pub fn remote_parent(headers: &HeaderMap) -> Context {
    let header = |name| headers.get(name)?.to_str().ok();
    let parent = header(TRACEPARENT).and_then(|parent| parse(parent, header(TRACESTATE)));
    parent.map_or_else(Context::new, |parent| Context::new().with_remote_span_context(parent))
}

/// W3C Trace Context, section 3.2. The SDK's propagator would let fields of the wrong length through.
fn parse(traceparent: &str, tracestate: Option<&str>) -> Option<SpanContext> {
    let mut fields = traceparent.split('-');
    let mut hex = |digits: usize| {
        let is_hex = |field: &str| field.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        fields.next().filter(|field| field.len() == digits && is_hex(field))
    };
    let (version, trace_id, span_id, flags) = (hex(2)?, hex(32)?, hex(16)?, hex(2)?);
    if version == "ff" || (version == "00" && fields.next().is_some()) {
        return None;
    }
    let state =
        tracestate.filter(|state| state.len() <= MAX_TRACESTATE_BYTES && !state.contains(char::is_control));
    let context = SpanContext::new(
        TraceId::from_hex(trace_id).ok()?,
        SpanId::from_hex(span_id).ok()?,
        TraceFlags::new(u8::from_str_radix(flags, 16).ok()?) & TraceFlags::SAMPLED,
        true,
        state.and_then(|state| state.parse().ok()).unwrap_or_default(),
    );
    context.is_valid().then_some(context)
}
