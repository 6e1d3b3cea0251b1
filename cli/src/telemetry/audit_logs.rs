//! Audit rows as OpenTelemetry logs. They come from a cursor as a webhook's do, and not through the SDK's queue, which
//! drops what a collector does not take.

use std::{sync::Arc, time::SystemTime};

use doorward_audit::{SendError, Sink};
use doorward_proto::audit::v1::{Outcome, Record};
use doorward_protocol::export;
use opentelemetry::{
    InstrumentationScope, SpanId, TraceId,
    logs::{AnyValue, LogRecord, Logger, LoggerProvider, Severity},
};
use opentelemetry_otlp::LogExporter;
use opentelemetry_sdk::{
    Resource,
    logs::{LogBatch, LogExporter as _, SdkLogRecord, SdkLogger, SdkLoggerProvider},
};
use serde_json::Value;

const NAME: &str = "doorward.audit";
const BATCH_SIZE: usize = 512;

pub struct AuditLogs {
    exporter: Arc<LogExporter>,
    /// Only makes empty records.
    logger: SdkLogger,
}

impl AuditLogs {
    pub fn new(mut exporter: LogExporter, resource: &Resource) -> Self {
        exporter.set_resource(resource);
        Self { exporter: exporter.into(), logger: SdkLoggerProvider::builder().build().logger(NAME) }
    }

    fn log(&self, record: &Record) -> SdkLogRecord {
        let mut log = self.logger.create_log_record();
        log.set_event_name(NAME);
        log.set_body(record.event.clone().into());
        log.set_severity_number(if record.outcome() == Outcome::Ok {
            Severity::Info
        } else {
            Severity::Warn
        });
        log.set_observed_timestamp(SystemTime::now());
        if let Some(Ok(time)) = record.time.map(SystemTime::try_from) {
            log.set_timestamp(time);
        }
        if let Ok(trace_id) = TraceId::from_hex(&record.trace_id) {
            log.set_trace_context(trace_id, SpanId::INVALID, None);
        }
        if let Value::Object(row) = export::row(record) {
            let attributes = row.into_iter().filter_map(|(key, value)| Some((key, attribute(value)?)));
            log.add_attributes(attributes.map(|(key, value)| (format!("{NAME}.{key}"), value)));
        }
        log
    }
}

fn attribute(value: Value) -> Option<AnyValue> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.into()),
        Value::Number(number) => number.as_i64().map(AnyValue::Int).or(number.as_f64().map(AnyValue::Double)),
        other => Some(other.to_string().into()),
    }
}

#[tonic::async_trait]
impl Sink for AuditLogs {
    fn batch_size(&self) -> usize {
        BATCH_SIZE
    }

    async fn send(&self, records: &[Record]) -> Result<(), SendError> {
        let logs: Vec<_> = records.iter().map(|record| self.log(record)).collect();
        let (exporter, runtime) = (self.exporter.clone(), tokio::runtime::Handle::current());
        let export = move || {
            // The gRPC exporter needs the runtime's timers, and the HTTP one blocks.
            let _runtime = runtime.enter();
            let scope = InstrumentationScope::builder(NAME).build();
            let batch: Vec<_> = logs.iter().map(|log| (log, &scope)).collect();
            futures_executor::block_on(exporter.export(LogBatch::new(&batch)))
        };
        // The exporter's error may quote the endpoint, which may hold a key.
        match super::on_own_thread(export).await {
            Some(Ok(())) => Ok(()),
            _ => Err("the collector did not take the logs".to_owned().into()),
        }
    }
}
