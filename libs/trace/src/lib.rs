//! The trace that the running task belongs to. The edge starts it, and it travels as OpenTelemetry's current
//! context, so a spawned task must be given it with `with_current_context`.

mod operation;
pub mod rpc;
pub mod shared;

use http::{HeaderMap, HeaderName};
use opentelemetry::{
    Context, global,
    propagation::{Extractor, Injector},
    trace::TraceContextExt,
};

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
    global::get_text_map_propagator(|propagator| propagator.inject(&mut Headers(headers)));
}

/// The trace that W3C headers continue.
pub fn extract(headers: &HeaderMap) -> Context {
    global::get_text_map_propagator(|propagator| propagator.extract(&Received(headers)))
}

struct Received<'a>(&'a HeaderMap);

impl Extractor for Received<'_> {
    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.to_str().ok()
    }

    fn keys(&self) -> Vec<&str> {
        self.0.keys().map(HeaderName::as_str).collect()
    }
}

struct Headers<'a>(&'a mut HeaderMap);

impl Injector for Headers<'_> {
    fn set(&mut self, name: &str, value: String) {
        if let (false, Ok(name), Ok(value)) = (value.is_empty(), HeaderName::try_from(name), value.try_into())
        {
            self.0.insert(name, value);
        }
    }
}
