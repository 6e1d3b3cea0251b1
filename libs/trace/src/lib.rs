//! The trace that the running task belongs to. The edge starts it, and it travels as OpenTelemetry's current
//! context, so a spawned task must be given it with `with_current_context`.

mod operation;
pub mod rpc;
pub mod shared;

use http::HeaderMap;
use opentelemetry::{Context, global, trace::TraceContextExt};
use opentelemetry_http::{HeaderExtractor, HeaderInjector};

pub use self::operation::{Operation, enable, keeps_metrics, meter, seconds};

/// The id of the current trace, as 32 hex digits; empty outside one.
pub fn current_id() -> String {
    Context::map_current(|context| {
        let span = context.span();
        let span = span.span_context();
        if span.is_valid() { span.trace_id().to_string() } else { String::new() }
    })
}

/// Passes the current trace on in W3C headers.
pub fn inject(headers: &mut HeaderMap) {
    global::get_text_map_propagator(|propagator| propagator.inject(&mut HeaderInjector(headers)));
    // The propagator writes it even when there is no state.
    if headers.get("tracestate").is_some_and(|state| state.is_empty()) {
        headers.remove("tracestate");
    }
}

/// The trace that W3C headers continue.
pub fn extract(headers: &HeaderMap) -> Context {
    global::get_text_map_propagator(|propagator| propagator.extract(&HeaderExtractor(headers)))
}
