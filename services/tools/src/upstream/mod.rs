//! Sends a request to its source, and reads the reply. Only the modules below know a protocol: a new kind of source
//! adds a variant here, and nothing to the pipeline.

mod call;
mod cursor;
mod error;
pub mod grpc;
mod http;
pub mod mcp;
mod redacted;
mod reply;

use std::{sync::Arc, time::Duration};

use doorward_catalog::{Request, SourceInfo};
use doorward_proto::tools::v1::Rejection;
use doorward_support::{Clock, Keyring, db::Database};
use url::Url;

use self::error::ConnectError;
pub use self::{
    call::Call,
    cursor::{CursorSealer, OpenedCursors},
    error::UpstreamError,
    redacted::{Reader, RedactedReply, ReplyFacts, Wanted},
    reply::{Delivery, Reply, Status, may_be_from_a_proxy},
};
use crate::{
    audit::Receipt,
    credential::Credential,
    settings::{KindSettings, Settings, SetupError, SourceSettings},
};

const PROBE_TIMEOUT: Duration = Duration::from_secs(2);

/// What all sources share. It outlives a reload, and its connections and sessions with it.
pub struct Clients {
    http: http::Clients,
    pub mcp: mcp::Shared,
    pub cursors: CursorSealer,
}

impl Clients {
    pub fn new(
        settings: &Settings,
        db: Database,
        keyring: Keyring,
        clock: Clock,
    ) -> Result<Self, SetupError> {
        let http = http::Clients::new(settings)?;
        let cursors = CursorSealer::new(keyring.clone());
        Ok(Self { mcp: mcp::Shared::new(http.method_keeping.clone(), db, keyring, clock), http, cursors })
    }
}

pub enum Upstream {
    Grpc(grpc::Server),
    Http(http::Api),
    Mcp(mcp::Server),
}

impl Upstream {
    pub fn new(
        info: &SourceInfo,
        source: &SourceSettings,
        redacts: bool,
        settings: &Settings,
        clients: &Clients,
    ) -> Result<Self, SetupError> {
        match &source.kind {
            KindSettings::Grpc(grpc) => grpc::Server::new(source, grpc, settings).map(Self::Grpc),
            KindSettings::Mcp(_) | KindSettings::Stdio(_) => {
                Ok(Self::Mcp(mcp::Server::new(source, redacts, settings, &clients.mcp)))
            }
            KindSettings::OpenApi(_) => http::Api::new(info, source, clients.http.clone()).map(Self::Http),
        }
    }

    /// Checks what the client sent for the source besides the arguments.
    pub fn check(&self, call: Call<'_>) -> Result<(), Rejection> {
        match self {
            Self::Mcp(server) => server.check(call),
            Self::Grpc(_) | Self::Http(_) => Ok(()),
        }
    }

    /// Whether the source is told when a call is abandoned. If not, a write is best left to run to its end.
    pub fn supports_cancellation(&self) -> bool {
        matches!(self, Self::Mcp(_))
    }

    pub async fn send(
        &self,
        request: Request,
        credential: Arc<Credential>,
        call: Call<'_>,
        _: Receipt,
    ) -> Result<Reply, UpstreamError> {
        match (self, request) {
            (Self::Grpc(server), Request::Grpc(request)) => server.send(request, &credential).await,
            (Self::Http(api), Request::Http(request)) => api.send(request, credential, call.tool).await,
            // Boxed, so that other calls do not pay for the size of its state.
            (Self::Mcp(server), Request::Mcp(request)) => {
                Box::pin(server.send(*request, &credential, call)).await
            }
            _ => Err(UpstreamError::Connect(ConnectError::Other)),
        }
    }

    /// Tells the client of each update to a resource, and then says why that ended.
    pub async fn watch(
        &self,
        request: Request,
        credential: &Arc<Credential>,
        call: Call<'_>,
    ) -> UpstreamError {
        match (self, request) {
            (Self::Mcp(server), Request::Mcp(request)) => server.watch(*request, credential, call).await,
            _ => UpstreamError::Connect(ConnectError::Other),
        }
    }

    /// How the source answers a request that carries no credential and changes nothing, if it answers at all.
    pub async fn probe(&self, address: &Url) -> Option<Status> {
        let client = match self {
            Self::Grpc(server) => &server.client,
            Self::Http(api) => &api.clients.method_keeping,
            Self::Mcp(server) => server.client()?,
        };
        let response = client.head(address.clone()).timeout(PROBE_TIMEOUT).send().await.ok()?;
        Some(Status::Http(response.status()))
    }

    pub fn redact(&self, mut reply: Reply, call: Call<'_>, wanted: Wanted<'_>) -> RedactedReply {
        reply.parts.iter_mut().flatten().for_each(|part| reply.credential.conceal(&mut part.bytes));
        match self {
            Self::Mcp(server) => server.redact(reply, call),
            Self::Grpc(_) | Self::Http(_) => RedactedReply::of_bodies(call.tool, reply, wanted),
        }
    }
}
