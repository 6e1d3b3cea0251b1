//! What the edge is started with.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use doorward_channel::Channel;
use doorward_proto::DEFAULT_RESOURCE;
use doorward_protocol::Site;
use doorward_quota::ProcessMemory;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};

use crate::{
    limiter::LimitSettings,
    origin,
    pages::{AdminSettings, Branding},
    revision::Revisions,
};

#[derive(Clone, Debug)]
pub struct Settings {
    pub site: Site,
    pub tls: Option<doorward_tls::Acceptor>,
    pub oauth: OauthFeatures,
    pub branding: Arc<Branding>,
    pub admin: AdminSettings,
    pub server: ServerInfo,
    pub mcp: McpSettings,
    pub limits: LimitSettings,
    /// The most requests that are worked on at once. Any more are answered with 503.
    pub max_requests: u32,
    /// Past this many, each new connection has the oldest one closed, once its request is answered.
    pub max_connections: u32,
    /// Between one reply and the next request.
    pub idle_timeout: Duration,
    pub memory: ProcessMemory,
}

/// What the tokens service offers, so that the edge advertises no more and no less.
#[derive(Clone, Copy, Debug, Default)]
pub struct OauthFeatures {
    pub enabled: bool,
    pub registration: bool,
    pub metadata_documents: bool,
    pub advertise_iss: bool,
    /// Some identity provider's ID-JAGs are accepted.
    pub id_jag: bool,
    /// APIs check identity tokens against the key set, so it is served even if OAuth is off.
    pub signs_identities: bool,
}

/// How the server introduces itself to clients.
#[derive(Clone, Debug)]
pub struct ServerInfo {
    pub name: String,
    pub version: String,
    pub instructions: Option<String>,
    /// What some endpoints say instead, by path.
    pub endpoint_instructions: BTreeMap<String, String>,
}

/// The `[mcp]` section of `doorward.toml`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct McpSettings {
    /// Where the endpoint is, under the public URL. By default `/mcp`.
    path: Option<String>,
    /// The revisions of MCP to serve; at least one.
    pub revisions: Revisions,
    /// Lets callers without a token initialize, discover, ping and list the tools that a viewer sees, though
    /// never call one. Some clients decide from their first request whether to sign in, and with this on they
    /// will not.
    pub anonymous_discovery: bool,
    /// Web origins, besides the public URL's, whose pages may use the endpoint, such as
    /// `https://app.example.com`. `*` allows all.
    #[serde(deserialize_with = "origins")]
    pub allowed_origins: Vec<String>,
    /// Whether a source needs the caller's own token. Otherwise none is kept, or sent to the tools role.
    #[serde(skip)]
    pub forwards_tokens: bool,
}

impl McpSettings {
    pub fn path(&self) -> &str {
        self.path.as_deref().map_or(DEFAULT_RESOURCE, |path| path.strip_suffix('/').unwrap_or(path))
    }
}

/// The roles that the edge calls.
#[derive(Clone)]
pub struct Services {
    pub tokens: Channel,
    pub tools: Channel,
    pub audit: Channel,
}

/// Checks origins while they are read, so that the error can name its place in the file.
fn origins<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let origins = Vec::<String>::deserialize(deserializer)?;
    origin::parse_allowed(&origins).map_err(D::Error::custom)?;
    Ok(origins)
}
