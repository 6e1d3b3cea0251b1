//! A `[sources.NAME]` table as it is written, with the keys of every kind of source.
//!
//! It is flat, and repeats the fields of `SourcePolicy`, because `#[serde(flatten)]` would let unknown keys through.

use std::{
    collections::BTreeMap,
    num::{NonZeroU32, NonZeroUsize},
    path::PathBuf,
    time::Duration,
};

use doorward_catalog::{BoundValue, Role, Selector, Validation};
use doorward_support::{Secret, duration};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use super::auth::Auth;

/// A `[sources.NAME]` table: one API.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(rename = "SourceSettings")]
pub struct SourceTable {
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
    /// The URL of an MCP server: its Streamable HTTP endpoint, or an older server's SSE endpoint.
    pub mcp: Option<Url>,
    /// A program that is an MCP server on its standard input and output, and its arguments. No shell reads them.
    pub command: Option<Vec<Word>>,
    /// The program's variables, besides `PATH` and `HOME`.
    pub env: BTreeMap<String, Secret>,
    /// Where the program may write, besides its home, the temporary folders and folders that `command` names.
    pub writable: Vec<PathBuf>,
    /// Runs the program with all of Doorward's rights, so that it can read Doorward's keys and data.
    pub unconfined: bool,
    /// Gives each person a process of their own. With `auth`, each has one anyway.
    pub per_person: bool,
    /// The most such processes on one replica. The one that has been idle for longest makes way.
    pub max_processes: NonZeroUsize,
    /// How long such a process runs after its last call.
    #[serde(with = "duration::AboveZero")]
    pub idle_timeout: Duration,
    /// How long the program may take to give its first answer, any download included.
    #[serde(with = "duration::AboveZero")]
    pub start_timeout: Duration,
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
    /// With `mcp`: where its authorization server may be, though that is not on the public internet.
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
    /// Dotted paths of the fields to remove from the replies of all its tools.
    pub redact: Vec<String>,
    /// Publishes an `outputSchema` for each tool that declares JSON for every success.
    pub output_schema: bool,
    /// Whether audit rows hold the arguments of calls.
    pub audit_arguments: bool,
    /// How far the arguments of its tools are checked against its definitions.
    pub validation: Validation,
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

impl Default for SourceTable {
    fn default() -> Self {
        Self {
            openapi: None,
            grpc: None,
            descriptor_set: None,
            protos: Vec::new(),
            import_paths: Vec::new(),
            stream: StreamLimits::default(),
            mcp: None,
            command: None,
            env: BTreeMap::new(),
            writable: Vec::new(),
            unconfined: false,
            per_person: false,
            max_processes: const { NonZeroUsize::new(256).expect("it is not zero") },
            idle_timeout: Duration::from_mins(10),
            start_timeout: Duration::from_mins(2),
            poll: Duration::from_secs(60),
            include: Vec::new(),
            exclude: Vec::new(),
            rename: BTreeMap::new(),
            role: Role::Viewer,
            scopes: Vec::new(),
            bind: BTreeMap::new(),
            redact: Vec::new(),
            output_schema: false,
            audit_arguments: false,
            validation: Validation::Strict,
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

impl SourceTable {
    /// What the source called `name` goes by in a token, unless its `auth` says otherwise. No document has a say,
    /// so that one API cannot ask for another's tokens.
    pub fn audience(&self, name: &str) -> String {
        let address = self.grpc.as_ref().or(self.mcp.as_ref()).or(self.base_url.as_ref());
        address.map_or(name, |url| url.as_str().trim_end_matches('/')).to_owned()
    }
}

/// A word of a `command`: text, or `{ env = "NAME" }` for a secret.
#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a quoted string, or { env = \"NAME\" }")]
#[schemars(title = "word")]
pub enum Word {
    Text(String),
    Variable {
        /// The environment variable that holds it.
        env: String,
    },
}

impl Word {
    pub(crate) fn read(&self) -> Result<String, String> {
        match self {
            Self::Text(text) => Ok(text.clone()),
            Self::Variable { env } => {
                std::env::var(env).map_err(|_| format!("the environment variable {env} is not set"))
            }
        }
    }
}

/// A source's `stream` table: where a server-streaming method is cut.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct StreamLimits {
    /// The most messages in a result.
    pub max_messages: usize,
    /// The most that they may take together, as JSON.
    pub max_bytes: usize,
    /// How long the stream is read, if the source's `timeout` is no shorter.
    #[serde(with = "duration::AboveZero")]
    pub max_time: Duration,
}

impl Default for StreamLimits {
    fn default() -> Self {
        Self { max_messages: 100, max_bytes: 1 << 20, max_time: Duration::from_secs(10) }
    }
}
