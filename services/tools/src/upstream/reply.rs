//! What a source answered, in terms that every kind of source shares.

use std::sync::Arc;

use doorward_catalog::Tool;
use doorward_proto::audit::v1::Outcome;
use doorward_protocol::call_detail::Reason;
use http::{HeaderMap, StatusCode};
use tonic::Code;
use url::Url;

use super::error::UpstreamError;
use crate::{content::Part, credential::Credential};

pub struct Reply {
    pub delivery: Delivery,
    pub status: Status,
    /// Says how the source answered, in words that hold none of its data.
    pub summary: String,
    /// Lines that may help a model and that no redaction can see into, such as where a redirect points.
    pub hints: String,
    /// Only HTTP has one.
    pub head: Option<Head>,
    pub parts: Result<Vec<Part>, UpstreamError>,
    /// What the request carried, which an error may quote.
    pub credential: Arc<Credential>,
}

/// An HTTP reply's headers, as they came.
pub struct Head {
    pub headers: HeaderMap,
    /// What was asked for, if a `Link` header refers to it.
    pub url: Option<Url>,
}

/// What became of a request. The model's advice, the audit row's outcome and the release of a reservation all follow
/// from this, so they cannot disagree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    NotSent,
    /// It left, and nothing proves what the source did with it.
    InDoubt,
    /// The source itself says that it failed.
    Failed,
    Succeeded,
}

impl Delivery {
    pub fn of(reply: &Result<Reply, UpstreamError>) -> Self {
        match reply {
            Ok(reply) => reply.delivery,
            Err(error) if error.is_unsent() => Self::NotSent,
            Err(_) => Self::InDoubt,
        }
    }

    /// What a model must know before it calls `tool` again.
    pub fn warning(self, tool: &Tool) -> Option<&'static str> {
        self.is_unknown_write(tool).then_some("The change may have been made; check before repeating it.")
    }

    /// `reason` says why the call has no result, if it has none.
    pub fn outcome(self, tool: &Tool, reason: Option<Reason>) -> Outcome {
        if self.is_unknown_write(tool) {
            Outcome::Unknown
        } else {
            reason.map_or(Outcome::Ok, Reason::outcome)
        }
    }

    fn is_unknown_write(self, tool: &Tool) -> bool {
        self == Self::InDoubt && !tool.is_read_only()
    }
}

#[derive(Clone, Copy)]
pub enum Status {
    Http(StatusCode),
    Grpc(Code),
}

impl Status {
    pub fn is_unauthenticated(self) -> bool {
        matches!(self, Self::Http(StatusCode::UNAUTHORIZED) | Self::Grpc(Code::Unauthenticated))
    }

    pub fn is_accepted(self) -> bool {
        matches!(self, Self::Http(StatusCode::ACCEPTED))
    }

    pub fn is_not_found(self) -> bool {
        matches!(self, Self::Http(StatusCode::NOT_FOUND | StatusCode::GONE) | Self::Grpc(Code::NotFound))
    }

    /// The audit row's `upstream_status`.
    pub fn number(self) -> u32 {
        match self {
            Self::Http(status) => status.as_u16().into(),
            Self::Grpc(code) => code as u32,
        }
    }

    /// Of a call that failed with this status.
    pub fn reason(self) -> Reason {
        match self {
            Self::Http(_) => Reason::HttpStatus,
            Self::Grpc(_) => Reason::GrpcStatus,
        }
    }
}

/// Whether an HTTP status may come from a proxy that has passed the request on. Envoy answers 503 when a connection
/// to the API is reset, and Cloudflare uses 520 and up.
pub fn may_be_from_a_proxy(status: StatusCode) -> bool {
    matches!(status.as_u16(), 502..=504 | 520..)
}
