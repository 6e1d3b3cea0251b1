//! What the operator says about sources and tools.

use std::{
    collections::{BTreeMap, BTreeSet},
    num::NonZeroU32,
    path::{Path, PathBuf},
    time::Duration,
};

use doorward_catalog::{BoundValue, Policy, Role, Selector};
use doorward_support::{Secret, duration, outbound};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{Auth, upstream::grpc::StreamLimits};

#[derive(Clone, Default)]
pub struct Settings {
    /// What relative paths are relative to.
    pub dir: PathBuf,
    /// The path of the main endpoint, under which the named ones are.
    pub main_endpoint: String,
    pub surface: SurfaceSettings,
    pub approvals: crate::ApprovalSettings,
    pub sources: BTreeMap<String, SourceSettings>,
    pub policy: Policy,
    pub budgets: BTreeMap<String, crate::BudgetSettings>,
    pub outbound: outbound::Settings,
}

impl Settings {
    /// What the paths of `source` are relative to.
    pub fn dir_of<'a>(&'a self, source: &'a SourceSettings) -> &'a Path {
        source.dir.as_deref().unwrap_or(&self.dir)
    }
}

/// The `[surface]` table: what the server shows to clients.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct SurfaceSettings {
    /// The server's name, as clients show it.
    pub name: String,
    /// Told to the model when it connects.
    pub instructions: Option<String>,
    /// The server's version. `doorward generate` fails if the surface has changed and this has not gone up.
    pub version: u64,
    /// Whether the list holds every tool, or the few with which to search for them.
    pub mode: Mode,
    /// Tools that are listed in search mode too.
    pub pinned: BTreeSet<String>,
    /// A larger result is cut into pages, which `read_result` serves.
    pub max_result_bytes: usize,
}

impl Default for SurfaceSettings {
    fn default() -> Self {
        Self {
            name: "doorward".to_owned(),
            instructions: None,
            version: 1,
            mode: Mode::Auto,
            pinned: BTreeSet::new(),
            max_result_bytes: 64 << 10,
        }
    }
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// `search` on an endpoint with over 100 tools, else `list`.
    Auto,
    /// Every tool.
    List,
    /// The tools that search and call the others.
    Search,
}

/// A `[sources.NAME]` table: one API.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct SourceSettings {
    /// The directory of the included file that holds the table.
    #[serde(skip)]
    pub dir: Option<PathBuf>,
    /// The file or URL of the OpenAPI document.
    pub openapi: Option<String>,
    /// The address of a gRPC server. Its methods come from reflection, unless `descriptor_set` or `protos` is set.
    pub grpc: Option<Url>,
    /// A file that holds the gRPC server's `FileDescriptorSet`, imports included.
    pub descriptor_set: Option<PathBuf>,
    /// The `.proto` files of the gRPC server's services.
    pub protos: Vec<PathBuf>,
    /// Where `protos` find their imports. By default, in the folders above each of them.
    pub import_paths: Vec<PathBuf>,
    /// Where a gRPC method's stream of replies is cut.
    pub stream: StreamLimits,
    /// The URL of an MCP server's Streamable HTTP endpoint.
    pub mcp: Option<Url>,
    /// OpenAPI Overlay files that correct the document, applied in order.
    pub overlays: Vec<String>,
    /// How often remote definitions are fetched again, to notice a change. `0s` means never.
    #[serde(with = "duration::Any")]
    pub poll: Duration,
    /// Where the API is. By default, where the document says; a URL with no path keeps the document's. It may
    /// hold facts, such as `{caller.workspace}`.
    #[schemars(with = "Option<String>", title = "URL")]
    pub base_url: Option<Url>,
    /// Other origins that the document's operations may name in `servers`. They receive the credential too.
    pub allowed_origins: Vec<Url>,
    /// Whether a `$ref` may fetch from an origin other than the document's. A fetched document never reads
    /// local files.
    pub remote_refs: bool,
    /// Put before the name of each tool and prompt, with `_` between.
    pub prefix: Option<String>,
    /// If given, only the operations that one of these selects become tools.
    pub include: Vec<Selector>,
    /// Operations that never become tools, whatever `include` says.
    pub exclude: Vec<Selector>,
    /// New names for tools, by the names that they would otherwise have.
    pub rename: BTreeMap<String, String>,
    /// The least role that may use any of its tools.
    pub role: Role,
    /// Scopes that all its tools need.
    pub scopes: Vec<String>,
    /// Fixes an argument in every tool that has it.
    pub bind: BTreeMap<String, BoundValue>,
    /// Publishes an `outputSchema` for each tool that declares JSON for every success.
    pub output_schema: bool,
    /// Whether audit rows hold the arguments of calls.
    pub audit_arguments: bool,
    /// Patterns over a tool's name or `POST /path` that mark it as only reading. One that matches nothing is
    /// an error.
    pub reads: Vec<String>,
    /// Moves formats other than `date-time`, and enums that are not strings, into descriptions, for model
    /// providers that refuse them.
    pub portable_schemas: bool,
    /// The credential that the API receives.
    pub auth: Option<Auth>,
    /// Sent with every call. A value is a secret, a fact such as `caller.email`, or text with facts in braces.
    pub headers: BTreeMap<String, Secret>,
    /// Sent when fetching the document.
    pub document_headers: BTreeMap<String, Secret>,
    /// How long a call may take, its reply included.
    #[serde(with = "duration::AboveZero")]
    pub timeout: Duration,
    /// The largest reply that is read, after decompression.
    pub max_reply_bytes: usize,
    /// The most calls that one process has under way at the source. Another waits a second, then is refused.
    pub max_concurrent_calls: NonZeroU32,
}

impl Default for SourceSettings {
    fn default() -> Self {
        Self {
            dir: None,
            openapi: None,
            grpc: None,
            descriptor_set: None,
            protos: Vec::new(),
            import_paths: Vec::new(),
            stream: StreamLimits::default(),
            mcp: None,
            poll: Duration::from_secs(60),
            include: Vec::new(),
            exclude: Vec::new(),
            rename: BTreeMap::new(),
            role: Role::Viewer,
            scopes: Vec::new(),
            bind: BTreeMap::new(),
            output_schema: false,
            audit_arguments: false,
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
            max_concurrent_calls: const { NonZeroU32::new(256).expect("it is not zero") },
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("sources.{name}.{key}: {problem}")]
    Source { name: String, key: String, problem: String },
    #[error(transparent)]
    Catalog(#[from] doorward_catalog::CatalogError),
    #[error(transparent)]
    Outbound(#[from] outbound::SetupError),
    #[error("cannot set up outbound HTTP: {}", outbound::describe(.0))]
    Client(#[from] reqwest::Error),
}

impl SetupError {
    /// The dotted key of the setting at fault, if one is.
    pub fn key(&self) -> Option<String> {
        match self {
            Self::Source { name, key, .. } => Some(format!("sources.{name}.{key}")),
            Self::Catalog(doorward_catalog::CatalogError::Config { key, .. }) => Some(key.clone()),
            _ => None,
        }
    }

    pub(crate) fn at(name: &str, key: &str, problem: impl ToString) -> Self {
        Self::Source { name: name.to_owned(), key: key.to_owned(), problem: problem.to_string() }
    }
}
