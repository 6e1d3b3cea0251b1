//! A server span and a duration for each request to a route other than MCP's, which has one for each message.

use std::{sync::LazyLock, time::Instant};

use axum::{
    Router,
    extract::{MatchedPath, Request},
    middleware::{Next, from_fn},
    response::Response,
};
use doorward_trace as trace;
use http::Method;
use opentelemetry::{
    KeyValue,
    context::FutureExt,
    global,
    metrics::Histogram,
    trace::{SpanBuilder, SpanKind, Status, TraceContextExt},
};

use crate::mcp::remote_parent;

const METHODS: [Method; 6] =
    [Method::DELETE, Method::GET, Method::HEAD, Method::OPTIONS, Method::PATCH, Method::POST];

static DURATION: LazyLock<Histogram<f64>> = LazyLock::new(|| {
    trace::seconds("http.server.request.duration", "Requests for OAuth, pages and the admin API")
});

pub fn traced(routes: Router) -> Router {
    routes.layer(from_fn(in_span))
}

/// Only the route is recorded: a path or query may hold a code.
async fn in_span(request: Request, next: Next) -> Response {
    let Some(route) = request.extensions().get::<MatchedPath>().map(|route| route.as_str().to_owned()) else {
        return next.run(request).await;
    };
    let method = if METHODS.contains(request.method()) { request.method().as_str() } else { "_OTHER" };
    let span = SpanBuilder::from_name(format!("{method} {route}")).with_kind(SpanKind::Server);
    let mut labels =
        vec![KeyValue::new("http.request.method", method.to_owned()), KeyValue::new("http.route", route)];
    let parent = remote_parent(request.headers());
    let context = parent.with_span(span.start_with_context(&global::tracer(env!("CARGO_PKG_NAME")), &parent));

    let started = Instant::now();
    let response = next.run(request).with_context(context.clone()).await;
    labels.push(KeyValue::new("http.response.status_code", i64::from(response.status().as_u16())));
    if response.status().is_server_error() {
        labels.push(KeyValue::new("error.type", response.status().as_str().to_owned()));
        context.span().set_status(Status::error(""));
    }
    DURATION.record(started.elapsed().as_secs_f64(), &labels);
    context.span().set_attributes(labels);
    response
}
