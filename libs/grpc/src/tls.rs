//! Mutual TLS: one certificate for both directions, and one authority for every peer.

use std::{error::Error, path::Path, sync::Arc};

use secrecy::ExposeSecret;
use tokio_rustls::{
    TlsConnector,
    rustls::{
        ClientConfig, RootCertStore,
        crypto::aws_lc_rs,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    },
};
use tonic::transport::{Certificate, Identity, ServerTlsConfig};

use crate::{SetupError, settings};

pub struct Tls {
    pub client: TlsConnector,
    pub server: ServerTlsConfig,
}

impl Tls {
    pub fn load(settings: &settings::Tls, dir: &Path) -> Result<Self, SetupError> {
        let (authorities_pem, authorities) = certificates("grpc.tls.ca_file", &dir.join(&settings.ca_file))?;
        let (chain_pem, chain) = certificates("grpc.tls.cert_file", &dir.join(&settings.cert_file))?;
        let key_pem = settings.key.read(dir).map_err(|cause| SetupError::at("grpc.tls.key", cause))?;
        let key_pem = key_pem.expose_secret().as_bytes();
        let key = PrivateKeyDer::from_pem_slice(key_pem)
            .map_err(|_| SetupError::at("grpc.tls.key", "expected a PEM private key"))?;
        let client = connector(authorities, chain, key).map_err(|cause| SetupError::at("grpc.tls", cause))?;
        let server = ServerTlsConfig::new()
            .identity(Identity::from_pem(chain_pem, key_pem))
            .client_ca_root(Certificate::from_pem(authorities_pem))
            .timeout(std::time::Duration::from_secs(10));
        Ok(Self { client, server })
    }
}

fn certificates(key: &str, file: &Path) -> Result<(String, Vec<CertificateDer<'static>>), SetupError> {
    let message = |what: String| SetupError::at(key, format!("{}: {what}", file.display()));
    let pem = std::fs::read_to_string(file).map_err(|cause| message(cause.to_string()))?;
    let pem = pem.trim_start_matches('\u{feff}');
    match CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if !certificates.is_empty() => Ok((pem.to_owned(), certificates)),
        _ => Err(message("expected PEM certificates".to_owned())),
    }
}

fn connector(
    authorities: Vec<CertificateDer<'static>>,
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
) -> Result<TlsConnector, Box<dyn Error>> {
    let mut roots = RootCertStore::empty();
    authorities.into_iter().try_for_each(|authority| roots.add(authority))?;
    let mut config = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_client_auth_cert(chain, key)?;
    config.alpn_protocols = vec![b"h2".to_vec()];
    Ok(Arc::new(config).into())
}
