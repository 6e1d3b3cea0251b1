//! The trace that the running task belongs to. The edge starts it, and it travels as OpenTelemetry's current
//! context, so a spawned task must be given it with `with_current_context`.

mod operation;
pub mod rpc;
pub mod shared;

use http::{HeaderMap, HeaderName, HeaderValue};
use opentelemetry::{Context, global, trace::TraceContextExt};
use opentelemetry_http::HeaderExtractor;

pub use self::operation::{Operation, enable, keeps_metrics, meter, seconds};

pub const TRACEPARENT: HeaderName = HeaderName::from_static("traceparent");
pub const TRACESTATE: HeaderName = HeaderName::from_static("tracestate");

/// The id of the current trace, as 32 hex digits; empty outside one.
pub fn current_id() -> String {
    Context::map_current(|context| {
        let span = context.span();
        let span = span.span_context();
        if span.is_valid() { hex::encode(span.trace_id().to_bytes()) } else { String::new() }
    })
}

/// Passes the current trace on (W3C Trace Context, section 3). The SDK's propagator takes five times as long.
pub fn inject(headers: &mut HeaderMap) {
    Context::map_current(|context| {
        let span = context.span();
        let span = Some(span.span_context()).filter(|span| span.is_valid())?;
        let mut parent = *b"00-00000000000000000000000000000000-0000000000000000-00";
        hex::encode_to_slice(span.trace_id().to_bytes(), &mut parent[3..35]).ok()?;
        hex::encode_to_slice(span.span_id().to_bytes(), &mut parent[36..52]).ok()?;
        parent[54] += u8::from(span.is_sampled());
        headers.insert(TRACEPARENT, HeaderValue::from_bytes(&parent).ok()?);
        match Some(span.trace_state().header()).filter(|state| !state.is_empty()) {
            Some(state) => headers.insert(TRACESTATE, state.try_into().ok()?),
            None => headers.remove(TRACESTATE),
        }
    });
}

/// The trace that W3C headers continue.
pub fn extract(headers: &HeaderMap) -> Context {
    global::get_text_map_propagator(|propagator| propagator.extract(&HeaderExtractor(headers)))
}
