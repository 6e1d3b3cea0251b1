//! What the operator says about sources and tools.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use doorward_catalog::ToolRules;
use doorward_support::{Secret, outbound};
use serde::Deserialize;
use url::Url;

#[derive(Clone, Default)]
pub struct Settings {
    /// What relative paths are relative to.
    pub dir: PathBuf,
    pub surface: SurfaceSettings,
    pub sources: BTreeMap<String, SourceSettings>,
    pub tools: BTreeMap<String, ToolRules>,
    pub outbound: outbound::Settings,
}

/// The `[surface]` table: what the server shows to clients.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct SurfaceSettings {
    /// The server's name, as clients show it.
    pub name: String,
    /// Told to the model when it connects.
    pub instructions: Option<String>,
    pub version: u64,
    pub mode: Mode,
    /// A larger result is cut.
    pub max_result_bytes: usize,
}

impl Default for SurfaceSettings {
    fn default() -> Self {
        Self {
            name: "doorward".to_owned(),
            instructions: None,
            version: 1,
            mode: Mode::Auto,
            max_result_bytes: 64 << 10,
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Auto,
    List,
}

/// A `[sources.NAME]` table: one API.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct SourceSettings {
    /// The file or URL of the OpenAPI document.
    pub openapi: Option<String>,
    /// OpenAPI Overlay files that correct the document, applied in order.
    pub overlays: Vec<String>,
    /// Where the API is. By default, where the document says.
    pub base_url: Option<Url>,
    /// Other origins that the document's operations may name in `servers`. They receive the credential too.
    pub allowed_origins: Vec<Url>,
    /// Whether a `$ref` may fetch from another origin.
    pub remote_refs: bool,
    /// Put before each tool's name.
    pub prefix: Option<String>,
    /// Patterns over a tool's name or `POST /path` that mark it as only reading.
    pub reads: Vec<String>,
    /// Moves formats and non-string enums into descriptions, for model providers that refuse them.
    pub portable_schemas: bool,
    pub auth: Option<Auth>,
    /// Sent with every call.
    pub headers: BTreeMap<String, Secret>,
    /// Sent when fetching the document.
    pub document_headers: BTreeMap<String, Secret>,
    /// How long a call may take, its reply included.
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
    /// The largest reply that is read, after decompression.
    pub max_reply_bytes: usize,
}

impl Default for SourceSettings {
    fn default() -> Self {
        Self {
            openapi: None,
            overlays: Vec::new(),
            base_url: None,
            allowed_origins: Vec::new(),
            remote_refs: false,
            prefix: None,
            reads: Vec::new(),
            portable_schemas: false,
            auth: None,
            headers: BTreeMap::new(),
            document_headers: BTreeMap::new(),
            timeout: Duration::from_secs(30),
            max_reply_bytes: 16 << 20,
        }
    }
}

/// The credential that an API receives.
#[derive(Clone, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Auth {
    Bearer {
        token: Secret,
    },
    Basic {
        username: Secret,
        password: Option<Secret>,
    },
    /// A key in one of a header (by default `X-API-Key`), a query parameter or a cookie.
    ApiKey {
        key: Secret,
        header: Option<String>,
        query: Option<String>,
        cookie: Option<String>,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("sources.{name}.{key}: {problem}")]
    Source { name: String, key: String, problem: String },
    #[error(transparent)]
    Catalog(#[from] doorward_catalog::Error),
    #[error(transparent)]
    Outbound(#[from] outbound::SetupError),
    #[error("cannot set up outbound HTTP: {}", outbound::describe(.0))]
    Client(#[from] reqwest::Error),
}

impl SetupError {
    pub(crate) fn at(name: &str, key: &str, problem: impl ToString) -> Self {
        Self::Source { name: name.to_owned(), key: key.to_owned(), problem: problem.to_string() }
    }
}
