//! Reads certificates and keys, and makes rustls's configurations of them.

use std::sync::Arc;

use tokio_rustls::rustls::{
    self, ClientConfig, RootCertStore, ServerConfig,
    crypto::{CryptoProvider, aws_lc_rs},
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::WebPkiClientVerifier,
    sign::{CertifiedKey, SingleCertAndKey},
};

/// What an edge speaks, the better first.
pub(crate) const HTTP: &[&[u8]] = &[b"h2", b"http/1.1"];

fn provider() -> Arc<CryptoProvider> {
    Arc::new(aws_lc_rs::default_provider())
}

pub(crate) fn certificates(pem: &str) -> Option<Vec<CertificateDer<'static>>> {
    let certificates = CertificateDer::pem_slice_iter(pem.trim_start_matches('\u{feff}').as_bytes());
    certificates.collect::<Result<Vec<_>, _>>().ok().filter(|certificates| !certificates.is_empty())
}

/// What one side presents, and whom it trusts.
pub struct Credentials {
    pub(crate) identity: Arc<CertifiedKey>,
    /// If there are any, a client must present a certificate from one of them.
    pub(crate) authorities: Arc<RootCertStore>,
}

impl Credentials {
    /// Does not look into the certificate: that of an ACME challenge has an extension which rustls refuses.
    pub(crate) fn new(chain: Vec<CertificateDer<'static>>, key: &str) -> Option<Self> {
        let key =
            provider().key_provider.load_private_key(PrivateKeyDer::from_pem_slice(key.as_bytes()).ok()?);
        Some(Self {
            identity: CertifiedKey::new(chain, key.ok()?).into(),
            authorities: RootCertStore::empty().into(),
        })
    }

    fn resolver(&self) -> Arc<SingleCertAndKey> {
        Arc::new(self.identity.clone().into())
    }

    pub fn server(&self, protocols: &[&[u8]]) -> Result<Arc<ServerConfig>, rustls::Error> {
        let verifier = if self.authorities.is_empty() {
            WebPkiClientVerifier::no_client_auth()
        } else {
            let verifier =
                WebPkiClientVerifier::builder_with_provider(self.authorities.clone(), provider()).build();
            verifier.map_err(|cause| rustls::Error::General(cause.to_string()))?
        };
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(verifier)
            .with_cert_resolver(self.resolver());
        config.alpn_protocols = protocols.iter().map(|protocol| protocol.to_vec()).collect();
        Ok(config.into())
    }

    pub fn client(&self, protocols: &[&[u8]]) -> Result<Arc<ClientConfig>, rustls::Error> {
        let mut config = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(self.authorities.clone())
            .with_client_cert_resolver(self.resolver());
        config.alpn_protocols = protocols.iter().map(|protocol| protocol.to_vec()).collect();
        Ok(config.into())
    }
}
