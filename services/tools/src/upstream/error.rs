//! Why there is no reply, or no body.

use std::{error::Error, io, time::Duration};

use doorward_protocol::call_detail::Reason;
use doorward_support::outbound;

/// The text names no address, so that a caller may see it.
#[derive(Clone, Debug, thiserror::Error)]
pub enum UpstreamError {
    #[error("it could not be reached")]
    Connect(ConnectError),
    #[error("it took longer than the limit of {0:?}")]
    TimedOut(Duration),
    #[error("the connection broke")]
    Broken,
    #[error("it is larger than the limit of {0} bytes")]
    TooLarge(usize),
    #[error("too many large replies are under way, and there was no memory for it")]
    NoMemory,
    #[error("it has more JSON values than this server has memory for")]
    TooManyValues,
    #[error("it does not match the source's definitions")]
    Unreadable,
    // These three hold what the process printed, which may be about anybody.
    #[error("its process is still starting")]
    Starting(String),
    #[error("its process is not running")]
    NotRunning(String),
    #[error("its process ended")]
    Ended(String),
    #[error("all {0} of its processes are in use")]
    NoFreeProcess(usize),
    /// The server turned the request away, and names the scopes that its token lacks.
    #[error("its credential lacks a scope")]
    MissingScope(String),
}

#[derive(Clone, Copy, Debug)]
pub enum ConnectError {
    Dns,
    Refused,
    Tls,
    TimedOut,
    Other,
}

impl UpstreamError {
    /// Logs the cause, which may name an address. `timeout` is the request's own.
    pub fn from_transport(error: &reqwest::Error, source: &str, timeout: Duration) -> Self {
        tracing::warn!(source, cause = outbound::describe(error), "the API call failed");
        if error.is_connect() {
            Self::Connect(ConnectError::of(error))
        } else if error.is_timeout() {
            Self::TimedOut(timeout)
        } else {
            Self::Broken
        }
    }

    /// Whether it proves that the request did not run.
    pub fn is_unsent(&self) -> bool {
        use UpstreamError::*;
        matches!(self, Connect(_) | Starting(_) | NotRunning(_) | NoFreeProcess(_) | MissingScope(_))
    }

    pub fn for_operator(&self) -> String {
        match self {
            Self::Starting(cause) | Self::NotRunning(cause) | Self::Ended(cause) => {
                format!("{self}: {cause}")
            }
            _ => self.to_string(),
        }
    }

    /// For an error in a step before the request itself, such as a handshake.
    pub fn before_sending(self) -> Self {
        Self::Connect(match self {
            unsent if unsent.is_unsent() => return unsent,
            Self::Ended(cause) => return Self::NotRunning(cause),
            Self::TimedOut(_) => ConnectError::TimedOut,
            _ => ConnectError::Other,
        })
    }

    /// For an error in a step after the request itself, such as resuming its stream.
    pub fn after_sending(self) -> Self {
        if matches!(self, Self::Connect(_)) { Self::Broken } else { self }
    }

    pub fn reason(&self) -> Reason {
        match self {
            Self::Connect(ConnectError::Dns) => Reason::Dns,
            Self::Connect(ConnectError::Refused) => Reason::ConnectionRefused,
            Self::Connect(ConnectError::Tls) => Reason::Tls,
            Self::Connect(ConnectError::Other) => Reason::Unreachable,
            Self::Connect(ConnectError::TimedOut) | Self::TimedOut(_) => Reason::Timeout,
            Self::Broken | Self::Ended(_) => Reason::ConnectionBroken,
            Self::Starting(_) | Self::NotRunning(_) => Reason::Unreachable,
            Self::NoFreeProcess(_) => Reason::SourceBusy,
            Self::MissingScope(_) => Reason::CredentialRefused,
            Self::TooLarge(_) | Self::TooManyValues => Reason::ReplyTooLarge,
            Self::NoMemory => Reason::OutOfMemory,
            Self::Unreadable => Reason::ReplyUnreadable,
        }
    }
}

impl ConnectError {
    fn of(error: &reqwest::Error) -> Self {
        // An `io::Error` skips the error that it wraps when it is asked for its source.
        let causes =
            std::iter::successors(error.source(), |&cause| match cause.downcast_ref::<io::Error>() {
                Some(io) => io.get_ref().map(|inner| inner as _),
                None => cause.source(),
            });
        let kind = causes.filter_map(|cause| cause.downcast_ref().map(io::Error::kind)).last();
        match kind {
            _ if error.is_dns() => Self::Dns,
            _ if error.is_timeout() => Self::TimedOut,
            Some(io::ErrorKind::ConnectionRefused) => Self::Refused,
            // How tokio-rustls reports a failed handshake, and one that was cut short.
            Some(io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof) => Self::Tls,
            _ => Self::Other,
        }
    }
}
