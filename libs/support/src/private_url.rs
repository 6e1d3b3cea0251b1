//! URLs that are fit for secrets.

use schemars::JsonSchema;
use serde::Deserialize;
use url::{Host, Url};

/// A URL to which credentials may travel: https, or http to this machine or a name that is not in public DNS.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Url")]
#[schemars(title = "https URL")]
pub struct PrivateUrl(pub Url);

impl TryFrom<Url> for PrivateUrl {
    type Error = String;

    fn try_from(url: Url) -> Result<Self, String> {
        let is_internal = match url.host() {
            Some(Host::Domain(name)) => name
                .rsplit_once('.')
                .is_none_or(|(_, top)| matches!(top, "localhost" | "internal" | "local" | "svc")),
            Some(Host::Ipv4(address)) => address.is_loopback() || address.is_private(),
            Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unique_local(),
            None => false,
        };
        if url.scheme() == "https" || (url.scheme() == "http" && is_internal) {
            Ok(Self(url))
        } else {
            Err("expected an https URL, since credentials travel to it".to_owned())
        }
    }
}
