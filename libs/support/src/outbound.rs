//! The one set-up that all outbound HTTP shares.

mod exchange;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use bytes::{Bytes, BytesMut};
use reqwest::{Certificate, ClientBuilder, Identity, NoProxy, Proxy, Response, StatusCode, redirect};
use schemars::JsonSchema;
use secrecy::ExposeSecret;
use serde::Deserialize;

pub use self::exchange::Exchange;
use crate::{Secret, SecretError};

/// The `[outbound]` table.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Outbound")]
pub struct Settings {
    /// PEM certificates to trust besides the system's.
    pub ca_file: Option<PathBuf>,
    /// What Doorward presents to a server that asks for a certificate.
    pub client_certificate: Option<ClientCertificate>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClientCertificate {
    /// The PEM certificate chain.
    pub cert_file: PathBuf,
    /// The PEM private key.
    pub key: Secret,
}

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("cannot read {}: {}", .0.display(), .1)]
    Unreadable(PathBuf, std::io::Error),
    #[error("outbound.ca_file: {} holds no PEM certificate", .0.display())]
    NoCertificate(PathBuf),
    #[error("outbound.client_certificate.key: {0}")]
    Key(#[from] SecretError),
    #[error("outbound.client_certificate: expected a PEM certificate chain and a PEM private key")]
    Identity,
}

impl Settings {
    /// A client with the system's roots, `HTTPS_PROXY` and `NO_PROXY`, and these settings. It follows redirects
    /// only within an origin, so a credential never reaches another server. Files are relative to `dir`.
    pub fn client(&self, dir: &Path) -> Result<ClientBuilder, SetupError> {
        let read = |file: &Path| {
            let path = dir.join(file);
            std::fs::read(&path).map_err(|cause| SetupError::Unreadable(path, cause))
        };
        let mut client = reqwest::Client::builder()
            .user_agent(concat!("doorward/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(10))
            // Node and uvicorn drop an idle connection after five seconds; a write sent just then would be in doubt.
            .pool_idle_timeout(Duration::from_secs(4))
            .referer(false)
            .redirect(redirects(|_| true));
        client = proxies().fold(client, ClientBuilder::proxy);
        if let Some(file) = &self.ca_file {
            let roots = Certificate::from_pem_bundle(&read(file)?).ok().filter(|roots| !roots.is_empty());
            client = client.tls_certs_merge(roots.ok_or_else(|| SetupError::NoCertificate(dir.join(file)))?);
        }
        if let Some(ClientCertificate { cert_file, key }) = &self.client_certificate {
            let pem = [&read(cert_file)?, key.read(dir)?.expose_secret().as_bytes()].join(&b'\n');
            client = client.identity(Identity::from_pem(&pem).map_err(|_| SetupError::Identity)?);
        }
        Ok(client)
    }
}

/// Those of the environment, for everything but this machine: a proxy's loopback is not ours.
fn proxies() -> impl Iterator<Item = Proxy> {
    let var = |name: &str| {
        let value = std::env::var(name).or_else(|_| std::env::var(name.to_ascii_lowercase()));
        value.ok().filter(|value| !value.trim().is_empty())
    };
    let exceptions = format!(
        "localhost,127.0.0.0/8,0.0.0.0,::1,::ffff:127.0.0.0/104,{}",
        var("NO_PROXY").unwrap_or_default()
    );
    let proxies = [
        var("HTTP_PROXY").map(Proxy::http),
        var("HTTPS_PROXY").map(Proxy::https),
        var("ALL_PROXY").map(Proxy::all),
    ];
    proxies
        .into_iter()
        .flatten()
        .flatten()
        .map(move |proxy| proxy.no_proxy(NoProxy::from_string(&exceptions)))
}

/// Follows up to five redirects that stay within the origin and have a status that `follow` accepts.
pub fn redirects(follow: fn(StatusCode) -> bool) -> redirect::Policy {
    redirect::Policy::custom(move |attempt| match attempt.previous() {
        hops @ [first, ..]
            if hops.len() <= 5 && first.origin() == attempt.url().origin() && follow(attempt.status()) =>
        {
            attempt.follow()
        }
        _ => attempt.stop(),
    })
}

#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("the reply is larger than the limit of {0} bytes")]
    TooLarge(usize),
    #[error("there is no memory for the reply")]
    NoMemory,
    #[error("{}", describe(.0))]
    Broken(#[from] reqwest::Error),
}

/// Reads a reply's body, giving up as soon as it passes `limit` bytes after decompression.
pub async fn read_body(response: Response, limit: usize) -> Result<Bytes, BodyError> {
    read_body_within(response, limit, |_| std::future::ready(Ok::<_, ()>(()))).await
}

/// Before it holds so many bytes in all, it asks `reserve`.
pub async fn read_body_within<E, F: Future<Output = Result<(), E>>>(
    mut response: Response,
    limit: usize,
    reserve: impl Fn(usize) -> F,
) -> Result<Bytes, BodyError> {
    let declared = response.content_length().map_or(0, |length| length.try_into().unwrap_or(usize::MAX));
    if declared > limit {
        return Err(BodyError::TooLarge(limit));
    }
    let mut body = BytesMut::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Err(BodyError::TooLarge(limit));
        }
        reserve(declared.max(body.len() + chunk.len())).await.map_err(|_| BodyError::NoMemory)?;
        if body.is_empty() && chunk.len() == declared {
            return Ok(chunk);
        }
        body.reserve(declared.saturating_sub(body.len()));
        body.extend_from_slice(&chunk);
    }
    Ok(body.freeze())
}

/// The root cause of a failed request. Unlike the error's own text it leaves out the URL, which may hold a key.
pub fn describe(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(std::error::Error::source(error), |cause| cause.source());
    causes.last().map_or_else(|| "the request failed".to_owned(), ToString::to_string)
}
