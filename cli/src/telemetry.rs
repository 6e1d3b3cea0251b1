//! Logs and traces.

use std::io::{IsTerminal, stderr};

use opentelemetry::global;
use opentelemetry_sdk::{
    propagation::TraceContextPropagator,
    trace::{Sampler, SdkTracerProvider},
};
use tracing_subscriber::EnvFilter;

pub fn init() {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("warn,doorward=info"));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr);
    if stderr().is_terminal() {
        logs.init();
    } else {
        logs.json().flatten_event(true).init();
    }
    // Even with nothing to export to, the tracer makes the ids that tie a call, its audit row and its logs together.
    let sampler = Sampler::ParentBased(Box::new(Sampler::AlwaysOff));
    global::set_tracer_provider(SdkTracerProvider::builder().with_sampler(sampler).build());
    global::set_text_map_propagator(TraceContextPropagator::new());
}
