//! The `[grpc]` table.

use std::{collections::BTreeMap, net::SocketAddr, path::PathBuf, time::Duration};

use doorward_proto::METHODS;
use doorward_support::{Secret, duration};
use glob::Pattern;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(rename = "Grpc")]
pub struct Settings {
    /// Where the `tokens`, `tools` or `audit` role answers gRPC.
    pub listen: Option<SocketAddr>,
    /// Where the `tokens` role is: one URL, or several as a list or with commas. Every address of a name is
    /// used.
    pub tokens: Urls,
    /// Where the `tools` role is.
    pub tools: Urls,
    /// Where the `audit` role is.
    pub audit: Urls,
    /// The longest that an edge waits for a tool call: at least 15 s above every source's `timeout`.
    #[serde(with = "duration::AboveZero")]
    pub call_timeout: Duration,
    /// Turns on mutual TLS, for calls in both directions.
    pub tls: Option<Tls>,
    /// Who may call what; a caller must show each credential that its table has. Without any, whoever has
    /// this role's own credentials may call everything.
    pub callers: BTreeMap<String, Caller>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            listen: None,
            tokens: Urls::default(),
            tools: Urls::default(),
            audit: Urls::default(),
            call_timeout: Duration::from_secs(600),
            tls: None,
            callers: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    /// The PEM certificates of the authorities that vouch for other roles and callers. No others are trusted.
    pub ca_file: PathBuf,
    /// This role's PEM certificate chain, which it presents both as a server and as a client.
    pub cert_file: PathBuf,
    /// The PEM private key.
    pub key: Secret,
}

/// A `[grpc.callers.NAME]` table. A caller must show each credential that is set here.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Caller {
    /// The bearer token that it presents. A role presents its `secrets.service_token`.
    pub token: Option<Secret>,
    /// A DNS name or IP address among its certificate's subject alternative names.
    pub certificate_name: Option<String>,
    /// What it may call: services or methods, such as `ToolService` or
    /// `doorward.audit.v1.AuditService/Append`. `*` stands for any text, and a pattern that matches nothing
    /// is an error.
    pub methods: Vec<Methods>,
}

/// The full names of the methods that a pattern matches, of which there is at least one.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Methods(pub Vec<&'static str>);

impl TryFrom<String> for Methods {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let pattern = Pattern::new(text.trim_start_matches('/'));
        let matches = |full: &&str| {
            let short = full.rsplit('.').next().unwrap_or(full);
            let mut spellings = [*full, short].into_iter().flat_map(|name| [name, service_of(name)]);
            pattern.as_ref().is_ok_and(|pattern| spellings.any(|name| pattern.matches(name)))
        };
        let methods: Vec<_> = METHODS.keys().map(String::as_str).filter(matches).collect();
        if methods.is_empty() {
            let mut services: Vec<_> = METHODS.keys().map(|name| service_of(name)).collect();
            services.dedup();
            return Err(format!("{text:?} matches no method; the services are {}", services.join(", ")));
        }
        Ok(Self(methods))
    }
}

pub fn service_of(method: &str) -> &str {
    method.split_once('/').map_or(method, |(service, _)| service)
}

/// Where a role's replicas are.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(try_from = "OneOrMany")]
#[schemars(title = "URL or list of URL")]
pub struct Urls(pub Vec<Url>);

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a URL, or a list of URLs")]
#[schemars(inline)]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

impl TryFrom<OneOrMany> for Urls {
    type Error = &'static str;

    fn try_from(written: OneOrMany) -> Result<Self, Self::Error> {
        let text = match written {
            OneOrMany::One(text) => text,
            OneOrMany::Many(texts) => texts.join(","),
        };
        let parse = |text: &str| {
            let is_bare =
                |url: &Url| url.as_str().trim_end_matches('/') == url.origin().ascii_serialization();
            let url =
                Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && is_bare(url));
            url.ok_or("expected a URL such as http://tokens:50051, with nothing after the port")
        };
        text.split(',')
            .map(str::trim)
            .filter(|url| !url.is_empty())
            .map(parse)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}
