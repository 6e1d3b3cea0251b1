//! A span and a duration for a request to another server. The URL's path and query hold arguments and perhaps a
//! key, so only its host and port are recorded.

use std::sync::LazyLock;

use doorward_trace::{self as trace, Operation};
use opentelemetry::{Context, KeyValue, metrics::Histogram, trace::SpanKind};
use reqwest::{Request, StatusCode};

static DURATION: LazyLock<Histogram<f64>> =
    LazyLock::new(|| trace::seconds("http.client.request.duration", "Requests to a source"));

/// Ends when it is dropped, and counts as failed unless it was answered.
pub struct Exchange {
    operation: Option<Operation>,
    status: Option<StatusCode>,
}

impl Exchange {
    /// Also passes the trace on, in the request's headers.
    pub fn start(source: &str, request: &mut Request) -> Self {
        let mut operation = Operation::start(SpanKind::Client, &DURATION, || request.method().to_string());
        if let Some(operation) = &mut operation {
            let url = request.url();
            operation.label(KeyValue::new("doorward.source", source.to_owned()));
            operation.label(KeyValue::new("http.request.method", request.method().to_string()));
            operation.label(KeyValue::new("server.address", url.host_str().unwrap_or_default().to_owned()));
            operation
                .label(KeyValue::new("server.port", i64::from(url.port_or_known_default().unwrap_or(0))));
        }
        let _current = operation.as_ref().map(Operation::context).map(Context::attach);
        trace::inject(request.headers_mut());
        Self { operation, status: None }
    }

    pub fn answered(&mut self, status: StatusCode) {
        self.status = Some(status);
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let Some(operation) = &mut self.operation else { return };
        let Some(status) = self.status else { return operation.fail("no_reply") };
        operation.label(KeyValue::new("http.response.status_code", i64::from(status.as_u16())));
        if status.is_client_error() || status.is_server_error() {
            operation.fail(status.as_str().to_owned());
        }
    }
}
