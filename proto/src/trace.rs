//! The trace that the running task belongs to. The edge starts it, and it travels as OpenTelemetry's current
//! context, so a spawned task must be given it with `with_current_context`.

use opentelemetry::{Context, trace::TraceContextExt};

/// The id of the current trace, as 32 hex digits; empty outside one.
pub fn current_id() -> String {
    Context::map_current(|context| {
        let span = context.span();
        let span = span.span_context();
        if span.is_valid() { span.trace_id().to_string() } else { String::new() }
    })
}
