//! Logs, traces and metrics.

mod audit_logs;
mod environment;
mod logs;
mod scrape;

use std::{sync::OnceLock, time::Duration};

use opentelemetry::{KeyValue, global};
use opentelemetry_otlp::{LogExporter, MetricExporter, SpanExporter, WithHttpConfig, WithTonicConfig};
use opentelemetry_sdk::{
    Resource,
    metrics::SdkMeterProvider,
    propagation::TraceContextPropagator,
    resource::{EnvResourceDetector, ResourceDetector},
    trace::{Sampler, SdkTracerProvider, TracerProviderBuilder},
};
use tokio::sync::oneshot;
use tonic::transport::ClientTlsConfig;

use self::{
    audit_logs::AuditLogs,
    environment::{Exporters, Transport, var},
};

/// How long a collector that does not answer can delay the end of the process.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(3);

/// Of the server that this process runs, if it does.
static RESOURCE: OnceLock<Resource> = OnceLock::new();

/// For every command. Even with nothing to export to, the tracer makes the ids that tie a call, its audit row and
/// its logs together.
pub fn init() {
    logs::init();
    let sampler = Sampler::ParentBased(Box::new(Sampler::AlwaysOff));
    global::set_tracer_provider(SdkTracerProvider::builder().with_sampler(sampler).build());
    global::set_text_map_propagator(TraceContextPropagator::new());
}

/// Runs a server with the exporters that the environment asks for, and flushes them when it ends.
pub async fn export_during(
    service_name: &str,
    server: impl Future<Output = anyhow::Result<()>>,
) -> anyhow::Result<()> {
    environment::check_propagators();
    let resource = RESOURCE.get_or_init(|| resource(service_name)).clone();
    let traces = traces().map(|provider| provider.with_resource(resource.clone()).build());
    let metrics = metrics(resource).await?;
    traces.clone().into_iter().for_each(global::set_tracer_provider);
    metrics.clone().into_iter().for_each(global::set_meter_provider);
    doorward_trace::enable(traces.is_some(), metrics.is_some());

    let outcome = server.await;
    tokio::join!(
        flush(move || traces.is_none_or(|provider| provider.shutdown().is_ok())),
        flush(move || metrics.is_none_or(|provider| provider.shutdown().is_ok())),
    );
    outcome
}

/// What the environment says wins over Doorward's own attributes.
fn resource(service_name: &str) -> Resource {
    let given = EnvResourceDetector::new().detect();
    let own = [
        KeyValue::new("service.name", service_name.to_owned()),
        KeyValue::new("service.version", env!("CARGO_PKG_VERSION")),
        KeyValue::new("service.instance.id", uuid::Uuid::new_v4().to_string()),
    ];
    let own = own.into_iter().filter(|attribute| given.get_ref(&attribute.key).is_none());
    let name = var("OTEL_SERVICE_NAME").map(|name| KeyValue::new("service.name", name));
    Resource::builder().with_attributes(own.chain(name)).build()
}

fn system_roots() -> ClientTlsConfig {
    ClientTlsConfig::new().with_native_roots()
}

/// The exporters have like builders, but no trait in common.
macro_rules! exporter {
    ($exporter:ty, $transport:expr) => {{
        let builder = <$exporter>::builder();
        let exporter = match $transport {
            Transport::GrpcOverTls => builder.with_tonic().with_tls_config(system_roots()).build(),
            Transport::HttpOnLoopback { timeout } => match direct_client(timeout) {
                Some(client) => builder.with_http().with_http_client(client).build(),
                None => builder.build(),
            },
            Transport::Default => builder.build(),
        };
        exporter.inspect_err(|cause| tracing::warn!(%cause, "an OTEL_* variable is wrong, so a signal is not exported")).ok()
    }};
}

/// A blocking client cannot be built on a thread of the runtime.
fn direct_client(timeout: Duration) -> Option<reqwest::blocking::Client> {
    let build = move || reqwest::blocking::Client::builder().no_proxy().timeout(timeout).build();
    std::thread::spawn(build).join().ok()?.ok()
}

fn traces() -> Option<TracerProviderBuilder> {
    let exporter = exporter!(SpanExporter, Exporters::of("TRACES").otlp?)?;
    Some(SdkTracerProvider::builder().with_batch_exporter(exporter))
}

pub fn exports_audit_logs() -> bool {
    Exporters::of("LOGS").otlp.is_some()
}

pub fn audit_logs() -> Option<AuditLogs> {
    let resource = RESOURCE.get()?;
    Some(AuditLogs::new(exporter!(LogExporter, Exporters::of("LOGS").otlp?)?, resource))
}

async fn metrics(resource: Resource) -> anyhow::Result<Option<SdkMeterProvider>> {
    let Exporters { otlp, prometheus } = Exporters::of("METRICS");
    let otlp = otlp.and_then(|transport| exporter!(MetricExporter, transport));
    if otlp.is_none() && !prometheus {
        return Ok(None);
    }
    let mut provider = SdkMeterProvider::builder().with_resource(resource);
    if let Some(exporter) = otlp {
        provider = provider.with_periodic_exporter(exporter);
    }
    if prometheus {
        provider = provider.with_reader(scrape::start().await?);
    }
    Ok(Some(provider.build()))
}

/// On a thread that nothing joins, since the SDK blocks for as long as it likes.
async fn on_own_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (done, outcome) = oneshot::channel();
    std::thread::spawn(move || _ = done.send(work()));
    outcome.await.ok()
}

async fn flush(shut_down: impl FnOnce() -> bool + Send + 'static) {
    if tokio::time::timeout(FLUSH_TIMEOUT, on_own_thread(shut_down)).await != Ok(Some(true)) {
        tracing::warn!("stopping with telemetry that the collector has not taken");
    }
}
