//! Fetches URLs that strangers choose, without letting them reach anything that they could not reach themselves.

use std::{path::PathBuf, sync::OnceLock, time::Duration};

use bytes::Bytes;
use doorward_support::{
    address::{self, PublicResolver},
    outbound,
};
use hyper_util::client::proxy::matcher::Matcher;
use reqwest::{Client, StatusCode, header, redirect};
use url::{Host, Url};

use crate::Settings;

const MAX_BYTES: usize = 64 << 10;
/// Shorter than a gRPC deadline, so that a copy can still be used.
const DEADLINE: Duration = Duration::from_secs(3);

pub struct Fetcher {
    allowed_hosts: Vec<String>,
    private_hosts: Vec<String>,
    assistant_hosts: Vec<String>,
    proxies: Matcher,
    outbound: outbound::Settings,
    dir: PathBuf,
    /// Made on first use, since reading the system's certificates is slow.
    vetting: OnceLock<Result<Client, String>>,
    trusting: OnceLock<Result<Client, String>>,
}

pub struct Fetched {
    pub body: Bytes,
    pub max_age: Option<Duration>,
}

#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    /// Its host says that it does not exist.
    #[error("it is no longer published")]
    Gone,
    #[error("{0}")]
    Unreachable(String),
    #[error("{0}")]
    Failed(String),
}

impl Fetcher {
    pub fn new(settings: &Settings, assistant_hosts: Vec<String>) -> Self {
        let documents = &settings.oauth.metadata_documents;
        Self {
            allowed_hosts: documents.allowed_hosts.clone(),
            private_hosts: documents.private_hosts.clone(),
            assistant_hosts,
            proxies: Matcher::from_env(),
            outbound: outbound::Settings { client_certificate: None, ..settings.outbound.clone() },
            dir: settings.dir.clone(),
            vetting: OnceLock::new(),
            trusting: OnceLock::new(),
        }
    }

    pub fn allows(&self, url: &Url) -> bool {
        self.allowed_hosts.is_empty() || is_listed(&self.allowed_hosts, url)
    }

    pub async fn get(&self, url: &Url) -> Result<Fetched, FetchError> {
        let client = self.client_for(url).map_err(FetchError::Failed)?;
        let request = client.get(url.clone()).header(header::ACCEPT, "application/json").timeout(DEADLINE);
        let response =
            request.send().await.map_err(|cause| FetchError::Unreachable(outbound::describe(&cause)))?;
        match response.status() {
            StatusCode::OK => {}
            StatusCode::NOT_FOUND | StatusCode::GONE => return Err(FetchError::Gone),
            status => return Err(FetchError::Failed(format!("its host answered {status}"))),
        }
        let max_age = response.headers().get(header::CACHE_CONTROL).and_then(|it| max_age(it.to_str().ok()?));
        let body = outbound::read_body(response, MAX_BYTES).await;
        Ok(Fetched { body: body.map_err(|cause| FetchError::Failed(cause.to_string()))?, max_age })
    }

    fn client_for(&self, url: &Url) -> Result<&Client, String> {
        // A proxy resolves the name itself, where the address cannot be checked.
        let is_proxied = url.as_str().parse().is_ok_and(|uri| self.proxies.intercept(&uri).is_some());
        let is_named = !self.allowed_hosts.is_empty() || is_listed(&self.assistant_hosts, url);
        if url.scheme() != "https" || !self.allows(url) || (is_proxied && !is_named) {
            return Err("its host is not in oauth.metadata_documents.allowed_hosts".to_owned());
        }
        if is_proxied || is_listed(&self.private_hosts, url) {
            return self.client(&self.trusting, |client| client);
        }
        // An address in the URL never reaches the resolver.
        match url.host() {
            Some(Host::Ipv4(ip)) if !address::is_public(ip.into()) => {
                Err(address::PrivateAddressError.to_string())
            }
            Some(Host::Ipv6(ip)) if !address::is_public(ip.into()) => {
                Err(address::PrivateAddressError.to_string())
            }
            _ => self.client(&self.vetting, |client| client.no_proxy().dns_resolver(PublicResolver)),
        }
    }

    fn client<'a>(
        &self,
        made: &'a OnceLock<Result<Client, String>>,
        adjust: fn(reqwest::ClientBuilder) -> reqwest::ClientBuilder,
    ) -> Result<&'a Client, String> {
        let make = || {
            let client = self.outbound.client(&self.dir).map_err(|cause| cause.to_string())?;
            // A redirect would put another party's document under a trusted name.
            adjust(client.redirect(redirect::Policy::none()))
                .build()
                .map_err(|cause| outbound::describe(&cause))
        };
        made.get_or_init(make).as_ref().map_err(Clone::clone)
    }
}

fn is_listed(hosts: &[String], url: &Url) -> bool {
    url.host_str().is_some_and(|host| hosts.iter().any(|listed| listed.eq_ignore_ascii_case(host)))
}

fn max_age(cache_control: &str) -> Option<Duration> {
    let directives = cache_control.to_ascii_lowercase();
    let ages = directives.split(',').filter_map(|directive| match directive.trim() {
        "no-store" | "no-cache" => Some(0),
        directive => directive.strip_prefix("max-age=")?.parse().ok(),
    });
    ages.min().map(Duration::from_secs)
}
