//! The shape of `doorward.toml`.

mod diagnostic;
mod include;
mod load;
mod own_files;
mod schema;
mod surface;
mod upstream;

use std::{
    collections::BTreeMap,
    net::{Ipv4Addr, SocketAddr},
    num::{NonZeroU32, NonZeroUsize},
    path::PathBuf,
    time::Duration,
};

use anyhow::ensure;
use doorward_catalog::{EndpointSpec, Rule, ToolRules};
use doorward_edge::{AdminSettings, BrandingSettings, LimitSettings, McpSettings, OauthFeatures};
use doorward_gates::{CoverageSettings, LintSettings};
use doorward_protocol::Site;
use doorward_support::{Secret, address::is_loopback, duration, housekeeping, outbound};
use doorward_tokens::{OauthSettings, SignInSettings};
use doorward_tools::{ApprovalSettings, SourceTable, SurfaceSettings};
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

pub use self::schema::{SCHEMA_FILE, schema};

pub const DEFAULT_FILE: &str = "doorward.toml";
/// What a call may take besides its API's own deadline: its two audit commits.
pub const CALL_OVERHEAD: std::time::Duration = std::time::Duration::from_secs(15);

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(title = "doorward.toml")]
pub struct Config {
    /// What relative paths are relative to: the file's directory.
    #[serde(skip)]
    pub dir: PathBuf,
    #[serde(skip)]
    files: include::Files,
    /// As they are written.
    #[serde(skip)]
    secret_files: Vec<PathBuf>,
    /// The sources are not the file's, so its lock is not theirs.
    #[serde(skip)]
    pub sources_are_given: bool,
    /// The server that `--server` names.
    #[serde(skip)]
    pub remote: Option<Url>,
    /// Patterns for files to merge, so that each team owns its part. They may hold `sources`, `tools`, `scripts`,
    /// `budgets`, `prompts`, `resources`, `rules`, `endpoints` and their own `include`.
    // Merging takes the key out. It is here for the schema, and to be suggested for a misspelling.
    include: Vec<String>,
    /// Where Doorward listens and is reached.
    pub server: Server,
    /// The database that all replicas share.
    pub database: Database,
    /// Doorward's own secrets.
    pub secrets: Secrets,
    /// How split roles reach each other.
    pub grpc: doorward_grpc::Settings,
    /// What the server shows to clients.
    pub surface: SurfaceSettings,
    /// Who may approve a call, and for how long.
    pub approvals: ApprovalSettings,
    /// The MCP endpoint.
    pub mcp: McpSettings,
    /// The OAuth authorization server.
    pub oauth: OauthSettings,
    /// Rate limits.
    pub limits: LimitSettings,
    /// What is removed, and how often.
    pub housekeeping: housekeeping::Settings,
    /// How people prove who they are.
    pub sign_in: SignInSettings,
    /// The name, logo, colour and words on the pages.
    pub branding: BrandingSettings,
    /// The pages under `/admin`.
    pub admin: AdminSettings,
    /// Where audit events are sent.
    pub webhooks: BTreeMap<String, doorward_audit::WebhookSettings>,
    /// TLS for all outbound requests.
    pub outbound: outbound::Settings,
    /// The APIs to serve. Each has one of `openapi`, `grpc`, `mcp` and `command`.
    pub sources: BTreeMap<String, SourceTable>,
    /// Settings for single tools, by their published names.
    pub tools: BTreeMap<String, ToolRules>,
    /// Tools of your own, each a script over other tools.
    pub scripts: BTreeMap<String, doorward_catalog::ScriptSpec>,
    /// What one script may use.
    pub script_limits: doorward_tools::ScriptLimits,
    /// Allow, deny and approval rules over the caller, the tool and the arguments.
    pub rules: Vec<Rule>,
    /// Allowances that costly tools share, counted for each person.
    pub budgets: BTreeMap<String, doorward_quota::Rate>,
    /// Prompts that people can pick in their client.
    pub prompts: BTreeMap<String, doorward_catalog::PromptSpec>,
    /// Files, and replies of read tools, that clients can attach.
    pub resources: BTreeMap<String, doorward_catalog::ResourceSpec>,
    /// Further endpoints, each with its own tools and its own tokens.
    pub endpoints: BTreeMap<String, EndpointSpec>,
    /// What `doorward lint` accepts.
    pub lint: LintSettings,
    /// What `doorward coverage` compares the tools with.
    pub coverage: CoverageSettings,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Server {
    /// The IP address, or `localhost`, and the port to listen on.
    #[serde(deserialize_with = "load::address")]
    pub listen: SocketAddr,
    /// Where clients reach the server. It follows `listen`, and must be https unless it is loopback.
    pub public_url: Option<Url>,
    /// Other origins under which the server is reached. A forwarded host counts only if it is one of them.
    pub trusted_origins: Vec<Url>,
    /// Serves HTTPS and HTTP/2, with a certificate from files or by ACME.
    pub tls: Option<doorward_tls::Settings>,
    /// Holds the SQLite file and the generated key. It is owner-only and git-ignored.
    pub data_dir: PathBuf,
    /// The most requests that an edge works on at once. Any more are answered with 503.
    pub max_requests: NonZeroU32,
    /// The most connections that an edge keeps open. Past that, the oldest are closed, and first those that
    /// have shown no token.
    pub max_connections: NonZeroU32,
    /// How long a connection stays open between requests. Keep it longer than your load balancer's.
    #[serde(with = "duration::Lifetime")]
    pub idle_timeout: Duration,
    /// What large requests and replies may take up in one process. By default half of its cgroup's memory limit, or
    /// 512 MiB without one.
    pub memory_budget_bytes: Option<NonZeroUsize>,
}

impl Default for Server {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 8080).into(),
            public_url: None,
            tls: None,
            trusted_origins: Vec::new(),
            data_dir: ".doorward".into(),
            max_requests: const { NonZeroU32::new(1024).expect("it is not zero") },
            max_connections: const { NonZeroU32::new(10_000).expect("it is not zero") },
            idle_timeout: Duration::from_mins(11),
            memory_budget_bytes: None,
        }
    }
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Database {
    /// A `postgres://` URL. Without one, SQLite in `server.data_dir`.
    pub url: Option<Secret>,
    /// The most connections that one process opens.
    pub pool_size: NonZeroU32,
}

