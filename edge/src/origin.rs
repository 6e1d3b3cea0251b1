//! Which web pages may use the endpoint: the `Origin` check, and the guard against DNS rebinding.

use std::net::{IpAddr, SocketAddr};

use http::{HeaderMap, HeaderValue, header, uri::Authority};
use url::Url;

use crate::settings::Settings;

const ANY: &str = "*";

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum OriginError {
    #[error(
        "Pages from this origin may not use this server. Its operator can add it to mcp.allowed_origins."
    )]
    Origin,
    #[error("This server is not known by that host name. Its operator can name it in server.public_url.")]
    Host,
}

#[derive(Clone)]
pub struct OriginPolicy {
    /// The site's own origins and the operator's list.
    known: Vec<Url>,
    allows_any: bool,
    /// A deployment for one machine welcomes that machine's pages, such as the MCP Inspector.
    allows_loopback: bool,
    /// Rebinding is a way into servers that only their own machine can reach. Others are reached under whatever
    /// name their proxy likes.
    checks_host: bool,
}

impl OriginPolicy {
    pub fn new(settings: &Settings, listening: SocketAddr) -> Result<Self, String> {
        let mut known = parse_allowed(&settings.mcp.allowed_origins)?;
        known.extend(settings.site.bases().iter().filter_map(|base| parse_origin(base.origin())));
        let public = parse_origin(settings.site.public().origin());
        let allows_loopback = public.is_some_and(|public| public.host_str().is_some_and(is_loopback));
        Ok(Self {
            known,
            allows_any: settings.mcp.allowed_origins.iter().any(|origin| origin == ANY),
            allows_loopback,
            checks_host: listening.ip().is_loopback(),
        })
    }

    pub fn check(&self, headers: &HeaderMap) -> Result<(), OriginError> {
        if !headers.get_all(header::ORIGIN).iter().all(|origin| self.allows_origin(origin)) {
            return Err(OriginError::Origin);
        }
        if self.checks_host && !headers.get(header::HOST).is_none_or(|host| self.allows_host(host)) {
            return Err(OriginError::Host);
        }
        Ok(())
    }

    fn allows_origin(&self, origin: &HeaderValue) -> bool {
        self.allows_any
            || origin.to_str().ok().and_then(parse_origin).is_some_and(|origin| {
                (self.allows_loopback && origin.host_str().is_some_and(is_loopback))
                    || self.known.iter().any(|known| site(known) == site(&origin))
            })
    }

    fn allows_host(&self, host: &HeaderValue) -> bool {
        Authority::try_from(host.as_bytes()).is_ok_and(|authority| {
            let host = authority.host();
            let mut known = self.known.iter().filter_map(Url::host_str);
            known.any(|known| known.eq_ignore_ascii_case(host)) || is_outside_public_dns(host)
        })
    }
}

/// The entries of `mcp.allowed_origins` other than `*`.
pub fn parse_allowed(origins: &[String]) -> Result<Vec<Url>, String> {
    let parse = |origin: &String| {
        parse_origin(origin).ok_or_else(|| {
            format!("expected an origin such as \"https://app.example.com\", or \"*\", found {origin:?}")
        })
    };
    origins.iter().filter(|origin| *origin != ANY).map(parse).collect()
}

fn parse_origin(origin: &str) -> Option<Url> {
    Url::parse(origin).ok().filter(|url| {
        url.host_str().is_some_and(|host| !host.contains(ANY)) && matches!(url.path(), "" | "/")
    })
}

/// Unlike `Url::origin`, this can equal another for the schemes of browser extensions and desktop apps.
fn site(url: &Url) -> (&str, Option<&str>, Option<u16>) {
    (url.scheme(), url.host_str(), url.port())
}

fn address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || address(host).is_some_and(|address| address.is_loopback())
}

/// Nobody can register an address, a bare name such as a proxy's upstream, or a name under a reserved domain.
fn is_outside_public_dns(host: &str) -> bool {
    address(host).is_some()
        || host.rsplit_once('.').is_none_or(|(_, top)| matches!(top, "localhost" | "internal"))
}
