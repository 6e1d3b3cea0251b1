//! Mutual TLS: one certificate for both directions, and one authority for every peer. A new connection uses the files
//! as they are by then.

use std::{io, path::Path, sync::Arc, time::Duration};

use doorward_tls::{Files, Reloading};
use futures_util::{Stream, StreamExt, future};
use tokio::{net::TcpStream, time::timeout};
use tokio_rustls::{TlsAcceptor, TlsConnector, server::TlsStream};

use crate::{SetupError, settings};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_HANDSHAKES: usize = 10_000;

#[derive(Clone)]
pub struct Tls(Arc<Reloading<(TlsConnector, TlsAcceptor)>>);

impl Tls {
    pub fn load(settings: &settings::Tls, dir: &Path) -> Result<Self, SetupError> {
        let settings::Tls { ca_file, cert_file, key } = settings.clone();
        let files = Files { table: "grpc.tls", dir: dir.to_owned(), cert_file, key, ca_file: Some(ca_file) };
        let both = Reloading::new(files, |it| Ok((it.client(&[b"h2"])?.into(), it.server(&[b"h2"])?.into())));
        Ok(Self(both.map_err(|error| SetupError::at(error.key, error.message))?.into()))
    }

    pub fn connector(&self) -> TlsConnector {
        self.0.current().0
    }

    /// The connections whose handshakes succeed. A slow one holds up no other.
    pub fn accept(
        self,
        incoming: impl Stream<Item = io::Result<TcpStream>>,
    ) -> impl Stream<Item = io::Result<TlsStream<TcpStream>>> {
        let handshakes = incoming.map(move |stream| {
            let acceptor = self.0.current().1;
            async move { timeout(HANDSHAKE_TIMEOUT, acceptor.accept(stream?)).await? }
        });
        handshakes.buffer_unordered(MAX_HANDSHAKES).filter(|connection: &io::Result<_>| {
            let failure =
                connection.as_ref().inspect_err(|cause| tracing::debug!(%cause, "a TLS handshake failed"));
            future::ready(failure.is_ok())
        })
    }
}
