//! One transport type for every client, whether its service is in this process or across a network.

pub mod browser;
mod direct;
mod finish_on_drop;
mod unary;

use std::{
    error::Error,
    fmt,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use doorward_proto::{
    audit::v1::{audit_service_client::AuditServiceClient, report_service_client::ReportServiceClient},
    limits::v1::limit_service_client::LimitServiceClient,
    tokens::v1::{
        client_service_client::ClientServiceClient, connection_service_client::ConnectionServiceClient,
        directory_service_client::DirectoryServiceClient, key_service_client::KeyServiceClient,
        personal_token_service_client::PersonalTokenServiceClient,
    },
    tools::v1::{
        catalog_service_client::CatalogServiceClient, source_service_client::SourceServiceClient,
        tool_service_client::ToolServiceClient,
    },
};
use doorward_trace::rpc::{self, Reply, Request};
use futures_util::FutureExt;
use tonic::{Code, Status, body::Body, service::Routes};
use tower::{BoxError, Service, ServiceBuilder, ServiceExt, timeout::TimeoutLayer};

use self::direct::LocalService;
pub use self::{direct::CallEvents, finish_on_drop::FinishOnDrop, unary::BytesCodec};

/// Above the largest tool result or tool list; gRPC's usual 4 MiB is not.
pub const MAX_MESSAGE_BYTES: usize = 256 << 20;

const DEFAULT_DEADLINE: Duration = Duration::from_secs(5);

/// Marks a request as made by an admin command, whose user holds the database's credentials anyway.
/// It is a request extension, so it cannot arrive over a network.
#[derive(Clone, Copy, Debug)]
pub struct Console;

/// How long the caller waits. A request extension, for the network transport to pass on.
#[derive(Clone, Copy, Debug)]
pub struct Deadline(pub Duration);

/// Why a call reached no replica of its service.
#[derive(Debug)]
pub struct NotSent(pub String);

impl NotSent {
    /// Whether a call that ended in `status` certainly did nothing: it was not sent, or was refused at the door.
    pub fn explains(status: &Status) -> bool {
        status.source().is_some_and(|cause| cause.is::<Self>())
            || matches!(status.code(), Code::Unauthenticated | Code::PermissionDenied | Code::Unimplemented)
    }
}

impl fmt::Display for NotSent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl Error for NotSent {}

impl From<NotSent> for Status {
    fn from(cause: NotSent) -> Self {
        let mut status = Self::unavailable(&cause.0);
        status.set_source(Arc::new(cause));
        status
    }
}

/// The serving side of every call, whether it comes from this process or from the network.
#[derive(Clone)]
pub struct Handler(Routes);

impl Handler {
    pub fn new(routes: Routes) -> Self {
        Self(routes.prepare())
    }

    pub fn handle(&self, request: Request) -> Reply {
        rpc::server(request, |request| {
            self.0.clone().oneshot(request).map(|reply| reply.map_err(|never| match never {})).boxed()
        })
    }
}

/// Reaches the services of one role. Every call has a deadline.
#[derive(Clone)]
pub struct Channel {
    send: Arc<dyn Fn(Request) -> Reply + Send + Sync>,
    local: Option<LocalService>,
    deadline: Duration,
}

impl Channel {
    pub fn new(send: impl Fn(Request) -> Reply + Send + Sync + 'static) -> Self {
        Self { send: Arc::new(send), local: None, deadline: DEFAULT_DEADLINE }
    }

    /// Calls services of this process, with no socket in between.
    pub fn local(routes: Routes) -> Self {
        let handler = Handler::new(routes);
        Self::new(move |request| handler.handle(request))
    }

    /// Marks every request as coming from the [`Console`].
    pub fn for_console(self) -> Self {
        let Self { send, deadline, .. } = self;
        Self::new(move |mut request| {
            request.extensions_mut().insert(Console);
            send(request)
        })
        .with_deadline(deadline)
    }

    /// Makes every request on behalf of the browser that sent `credentials`.
    pub fn for_browser(self, credentials: &crate::browser::UserCredentials) -> Self {
        let (Self { send, deadline, .. }, headers) = (self, credentials.to_headers());
        Self::new(move |mut request| {
            request.headers_mut().extend(headers.clone());
            send(request)
        })
        .with_deadline(deadline)
    }

    pub fn with_deadline(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    pub fn tools(self) -> ToolServiceClient<Self> {
        ToolServiceClient::new(self).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    pub fn sources(self) -> SourceServiceClient<Self> {
        SourceServiceClient::new(self)
    }

    pub fn directory(self) -> DirectoryServiceClient<Self> {
        DirectoryServiceClient::new(self).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    pub fn personal_tokens(self) -> PersonalTokenServiceClient<Self> {
        PersonalTokenServiceClient::new(self).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    pub fn limits(self) -> LimitServiceClient<Self> {
        LimitServiceClient::new(self)
    }

    pub fn clients(self) -> ClientServiceClient<Self> {
        ClientServiceClient::new(self).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    pub fn connections(self) -> ConnectionServiceClient<Self> {
        ConnectionServiceClient::new(self).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    pub fn keys(self) -> KeyServiceClient<Self> {
        KeyServiceClient::new(self)
    }

    pub fn catalog(self) -> CatalogServiceClient<Self> {
        CatalogServiceClient::new(self).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    pub fn reports(self) -> ReportServiceClient<Self> {
        ReportServiceClient::new(self).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    pub fn audit(self) -> AuditServiceClient<Self> {
        AuditServiceClient::new(self).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }
}

impl Service<Request> for Channel {
    type Response = http::Response<Body>;
    type Error = Status;
    type Future = Reply;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Status>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, mut request: Request) -> Reply {
        request.extensions_mut().insert(Deadline(self.deadline));
        let mut service = ServiceBuilder::new()
            .map_err(to_status)
            .layer(TimeoutLayer::new(self.deadline))
            .service_fn(&*self.send);
        // None of these layers has to wait until it is ready.
        rpc::client(request, |request| service.call(request).boxed())
    }
}

fn to_status(error: BoxError) -> Status {
    error.downcast().map_or_else(|_elapsed| deadline_exceeded(), |status| *status)
}

fn deadline_exceeded() -> Status {
    Status::deadline_exceeded("the service did not answer")
}
