//! What the edge is started with.

use doorward_proto::Channel;
use serde::{Deserialize, Deserializer, de::Error};

use crate::{origin, revision::Revisions};

#[derive(Clone, Debug)]
pub struct Settings {
    /// Where clients reach this deployment, with no trailing slash.
    pub public_url: String,
    pub server: ServerInfo,
    pub mcp: McpSettings,
}

/// How the server introduces itself to clients.
#[derive(Clone, Debug)]
pub struct ServerInfo {
    pub name: String,
    pub version: String,
    pub instructions: Option<String>,
}

/// The `[mcp]` section of `doorward.toml`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct McpSettings {
    pub revisions: Revisions,
    /// Lets callers without a token discover the server and list its tools, though never call one.
    pub anonymous_discovery: bool,
    /// Web origins, besides the public URL's, whose pages may use the endpoint. `*` allows all.
    #[serde(deserialize_with = "origins")]
    pub allowed_origins: Vec<String>,
}

/// The roles that the edge calls.
#[derive(Clone)]
pub struct Services {
    pub tokens: Channel,
    pub tools: Channel,
}

/// Checks origins while they are read, so that the error can name its place in the file.
fn origins<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let origins = Vec::<String>::deserialize(deserializer)?;
    origin::parse_allowed(&origins).map_err(D::Error::custom)?;
    Ok(origins)
}
