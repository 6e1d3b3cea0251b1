//! TLS certificates that are renewed without a restart: from files, or by ACME.

mod acceptor;
mod acme;
mod files;
mod pem;
mod settings;

pub use tokio_rustls::server::TlsStream;

pub use self::{
    acceptor::Acceptor,
    files::{Files, Reloading},
    pem::Credentials,
    settings::{AcmeSettings, Settings},
};

#[derive(Debug, thiserror::Error)]
#[error("{key}: {message}")]
pub struct TlsError {
    /// The setting at fault.
    pub key: String,
    pub message: String,
}
