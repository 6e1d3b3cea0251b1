//! A server names the URLs of its authorization server, and must not lead Doorward anywhere that it could not go itself.

use std::net::IpAddr;

use doorward_proto::tokens::v1::upstream_terms::Discovery;
use doorward_support::{
    address::{self, PublicResolver},
    outbound,
};
use hyper_util::client::proxy::matcher::Matcher;
use reqwest::{Client, redirect};
use url::{Host, Url};

use crate::{sign_in::ProviderError, upstream::Upstream};

#[derive(Clone, Copy)]
pub struct Guard<'a> {
    pub upstream: &'a Upstream,
    pub terms: &'a Discovery,
}

impl<'a> Guard<'a> {
    /// For a URL that a browser is sent to.
    pub fn check(self, text: &str) -> Result<Url, ProviderError> {
        let url = Url::parse(text).ok().filter(|url| url.username().is_empty() && url.password().is_none());
        let url = url.ok_or_else(|| ProviderError::Failed(format!("`{text:.200}` is not a plain URL")))?;
        if url.scheme() == "https" || self.trusts(&url) {
            Ok(url)
        } else {
            Err(refusal(&url, "is not https"))
        }
    }

    /// The client with which to ask `text`. It follows no redirect.
    pub async fn client_for(self, text: &str) -> Result<&'a Client, ProviderError> {
        let url = self.check(text)?;
        if self.trusts(&url) {
            return self.upstream.http().await.map_err(ProviderError::Failed);
        }
        // An address in the URL never reaches the resolver, and nor does a name that a proxy resolves.
        let literal: Option<IpAddr> = match url.host() {
            Some(Host::Ipv4(address)) => Some(address.into()),
            Some(Host::Ipv6(address)) => Some(address.into()),
            _ => None,
        };
        if literal.is_some_and(|address| !address::is_public(address)) {
            return Err(refusal(&url, "is not a public address"));
        }
        if url.as_str().parse().is_ok_and(|uri| Matcher::from_env().intercept(&uri).is_some()) {
            return Err(refusal(&url, "is behind the proxy, where its address cannot be checked"));
        }
        let make = async {
            let settings = &self.upstream.settings;
            let outbound = outbound::Settings { client_certificate: None, ..settings.outbound.clone() };
            let client = outbound.client(&settings.dir).map_err(|cause| cause.to_string())?;
            let client = client.no_proxy().dns_resolver(PublicResolver).redirect(redirect::Policy::none());
            client.build().map_err(|cause| outbound::describe(&cause))
        };
        self.upstream.public_http.get_or_try_init(|| make).await.map_err(ProviderError::Failed)
    }

    /// The operator has named the server's own host, and any `allowed_origins`.
    fn trusts(self, url: &Url) -> bool {
        let is_this_machine = |url: &Url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
        let is_servers = Url::parse(&self.terms.server_url).is_ok_and(|server| {
            (url.host() == server.host() || (is_this_machine(url) && is_this_machine(&server)))
                && ["https", server.scheme()].contains(&url.scheme())
        });
        is_servers || self.terms.allowed_origins.contains(&url.origin().ascii_serialization())
    }
}

fn refusal(url: &Url, why: &str) -> ProviderError {
    let origin = url.origin().ascii_serialization();
    ProviderError::Failed(format!(
        "{origin} {why}; if it is to be trusted, add it to the source's `allowed_origins`"
    ))
}
