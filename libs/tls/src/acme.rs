//! An edge's side of ACME. The tokens service orders the certificate, and the edge asks it for that and for challenges.

use std::{convert::Infallible, sync::Arc, time::Duration};

use doorward_channel::Channel;
use doorward_proto::tokens::v1::{
    Certificate, GetCertificateRequest, GetChallengeRequest,
    certificate_service_client::CertificateServiceClient,
};
use parking_lot::Mutex;
use tokio_rustls::rustls::ServerConfig;

use crate::pem::{self, Credentials, HTTP};

/// RFC 8737, section 6.2.
pub const CHALLENGE_PROTOCOL: &[u8] = b"acme-tls/1";
const FIRST_POLL_INTERVAL: Duration = Duration::from_millis(500);
const POLL_INTERVAL: Duration = Duration::from_secs(10);

pub struct AcmeCertificate(Mutex<Arc<ServerConfig>>);

impl AcmeCertificate {
    /// It starts with a certificate that nobody trusts. Probes accept that, and a load balancer passes the
    /// authority's challenge only to an edge that answers them.
    pub fn new() -> Option<Self> {
        let made =
            rcgen::generate_simple_self_signed(["certificate-not-issued-yet.invalid".to_owned()]).ok()?;
        let placeholder = Certificate { chain: made.cert.pem(), key: made.signing_key.serialize_pem() };
        Some(Self(server(&placeholder, HTTP)?.into()))
    }

    pub fn current(&self) -> Arc<ServerConfig> {
        self.0.lock().clone()
    }

    /// While the tokens service is away, the last certificate stays in use.
    pub async fn follow(&self, tokens: &Channel) -> Infallible {
        let mut client = CertificateServiceClient::new(tokens.clone());
        let (mut chain, mut has_warned) = (String::new(), false);
        loop {
            let reply = client.get_certificate(GetCertificateRequest {}).await;
            if !has_warned && let Err(status) = &reply {
                tracing::warn!(
                    cause = status.message(),
                    "could not ask the tokens role for the TLS certificate"
                );
            }
            has_warned = reply.is_err();
            if let Some(certificate) = reply.ok().and_then(|reply| reply.into_inner().certificate)
                && certificate.chain != chain
                && let Some(config) = server(&certificate, HTTP)
            {
                (*self.0.lock(), chain) = (config, certificate.chain);
                tracing::info!("took up a new TLS certificate");
            }
            tokio::time::sleep(if chain.is_empty() { FIRST_POLL_INTERVAL } else { POLL_INTERVAL }).await;
        }
    }
}

pub async fn challenge(tokens: &Channel, domain: String) -> Option<Arc<ServerConfig>> {
    let reply =
        CertificateServiceClient::new(tokens.clone()).get_challenge(GetChallengeRequest { domain }).await;
    server(&reply.ok()?.into_inner().certificate?, &[CHALLENGE_PROTOCOL])
}

fn server(certificate: &Certificate, protocols: &[&[u8]]) -> Option<Arc<ServerConfig>> {
    Credentials::new(pem::certificates(&certificate.chain)?, &certificate.key)?.server(protocols).ok()
}
