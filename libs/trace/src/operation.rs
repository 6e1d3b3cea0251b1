//! One step of a request, as a span and as a duration.

use std::{
    sync::{
        LazyLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant, SystemTime},
};

use opentelemetry::{
    Context, KeyValue,
    global::{self, BoxedTracer},
    metrics::{Histogram, Meter},
    trace::{SpanBuilder, SpanKind, Status, TraceContextExt},
};

use super::shared;

static EXPORTS_SPANS: AtomicBool = AtomicBool::new(false);
static KEEPS_METRICS: AtomicBool = AtomicBool::new(false);
pub(super) static TRACER: LazyLock<BoxedTracer> = LazyLock::new(|| global::tracer("doorward"));

/// Says which signals go anywhere, once their providers are installed. Nothing is spent on the others.
pub fn enable(spans: bool, metrics: bool) {
    EXPORTS_SPANS.store(spans, Relaxed);
    KEEPS_METRICS.store(metrics, Relaxed);
}

pub(super) fn exports_spans() -> bool {
    EXPORTS_SPANS.load(Relaxed)
}

pub fn keeps_metrics() -> bool {
    KEEPS_METRICS.load(Relaxed)
}

pub fn meter() -> Meter {
    global::meter("doorward")
}

/// A histogram of durations.
pub fn seconds(name: &'static str, description: &'static str) -> Histogram<f64> {
    let bounds =
        [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1., 2.5, 5., 10., 30., 60.];
    meter()
        .f64_histogram(name)
        .with_unit("s")
        .with_description(description)
        .with_boundaries(bounds.into())
        .build()
}

/// Ends when it is dropped. It has a span in each sampled trace that the running task works for.
pub struct Operation {
    spans: Vec<Context>,
    histogram: &'static Histogram<f64>,
    labels: Vec<KeyValue>,
    started: Instant,
}

impl Operation {
    /// `None`, at the cost of two loads, where nobody would see it.
    pub fn start(
        kind: SpanKind,
        histogram: &'static LazyLock<Histogram<f64>>,
        name: impl FnOnce() -> String,
    ) -> Option<Self> {
        Self::started_ago(Duration::ZERO, kind, histogram, name)
    }

    pub fn started_ago(
        elapsed: Duration,
        kind: SpanKind,
        histogram: &'static LazyLock<Histogram<f64>>,
        name: impl FnOnce() -> String,
    ) -> Option<Self> {
        let mut spans = shared::parents();
        if !spans.is_empty() {
            let span =
                SpanBuilder::from_name(name()).with_kind(kind).with_start_time(SystemTime::now() - elapsed);
            for parent in &mut spans {
                *parent = parent.with_span(span.clone().start_with_context(&*TRACER, parent));
            }
        } else if !keeps_metrics() {
            return None;
        }
        Some(Self { spans, histogram, labels: Vec::new(), started: Instant::now().checked_sub(elapsed)? })
    }

    /// The context in which to do the work, so that its steps become children.
    pub fn context(&self) -> Context {
        match self.spans.as_slice() {
            [] => Context::current(),
            [span] if !shared::is_current() => span.clone(),
            spans => shared::context(spans.iter().map(|span| span.span().span_context().clone())),
        }
    }

    /// Sets an attribute of the span alone.
    pub fn note(&self, attribute: KeyValue) {
        self.spans.iter().for_each(|span| span.span().set_attribute(attribute.clone()));
    }

    /// Sets an attribute of the span and of the duration, so it must have few values and none of a caller's choosing.
    pub fn label(&mut self, label: KeyValue) {
        self.labels.push(label);
    }

    /// `kind` is a label too. A message is never recorded, since it could repeat a caller's data.
    pub fn fail(&mut self, kind: impl Into<opentelemetry::Value>) {
        self.label(KeyValue::new("error.type", kind));
        self.spans.iter().for_each(|span| span.span().set_status(Status::error("")));
    }
}

impl Drop for Operation {
    fn drop(&mut self) {
        self.histogram.record(self.started.elapsed().as_secs_f64(), &self.labels);
        for span in self.spans.iter().map(Context::span) {
            span.set_attributes(self.labels.iter().cloned());
            span.end();
        }
    }
}
