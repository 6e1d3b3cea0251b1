//! The port that Prometheus scrapes, apart from the public one.

use anyhow::Context;
use axum::{Router, http::header, routing::get};
use opentelemetry_prometheus::PrometheusExporter;
use prometheus::{Registry, TextEncoder};
use tokio::net::TcpListener;

use super::environment::{var, warn_unsupported};

const PORT: &str = "OTEL_EXPORTER_PROMETHEUS_PORT";

/// Serves `/metrics` for as long as the process runs.
pub async fn start() -> anyhow::Result<PrometheusExporter> {
    let host = var("OTEL_EXPORTER_PROMETHEUS_HOST").unwrap_or_else(|| "127.0.0.1".to_owned());
    let parse =
        |port: String| port.parse().inspect_err(|_| warn_unsupported(PORT, &port, "a port number")).ok();
    let port: u16 = var(PORT).and_then(parse).unwrap_or(9464);
    let listener = TcpListener::bind((host.as_str(), port))
        .await
        .with_context(|| format!("cannot serve metrics on port {port} of {host}"))?;
    tracing::info!(url = format!("http://{}/metrics", listener.local_addr()?), "serving metrics");

    let registry = Registry::new();
    let exporter = opentelemetry_prometheus::exporter().with_registry(registry.clone()).build()?;
    let metrics = async move || {
        let text = TextEncoder::new().encode_to_string(&registry.gather());
        let text = text.map_err(|_| axum::http::StatusCode::INTERNAL_SERVER_ERROR);
        ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text)
    };
    tokio::spawn(axum::serve(listener, Router::new().route("/metrics", get(metrics))).into_future());
    Ok(exporter)
}