impl Default for Database {
    fn default() -> Self {
        Self { url: None, pool_size: const { NonZeroU32::new(10).expect("ten is not zero") } }
    }
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Secrets {
    /// At least 32 characters, protecting what this process stores. Without it, personal tokens stop working and
    /// linked accounts are lost. With SQLite, generated on first run.
    pub key: Option<Secret>,
    /// Earlier values of `key`. What they protected can still be read.
    pub previous_keys: Vec<Secret>,
    /// What a split role presents to the others. It accepts the same, unless `grpc.callers` says otherwise.
    pub service_token: Option<Secret>,
}

impl Config {
    /// For a command with `--server`. What a local file says of people and signing in is not that server's.
    pub fn for_server(self, url: Url) -> Self {
        let Self { dir, outbound, mcp, endpoints, .. } = self;
        let server = Server { public_url: Some(url.clone()), ..Server::default() };
        Self { remote: Some(url), server, dir, outbound, mcp, endpoints, ..Self::default() }
    }

    pub fn network(&self) -> Result<doorward_grpc::Network, doorward_grpc::SetupError> {
        doorward_grpc::Network::new(&self.grpc, self.secrets.service_token.as_ref(), &self.dir)
    }

    /// Where the server is reached and what it protects, given the address that the listener really got.
    pub fn site(&self, bound: SocketAddr) -> anyhow::Result<Site> {
        let mut trusted_origins = self.server.trusted_origins.clone();
        for origin in &trusted_origins {
            ensure!(
                is_safe_for_tokens(origin) && origin.as_str() == origin.origin().ascii_serialization() + "/",
                "server.trusted_origins must be like https://mcp.example.com: https unless loopback, and no path"
            );
        }
        if self.server.public_url.is_none() {
            // A client that is given this name refuses metadata that has the other.
            trusted_origins.push(format!("{}://localhost:{}", self.server.scheme(), bound.port()).parse()?);
        }
        let public_url = self.server.public_url(bound)?.parse()?;
        Site::new(&public_url, &trusted_origins, self.resources(), self.scopes()).map_err(anyhow::Error::msg)
    }

    pub fn oauth_features(&self) -> OauthFeatures {
        OauthFeatures {
            enabled: self.oauth.enabled,
            registration: self.oauth.registration.enabled,
            metadata_documents: self.oauth.metadata_documents.enabled,
            advertise_iss: self.oauth.advertise_iss,
            id_jag: self.sign_in.takes_id_jags(),
            signs_identities: self.has_auth(doorward_tools::Auth::signs_identities),
        }
    }
}

impl Server {
    fn scheme(&self) -> &str {
        if self.tls.is_some() { "https" } else { "http" }
    }

    /// The public URL without a final slash, given the address that the listener really got.
    pub fn public_url(&self, bound: SocketAddr) -> anyhow::Result<String> {
        let Some(url) = &self.public_url else {
            ensure!(
                bound.ip().is_loopback(),
                "server.listen is {bound}, which other machines can reach: \
                 set server.public_url, or --public-url, to the https URL in front of it"
            );
            return Ok(format!("{}://{bound}", self.scheme()));
        };
        ensure!(
            is_safe_for_tokens(url),
            "server.public_url must be https unless it is loopback, since tokens travel to it"
        );
        ensure!(
            url.query().is_none()
                && url.fragment().is_none()
                && url.username().is_empty()
                && url.password().is_none(),
            "server.public_url cannot have a query, a fragment or a user name"
        );
        Ok(url.as_str().trim_end_matches('/').to_owned())
    }
}

fn is_safe_for_tokens(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url))
}

/// Reads `HOST:PORT`, where the host is an IP address or `localhost`.
pub fn parse_address(text: &str) -> Result<SocketAddr, String> {
    let address = text.to_ascii_lowercase().replace("localhost:", "127.0.0.1:");
    address.parse().map_err(|_| format!("expected an address such as 127.0.0.1:8080, found {text:?}"))
}

/// Reads a URL from a flag, where people tend to leave out the scheme.
pub fn parse_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("expected a URL that starts with http:// or https://")
}
