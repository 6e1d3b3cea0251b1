//! An OTLP receiver, for gRPC and for HTTP on one port.

use std::sync::{Arc, Mutex};

use axum::{body::Bytes, routing::post};
use opentelemetry_proto::tonic::{
    collector::{
        logs::v1::{
            ExportLogsServiceRequest, ExportLogsServiceResponse,
            logs_service_server::{LogsService, LogsServiceServer},
        },
        metrics::v1::{
            ExportMetricsServiceRequest, ExportMetricsServiceResponse,
            metrics_service_server::{MetricsService, MetricsServiceServer},
        },
        trace::v1::{
            ExportTraceServiceRequest, ExportTraceServiceResponse,
            trace_service_server::{TraceService, TraceServiceServer},
        },
    },
    common::v1::{KeyValue, any_value::Value},
};
use prost::Message;
use tokio::net::TcpListener;
use tonic::{Request, Response, Status, codec::CompressionEncoding::Gzip, service::Routes};

#[derive(Clone, Default)]
pub struct Collector {
    pub url: String,
    has_seen_gzip: Arc<Mutex<bool>>,
    traces: Arc<Mutex<Vec<ExportTraceServiceRequest>>>,
    logs: Arc<Mutex<Vec<ExportLogsServiceRequest>>>,
    metrics: Arc<Mutex<Vec<ExportMetricsServiceRequest>>>,
}

#[derive(Debug)]
pub struct Span {
    pub service: String,
    pub name: String,
    pub id: String,
    pub parent: String,
}

impl Collector {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let collector = Self { url: format!("http://{}", listener.local_addr().unwrap()), ..Self::default() };
        let Self { traces, metrics, logs, .. } = collector.clone();
        let router = Routes::new(TraceServiceServer::new(collector.clone()).accept_compressed(Gzip))
            .add_service(MetricsServiceServer::new(collector.clone()).accept_compressed(Gzip))
            .add_service(LogsServiceServer::new(collector.clone()))
            .into_axum_router()
            .route("/v1/logs", post(async move |body: Bytes| keep(&logs, body)))
            .route("/v1/traces", post(async move |body: Bytes| keep(&traces, body)))
            .route("/v1/metrics", post(async move |body: Bytes| keep(&metrics, body)));
        tokio::spawn(axum::serve(listener, router).into_future());
        collector
    }

    pub fn trace(&self, id: &str) -> Vec<Span> {
        let mut found = Vec::new();
        for batch in self.traces.lock().unwrap().iter().flat_map(|request| &request.resource_spans) {
            let service = text(&batch.resource.as_ref().unwrap().attributes, "service.name");
            let spans = batch.scope_spans.iter().flat_map(|scope| &scope.spans);
            found.extend(spans.filter(|span| hex(&span.trace_id) == id).map(|span| Span {
                service: service.clone(),
                name: span.name.clone(),
                id: hex(&span.span_id),
                parent: hex(&span.parent_span_id),
            }));
        }
        found
    }

    pub fn has_seen_gzip(&self) -> bool {
        *self.has_seen_gzip.lock().unwrap()
    }

    pub fn logs(&self) -> String {
        format!("{:?}", self.logs.lock().unwrap())
    }

    /// All that has arrived, to search.
    pub fn everything(&self) -> String {
        format!("{:?} {:?} {}", self.traces.lock().unwrap(), self.metrics.lock().unwrap(), self.logs())
    }
}

fn keep<T: Message + Default>(received: &Mutex<Vec<T>>, body: Bytes) {
    received.lock().unwrap().push(T::decode(body).unwrap());
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn text(attributes: &[KeyValue], key: &str) -> String {
    match attributes.iter().find(|it| it.key == key).and_then(|it| it.value.clone()?.value) {
        Some(Value::StringValue(text)) => text,
        other => panic!("{key} is {other:?}"),
    }
}

#[tonic::async_trait]
impl TraceService for Collector {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        *self.has_seen_gzip.lock().unwrap() |=
            request.metadata().get("grpc-encoding").is_some_and(|it| it == "gzip");
        self.traces.lock().unwrap().push(request.into_inner());
        Ok(Response::new(Default::default()))
    }
}

#[tonic::async_trait]
impl MetricsService for Collector {
    async fn export(
        &self,
        request: Request<ExportMetricsServiceRequest>,
    ) -> Result<Response<ExportMetricsServiceResponse>, Status> {
        self.metrics.lock().unwrap().push(request.into_inner());
        Ok(Response::new(Default::default()))
    }
}

#[tonic::async_trait]
impl LogsService for Collector {
    async fn export(
        &self,
        request: Request<ExportLogsServiceRequest>,
    ) -> Result<Response<ExportLogsServiceResponse>, Status> {
        self.logs.lock().unwrap().push(request.into_inner());
        Ok(Response::new(Default::default()))
    }
}
