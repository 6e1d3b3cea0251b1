//! Both sides of a gRPC call, named as OpenTelemetry's conventions for RPC say.

use std::sync::LazyLock;

use futures_util::{FutureExt as _, future::BoxFuture};
use opentelemetry::{
    Context, KeyValue,
    context::FutureExt as _,
    metrics::Histogram,
    trace::{SpanBuilder, SpanKind, TraceContextExt},
};
use tonic::{Code, Status, body::Body};

use super::{Operation, operation::TRACER, seconds, shared};

pub type Request = http::Request<Body>;
pub type Reply = BoxFuture<'static, Result<http::Response<Body>, Status>>;

static CLIENT: LazyLock<Histogram<f64>> =
    LazyLock::new(|| seconds("rpc.client.call.duration", "Calls to another role or a source"));
static SERVER: LazyLock<Histogram<f64>> =
    LazyLock::new(|| seconds("rpc.server.call.duration", "Calls from another role"));

/// By number.
const CODE_NAMES: [&str; 17] = [
    "OK",
    "CANCELLED",
    "UNKNOWN",
    "INVALID_ARGUMENT",
    "DEADLINE_EXCEEDED",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNIMPLEMENTED",
    "INTERNAL",
    "UNAVAILABLE",
    "DATA_LOSS",
    "UNAUTHENTICATED",
];

pub fn code_name(code: Code) -> &'static str {
    CODE_NAMES[code as usize]
}

/// Who a network transport is calling, as an extension of its reply.
#[derive(Clone)]
pub struct Peer(pub http::Uri);

pub fn client(mut request: Request, send: impl FnOnce(Request) -> Reply) -> Reply {
    let Some(call) = Call::start(SpanKind::Client, &CLIENT, request.uri().path()) else {
        return send(request);
    };
    shared::inject(&call.context, request.headers_mut());
    call.run(|| send(request))
}

pub fn server(request: Request, handle: impl FnOnce(Request) -> Reply) -> Reply {
    let adopted = shared::extract(request.headers()).or_else(|| new_trace(&request));
    let _current = adopted.clone().map(Context::attach);
    match (Call::start(SpanKind::Server, &SERVER, request.uri().path()), adopted) {
        (Some(call), _) => call.run(|| handle(request)),
        (None, Some(context)) => handle(request).with_context(context).boxed(),
        (None, None) => handle(request),
    }
}

/// The client's side of a call whose message is handed over as it is. `method` is a full name.
pub fn direct_client<T>(
    method: &str,
    reply: impl Future<Output = Result<T, Status>>,
) -> impl Future<Output = Result<T, Status>> {
    direct(SpanKind::Client, &CLIENT, method, reply)
}

pub fn direct_server<T>(
    method: &str,
    reply: impl Future<Output = Result<T, Status>>,
) -> impl Future<Output = Result<T, Status>> {
    direct(SpanKind::Server, &SERVER, method, reply)
}

async fn direct<T>(
    kind: SpanKind,
    histogram: &'static LazyLock<Histogram<f64>>,
    method: &str,
    reply: impl Future<Output = Result<T, Status>>,
) -> Result<T, Status> {
    let Some(mut call) = Call::start(kind, histogram, method) else { return reply.await };
    let reply = reply.with_context(call.context.clone()).await;
    call.code = reply.as_ref().map_or_else(Status::code, |_| Code::Ok);
    reply
}

/// A tool call's audit row needs a trace id even if its caller sent none. Other calls without one are polls, whose
/// traces would be noise.
fn new_trace(request: &Request) -> Option<Context> {
    let is_traced = || Context::map_current(|context| context.span().span_context().is_valid());
    (request.uri().path().ends_with("/CallTool") && !is_traced())
        .then(|| Context::current_with_span(SpanBuilder::from_name("tools/call").start(&*TRACER)))
}

/// A call to a source. It ends when it is dropped, and counts as cancelled unless it has [`ended`](Self::ended).
pub struct SourceCall(Option<Call>);

impl SourceCall {
    pub fn start(source: &str, url: &url::Url, method: impl Fn() -> String) -> Self {
        Self(Operation::start(SpanKind::Client, &CLIENT, &method).map(|mut operation| {
            operation.label(KeyValue::new("doorward.source", source.to_owned()));
            operation.note(KeyValue::new("server.address", url.host_str().unwrap_or_default().to_owned()));
            operation.note(KeyValue::new("server.port", i64::from(url.port_or_known_default().unwrap_or(0))));
            Call { context: operation.context(), operation, method: method(), code: Code::Cancelled }
        }))
    }

    /// Passes the trace on.
    pub fn inject(&self, headers: &mut http::HeaderMap) {
        let _current = self.0.as_ref().map(|call| call.context.clone().attach());
        super::inject(headers);
    }

    pub fn ended(self, code: Code) {
        if let Some(mut call) = self.0 {
            call.code = code;
        }
    }
}

/// Ends when the reply's headers arrive, which for a failure carry the status.
struct Call {
    operation: Operation,
    context: Context,
    method: String,
    code: Code,
}

impl Call {
    fn start(kind: SpanKind, histogram: &'static LazyLock<Histogram<f64>>, method: &str) -> Option<Self> {
        let method = || method.trim_start_matches('/').to_owned();
        let operation = Operation::start(kind, histogram, method)?;
        Some(Self { context: operation.context(), operation, method: method(), code: Code::Cancelled })
    }

    fn run(mut self, begin: impl FnOnce() -> Reply) -> Reply {
        let _current = self.context.clone().attach();
        let reply = begin().with_context(self.context.clone());
        reply.inspect(move |reply| self.settle(reply)).boxed()
    }

    fn settle(&mut self, reply: &Result<http::Response<Body>, Status>) {
        self.code = reply.as_ref().map_or_else(Status::code, |reply| {
            reply
                .headers()
                .get(Status::GRPC_STATUS)
                .map_or(Code::Ok, |code| Code::from_bytes(code.as_bytes()))
        });
        if let Some(Peer(peer)) = reply.as_ref().ok().and_then(|reply| reply.extensions().get()) {
            self.operation.note(KeyValue::new("server.address", peer.host().unwrap_or_default().to_owned()));
            self.operation.note(KeyValue::new("server.port", i64::from(peer.port_u16().unwrap_or_default())));
        }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        let status = code_name(self.code);
        let method = if self.code == Code::Unimplemented { "_OTHER".into() } else { self.method.clone() };
        self.operation.label(KeyValue::new("rpc.system.name", "grpc"));
        self.operation.label(KeyValue::new("rpc.method", method));
        self.operation.label(KeyValue::new("rpc.status_code", status));
        if self.code != Code::Ok {
            self.operation.fail(status);
        }
    }
}
