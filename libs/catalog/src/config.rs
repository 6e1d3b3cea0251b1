//! What an operator says about sources and tools.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::document::references;
use crate::grpc::protos;
use crate::{Annotations, ArgumentOverride, BoundValue, Location, Read, Role, SourcePolicy};

/// One API's definitions, and how to serve them.
#[derive(Debug, Clone)]
pub struct SourceSpec {
    pub name: String,
    pub kind: SourceKind,
    /// A server that describes itself is its own document.
    pub document: Location,
    /// Replaces the document's server. With no path of its own, it keeps the document's base path.
    pub base_url: Option<Url>,
    pub prefix: Option<String>,
    /// Glob patterns over a tool's name or `POST /path` that mark reads which the API sends as POST.
    pub reads: Vec<String>,
    /// Moves formats and non-string enums into descriptions, for model providers that refuse them.
    pub portable_schemas: bool,
    pub policy: SourcePolicy,
}

impl SourceSpec {
    /// An OpenAPI source with every option at its default.
    pub fn new(name: impl Into<String>, document: Location) -> Self {
        Self {
            name: name.into(),
            kind: SourceKind::OpenApi(OpenApiOptions::default()),
            document,
            base_url: None,
            prefix: None,
            reads: Vec::new(),
            portable_schemas: false,
            policy: SourcePolicy::default(),
        }
    }

    /// Reads each file that its definitions are in, or refer to, and builds nothing.
    pub fn read_definitions(&self, read: Read<'_>) {
        match &self.kind {
            SourceKind::OpenApi(options) => references::read_all(&self.document, &options.overlays, read),
            SourceKind::Grpc(Descriptors::Protos { files, import_paths }) => {
                // Gathering ends at the first mistake.
                files.iter().for_each(|file| _ = read(&Location::File(file.clone())));
                _ = protos::gather(files, import_paths, read);
            }
            _ => _ = read(&self.document),
        }
    }

    pub(crate) fn key(&self, key: &str) -> String {
        format!("sources.{}.{key}", self.name)
    }
}

/// A kind of source, with the settings that only it has.
#[derive(Debug, Clone, PartialEq)]
pub enum SourceKind {
    OpenApi(OpenApiOptions),
    Grpc(Descriptors),
    Mcp,
}

impl SourceKind {
    /// Whether it may list prompts and resources beside its tools.
    pub(crate) fn has_features(&self) -> bool {
        *self == Self::Mcp
    }

    /// Whether its operations are an application's HTTP routes.
    pub fn has_routes(&self) -> bool {
        matches!(self, Self::OpenApi(_))
    }
}

#[derive(Debug, Default, Clone, PartialEq)]
pub struct OpenApiOptions {
    /// OpenAPI Overlay files, applied in order.
    pub overlays: Vec<Location>,
    /// Other origins that the `servers` of a path or operation may name.
    pub allowed_origins: Vec<Url>,
    /// Whether a `$ref` may be fetched from an origin other than the document's.
    pub remote_refs: bool,
    /// Names that carry the configured credential or static headers, and so are never arguments.
    pub reserved: Vec<(ParameterPlace, String)>,
}

/// What a gRPC source's document is.
#[derive(Debug, Clone, PartialEq)]
pub enum Descriptors {
    /// What server reflection answered.
    Reflection,
    /// An encoded `FileDescriptorSet`.
    Set,
    /// The first of `files`. Imports are looked for in `import_paths`.
    Protos { files: Vec<PathBuf>, import_paths: Vec<PathBuf> },
}

impl fmt::Display for SourceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OpenApi(_) => "openapi",
            Self::Grpc(_) => "grpc",
            Self::Mcp => "mcp",
        })
    }
}

/// Where in a request a parameter travels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ParameterPlace {
    Path,
    Query,
    Header,
    Cookie,
}

impl fmt::Display for ParameterPlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Path => "path",
            Self::Query => "query",
            Self::Header => "header",
            Self::Cookie => "cookie",
        })
    }
}

/// A `[tools.NAME]` table.
#[derive(Debug, Default, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ToolRules {
    /// Replaces the title that people see.
    pub title: Option<String>,
    /// Replaces the description that the model reads.
    pub description: Option<String>,
    /// Replaces the hints about what the tool does.
    pub annotations: Annotations,
    /// The least role that may use the tool. A write needs `editor` in any case.
    pub role: Role,
    /// Scopes that a token needs besides `mcp:read` or `mcp:write`.
    pub scopes: Vec<String>,
    /// Fixes arguments to attributes of the caller or to constants, and hides them.
    pub bind: BTreeMap<String, BoundValue>,
    /// Arguments that `bind` leaves alone, though they have or hold a bound name.
    pub unbound: Vec<String>,
    /// Whether a person must approve each call.
    pub approval: bool,
    /// Whether its calls that need approval need someone else's. By default, `approvals.second_person`.
    pub second_person: Option<bool>,
    /// The `[budgets.NAME]` from which each call is paid.
    pub budget: Option<String>,
    /// The arguments with which a call goes ahead once the budget is spent. Without them it is refused.
    pub over_budget: Option<serde_json::Map<String, serde_json::Value>>,
    /// Dotted paths of the fields to remove from every reply.
    pub redact: Vec<String>,
    /// Dotted paths of the only fields that a call gets, unless it gives `_fields`.
    pub fields: Vec<String>,
    /// Whether to publish an `outputSchema`. By default, as the source says; an MCP server's own is published.
    pub output_schema: Option<bool>,
    /// Whether audit rows hold the arguments. By default, as the source says.
    pub audit_arguments: Option<bool>,
    /// Dotted paths of the arguments to leave out of audit rows.
    pub redact_arguments: Vec<String>,
    /// How far arguments are checked against the document. By default, as the source says.
    pub validation: Option<Validation>,
    /// Path arguments that may be the empty string.
    pub allow_empty_path: Vec<String>,
    /// Path arguments whose slashes are sent as slashes, and not as `%2F`.
    pub allow_slashes: Vec<String>,
    /// Renames, describes, defaults or hides arguments, by their original names.
    pub arguments: BTreeMap<String, ArgumentOverride>,
}

/// How far a tool trusts its document. The guards on paths, headers and credentials hold at every level.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Validation {
    /// Arguments must match the document.
    #[default]
    Strict,
    /// Required arguments must be present. Values are not checked, though JSON text is still read. Unknown
    /// arguments are sent as body fields, or in the query if the body has no fields.
    Relaxed,
    /// Only path arguments must be present, and all are sent as they come.
    Off,
}
