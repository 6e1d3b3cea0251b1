//! Each role's part in `server.tls`.

use anyhow::{Context, ensure};
use doorward_protocol::Site;
use doorward_tls::Acceptor;
use doorward_tokens::{Acme, AcmeSettings, Tokens};
use tonic::service::Routes;
use url::{Host, Url};

use crate::config::Config;

pub fn acceptor(config: &Config) -> anyhow::Result<Option<Acceptor>> {
    Ok(config.server.tls.as_ref().map(|tls| Acceptor::new(tls, &config.dir)).transpose()?)
}

pub fn with_acme(routes: Routes, tokens: &Tokens, settings: Option<AcmeSettings>) -> Routes {
    settings.into_iter().fold(routes, |routes, settings| routes.add_service(Acme::service(tokens, settings)))
}

pub fn acme_settings(config: &Config, site: &Site) -> anyhow::Result<Option<AcmeSettings>> {
    let Some(doorward_tls::Settings::Acme(acme)) = &config.server.tls else { return Ok(None) };
    ensure!(
        config.server.public_url.is_some(),
        "server.tls.acme needs server.public_url, for the name to certify"
    );
    let mut domains = Vec::new();
    for base in site.bases() {
        let url = Url::parse(base.origin())?;
        let domain = match url.host() {
            Some(Host::Domain(domain)) if url.scheme() == "https" => Some(domain.to_owned()),
            _ => None,
        };
        let advice = || format!("server.tls.acme certifies only https URLs with a DNS name, and not {url}");
        let domain = domain.with_context(advice)?;
        if !domains.contains(&domain) {
            domains.push(domain);
        }
    }
    let client = config.outbound.client(&config.dir)?.build()?;
    Ok(Some(AcmeSettings {
        directory: acme.directory.clone(),
        contact: acme.contact.clone(),
        domains,
        client,
    }))
}
