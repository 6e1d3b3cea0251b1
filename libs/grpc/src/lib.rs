//! How Doorward's roles reach each other across a network: balancing clients, and a server that admits only
//! known callers.

mod client;
mod server;
mod settings;
mod tls;

use std::path::{Path, PathBuf};

use doorward_support::Secret;
use http::HeaderValue;
use secrecy::ExposeSecret;

use crate::tls::Tls;
pub use crate::{
    client::{Health, ReplicaError, Resolver},
    server::Server,
    settings::{Settings, Urls},
};

/// HTTP/2's defaults would make a large result wait for many round trips.
const STREAM_WINDOW: u32 = 4 << 20;
const CONNECTION_WINDOW: u32 = 16 << 20;
const MAX_FRAME: u32 = 1 << 20;

#[derive(Debug, thiserror::Error)]
#[error("{key}: {message}")]
pub struct SetupError {
    key: String,
    message: String,
}

impl SetupError {
    fn at(key: impl Into<String>, message: impl ToString) -> Self {
        Self { key: key.into(), message: message.to_string() }
    }
}

/// One process's credentials, from which its clients and its server are made.
pub struct Network {
    settings: Settings,
    dir: PathBuf,
    /// The value of the `authorization` metadata.
    bearer: Option<HeaderValue>,
    tls: Option<Tls>,
    resolver: Resolver,
}

impl Network {
    /// Files are relative to `dir`.
    pub fn new(settings: &Settings, service_token: Option<&Secret>, dir: &Path) -> Result<Self, SetupError> {
        Ok(Self {
            settings: settings.clone(),
            dir: dir.to_owned(),
            bearer: service_token.map(|token| bearer("secrets.service_token", token, dir)).transpose()?,
            tls: settings.tls.as_ref().map(|tls| Tls::load(tls, dir)).transpose()?,
            resolver: client::system_resolver(),
        })
    }

    pub fn with_resolver(self, resolver: Resolver) -> Self {
        Self { resolver, ..self }
    }

    fn require_credential(&self) -> Result<(), SetupError> {
        if self.bearer.is_some() || self.tls.is_some() {
            return Ok(());
        }
        Err(SetupError::at(
            "secrets.service_token",
            "a split role needs this or mutual TLS ([grpc.tls]); make a token with `openssl rand -base64 32`",
        ))
    }
}

fn bearer(key: &str, token: &Secret, dir: &Path) -> Result<HeaderValue, SetupError> {
    let token = token.read(dir).map_err(|cause| SetupError::at(key, cause))?;
    let token = token.expose_secret().trim();
    let mut value = HeaderValue::try_from(format!("Bearer {token}"))
        .ok()
        .filter(|_| token.is_ascii() && !token.is_empty())
        .ok_or_else(|| SetupError::at(key, "a token is one line of printable ASCII"))?;
    value.set_sensitive(true);
    Ok(value)
}
