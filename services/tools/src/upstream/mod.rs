//! Carries a request to its source. Only the modules below know a protocol; the rest of the service sees a
//! [`Reply`].

mod from_caller;
pub mod grpc;
mod http;
pub mod mcp;

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use doorward_catalog::{Caller, PolicyError, Request, SourceInfo, SourceKind};
use mime::Mime;

pub use self::{
    from_caller::{Template, templates},
    http::Clients,
};
use crate::{Settings, SetupError, SourceSettings, credential::Credential, relay::Peer};

pub enum Upstream {
    Grpc(grpc::Server),
    Http(http::Api),
    Mcp(mcp::Server),
}

pub struct Reply {
    pub succeeded: bool,
    /// Whether this failure leaves open that the source has acted.
    pub is_in_doubt: bool,
    /// The protocol's own code, for the audit trail.
    pub status: u32,
    /// Says how the source answered, in words that hold none of its data.
    pub summary: String,
    /// Lines that may help a model and that no redaction can see into, such as where a redirect points.
    pub hints: String,
    pub parts: Result<Vec<Part>, Failure>,
    /// What the request carried, which a complaint may quote.
    pub credential: Arc<Credential>,
}

impl Reply {
    /// HTTP's 401, or gRPC's `UNAUTHENTICATED`.
    pub fn refuses_credential(&self) -> bool {
        matches!(self.status, 401 | 16)
    }
}

/// A body, as it came.
pub struct Part {
    pub media_type: Option<Mime>,
    pub bytes: Bytes,
}

/// Why there is no reply, or no body. The text names no address, so that a caller may see it.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("it could not be reached")]
    Unreachable,
    #[error("it is busy with other calls")]
    Busy,
    #[error("it took longer than the limit of {0:?}")]
    TimedOut(Duration),
    #[error("the connection broke")]
    Broken,
    #[error("it is larger than the limit of {0} bytes")]
    TooLarge(usize),
    #[error("it does not match the source's definitions")]
    Unreadable,
}

impl Upstream {
    pub fn new(
        info: &SourceInfo,
        source: &SourceSettings,
        settings: &Settings,
        clients: &Clients,
    ) -> Result<Self, SetupError> {
        match info.kind {
            SourceKind::Grpc(_) => grpc::Server::new(info, source, settings).map(Self::Grpc),
            SourceKind::Mcp => mcp::Server::new(&info.name, source, clients.clone()).map(Self::Mcp),
            SourceKind::OpenApi(_) => http::Api::new(info, source, clients.clone()).map(Self::Http),
        }
    }

    /// Adds what the source takes from the caller. Nothing is sent yet, so a refusal is a clean one.
    pub fn address(&self, request: &mut Request, caller: &Caller<'_>) -> Result<(), PolicyError> {
        match (self, request) {
            (Self::Grpc(server), Request::Grpc(request)) => {
                server.from_caller.fill(&mut request.http, caller)
            }
            (Self::Http(api), Request::Http(request)) => api.from_caller.fill(request, caller),
            (Self::Mcp(server), Request::Mcp(request)) => server.from_caller.fill(&mut request.http, caller),
            _ => Ok(()),
        }
    }

    /// For a message that is part of no call.
    pub fn line(&self, request: Request, credential: &Arc<Credential>) -> Option<mcp::Line> {
        match (self, request) {
            (Self::Mcp(server), Request::Mcp(request)) => Some(server.line(request.http, credential)),
            _ => None,
        }
    }

    pub async fn send(
        &self,
        request: Request,
        credential: Arc<Credential>,
        peer: &Peer<'_>,
    ) -> Result<Reply, Failure> {
        match (self, request) {
            (Self::Grpc(server), Request::Grpc(request)) => server.send(request, &credential).await,
            (Self::Http(api), Request::Http(request)) => api.send(request, credential).await,
            // Boxed, so that other calls do not pay for the size of its state.
            (Self::Mcp(server), Request::Mcp(request)) => {
                Box::pin(server.send(*request, &credential, peer)).await
            }
            _ => Err(Failure::Unreachable),
        }
    }
}
