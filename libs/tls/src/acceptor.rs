//! The handshake of an edge's connections.

use std::{convert::Infallible, fmt, io, path::Path, sync::Arc, time::Duration};

use doorward_channel::Channel;
use tokio::{io::AsyncWriteExt, net::TcpStream, time::timeout};
use tokio_rustls::{
    LazyConfigAcceptor,
    rustls::{ServerConfig, server},
    server::TlsStream,
};

use crate::{
    Files, Reloading, Settings, TlsError,
    acme::{self, AcmeCertificate, CHALLENGE_PROTOCOL},
    pem::HTTP,
};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const USE_HTTPS: &[u8] =
    b"HTTP/1.1 400 Bad Request\r\nconnection: close\r\ncontent-length: 36\r\n\r\nThis port speaks TLS: use https://.\n";

#[derive(Clone)]
pub struct Acceptor(Arc<Source>);

enum Source {
    Files(Box<Reloading<Arc<ServerConfig>>>),
    Acme(AcmeCertificate),
}

impl fmt::Debug for Acceptor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Acceptor")
    }
}

impl Acceptor {
    /// Files are relative to `dir`.
    pub fn new(settings: &Settings, dir: &Path) -> Result<Self, TlsError> {
        let source = match settings.clone() {
            Settings::Files { cert_file, key } => {
                let files = Files { table: "server.tls", dir: dir.to_owned(), cert_file, key, ca_file: None };
                Source::Files(Reloading::new(files, |credentials| credentials.server(HTTP))?.into())
            }
            Settings::Acme(_) => Source::Acme(AcmeCertificate::new().ok_or_else(|| TlsError {
                key: "server.tls.acme".to_owned(),
                message: "cannot make a key".to_owned(),
            })?),
        };
        Ok(Self(source.into()))
    }

    /// Keeps an ACME certificate up to date. Drop it at any time.
    pub async fn run(&self, tokens: &Channel) -> Infallible {
        match &*self.0 {
            Source::Files(_) => std::future::pending().await,
            Source::Acme(certificate) => certificate.follow(tokens).await,
        }
    }

    /// `None` for a connection that has had its answer: an ACME challenge, or plain HTTP.
    pub async fn accept(
        &self,
        stream: TcpStream,
        tokens: &Channel,
    ) -> io::Result<Option<TlsStream<TcpStream>>> {
        timeout(HANDSHAKE_TIMEOUT, self.handshake(stream, tokens)).await?
    }

    async fn handshake(
        &self,
        mut stream: TcpStream,
        tokens: &Channel,
    ) -> io::Result<Option<TlsStream<TcpStream>>> {
        let mut first = [0];
        if stream.peek(&mut first).await? == 1 && first[0].is_ascii_uppercase() {
            stream.write_all(USE_HTTPS).await?;
            // Closing with the request unread would reset the connection, and lose the answer.
            return tokio::io::copy(&mut stream, &mut tokio::io::sink()).await.map(|_| None);
        }
        let start = LazyConfigAcceptor::new(server::Acceptor::default(), stream).await?;
        let challenged = {
            let hello = start.client_hello();
            let is_challenge = hello.alpn().is_some_and(|offered| offered.eq([CHALLENGE_PROTOCOL]));
            hello.server_name().filter(|_| is_challenge).map(String::from)
        };
        let config = match (&*self.0, challenged) {
            (Source::Files(files), _) => files.current(),
            (Source::Acme(certificate), None) => certificate.current(),
            (Source::Acme(_), Some(domain)) => {
                if let Some(config) = acme::challenge(tokens, domain).await {
                    start.into_stream(config).await?.shutdown().await?;
                }
                return Ok(None);
            }
        };
        start.into_stream(config).await.map(Some)
    }
}
