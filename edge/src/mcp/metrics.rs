//! How many messages there are, how long they take, and why callers are turned away. No label's value is of a
//! caller's choosing.

use std::{sync::LazyLock, time::Instant};

use doorward_trace as trace;
use opentelemetry::{
    Context, KeyValue,
    metrics::{Counter, Histogram},
};
use parking_lot::Mutex;

use super::{error::RequestError, message::Message, method::Method};

const NOTIFICATIONS: [&str; 2] = ["notifications/initialized", "notifications/cancelled"];

static DURATION: LazyLock<Histogram<f64>> =
    LazyLock::new(|| trace::seconds("mcp.server.operation.duration", "MCP messages, from receipt to reply"));
static DENIALS: LazyLock<Counter<u64>> = LazyLock::new(|| {
    let meter = trace::meter();
    let counter = meter.u64_counter("doorward.denials").with_unit("{request}");
    counter.with_description("MCP requests that were turned away").build()
});

/// Travels in a message's context, and is recorded when the last of the work for that message ends.
struct Measurement {
    started: Instant,
    labels: Mutex<Vec<KeyValue>>,
}

impl Drop for Measurement {
    fn drop(&mut self) {
        let labels = self.labels.get_mut();
        DURATION.record(self.started.elapsed().as_secs_f64(), labels);
    }
}

pub fn measure(context: Context, message: &Message<'_>) -> Context {
    if !trace::keeps_metrics() {
        return context;
    }
    let method =
        message.method().filter(|name| Method::of(message).is_some() || NOTIFICATIONS.contains(name));
    let labels = vec![KeyValue::new("mcp.method.name", method.unwrap_or("_OTHER").to_owned())];
    context.with_value(Measurement { started: Instant::now(), labels: Mutex::new(labels) })
}

/// Labels the current message's duration.
pub fn label(key: &'static str, value: impl ToString) {
    Context::map_current(|context| {
        if let Some(Measurement { labels, .. }) = context.get() {
            labels.lock().push(KeyValue::new(key, value.to_string()));
        }
    });
}

pub fn count_denial(reason: &str) {
    DENIALS.add(1, &[KeyValue::new("doorward.reason", reason.to_owned())]);
}

pub fn count_if_denial(error: &RequestError) {
    match error {
        RequestError::Denied(denial) => count_denial(denial.data()["reason"].as_str().unwrap_or_default()),
        RequestError::RateLimited(_) => count_denial("rate_limited"),
        _ => {}
    }
}
