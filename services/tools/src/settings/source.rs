//! A source's settings once they are checked: it has one kind, and only the keys of that kind.

use std::{
    collections::BTreeMap,
    num::NonZeroU32,
    path::{Path, PathBuf},
    time::Duration,
};

use doorward_catalog::{Descriptors, Location, OpenApiOptions, SourcePolicy};
use doorward_support::Secret;
use url::Url;

use super::{
    auth::Auth,
    error::SetupError,
    stdio::StdioSettings,
    table::{SourceTable, StreamLimits},
};

/// [`SourceTable`] describes the fields.
#[derive(Clone)]
pub struct SourceSettings {
    pub name: String,
    /// What the paths of its secrets are relative to.
    pub dir: PathBuf,
    pub kind: KindSettings,
    pub poll: Duration,
    pub prefix: Option<String>,
    pub reads: Vec<String>,
    pub portable_schemas: bool,
    pub policy: SourcePolicy,
    pub auth: Option<Auth>,
    pub audience: String,
    pub headers: BTreeMap<String, Secret>,
    pub document_headers: BTreeMap<String, Secret>,
    pub env: BTreeMap<String, Secret>,
    pub allowed_origins: Vec<Url>,
    pub timeout: Duration,
    pub max_reply_bytes: usize,
    pub max_concurrent_calls: NonZeroU32,
}

#[derive(Clone)]
pub enum KindSettings {
    OpenApi(OpenApiSettings),
    Grpc(GrpcSettings),
    Mcp(Url),
    Stdio(StdioSettings),
}

#[derive(Clone)]
pub struct OpenApiSettings {
    pub document: Location,
    pub base_url: Option<Url>,
    pub options: OpenApiOptions,
}

#[derive(Clone)]
pub struct GrpcSettings {
    pub url: Url,
    pub descriptors: Descriptors,
    pub document: Location,
    pub stream: StreamLimits,
}

impl SourceSettings {
    /// `dir` holds the file in which the table is written.
    pub fn new(name: &str, table: &SourceTable, dir: &Path) -> Result<Self, SetupError> {
        let kind = KindSettings::new(name, table, dir)
            .map_err(|(key, problem)| SetupError::at(name, key, problem))?;
        if let Some((key, needed)) = misplaced(table) {
            return Err(SetupError::at(name, key, format!("this is only for a source with `{needed}`")));
        }
        let (audience, table) = (table.audience(name), table.clone());
        // To ask again would start a process for nobody.
        let lists_once = matches!(kind, KindSettings::Stdio(StdioSettings { per_person: true, .. }));
        Ok(Self {
            name: name.to_owned(),
            dir: dir.to_owned(),
            kind,
            poll: if lists_once { Duration::ZERO } else { table.poll },
            prefix: table.prefix,
            reads: table.reads,
            portable_schemas: table.portable_schemas,
            policy: SourcePolicy {
                include: table.include,
                exclude: table.exclude,
                rename: table.rename,
                role: table.role,
                scopes: table.scopes,
                bind: table.bind,
                redact: table.redact.clone(),
                output_schema: table.output_schema,
                audit_arguments: table.audit_arguments,
                validation: table.validation,
                from_caller: Vec::new(),
                is_partial: false,
            },
            auth: table.auth,
            audience,
            headers: table.headers,
            document_headers: table.document_headers,
            env: table.env,
            allowed_origins: table.allowed_origins,
            timeout: table.timeout,
            max_reply_bytes: table.max_reply_bytes,
            max_concurrent_calls: table.max_concurrent_calls,
        })
    }

    /// Where calls go, if the configuration says.
    pub fn address(&self) -> Option<&Url> {
        match &self.kind {
            KindSettings::OpenApi(api) => api.base_url.as_ref(),
            KindSettings::Grpc(GrpcSettings { url, .. })
            | KindSettings::Mcp(url)
            | KindSettings::Stdio(StdioSettings { url, .. }) => Some(url),
        }
    }

    /// Where its definitions are.
    pub fn document(&self) -> Location {
        match &self.kind {
            KindSettings::OpenApi(OpenApiSettings { document, .. })
            | KindSettings::Grpc(GrpcSettings { document, .. }) => document.clone(),
            KindSettings::Mcp(url) | KindSettings::Stdio(StdioSettings { url, .. }) => {
                Location::Url(url.clone())
            }
        }
    }

    pub fn is_mcp(&self) -> bool {
        matches!(self.kind, KindSettings::Mcp(_) | KindSettings::Stdio(_))
    }

    /// Whether it is an MCP server at which each person has an account of their own.
    pub fn takes_personal_accounts(&self) -> bool {
        let is_personal =
            |auth: &Auth| auth.uses_login() || matches!(auth, Auth::Oauth(_) | Auth::UserKey { .. });
        self.is_mcp() && self.auth.as_ref().is_some_and(is_personal)
    }

    /// Whether it names its own authorization server.
    pub fn discovers_oauth(&self) -> bool {
        matches!((&self.kind, &self.auth), (KindSettings::Mcp(_), Some(Auth::Oauth(client))) if client.is_discovered())
    }

    /// Whether its definitions are asked for with a credential that only the tokens service can give. A server that
    /// guards its calls usually guards its list too, where an OpenAPI document is often public.
    pub fn needs_token_to_list(&self) -> bool {
        let needs_no_person =
            |auth: &Auth| auth.signs_identities() || matches!(auth, Auth::ClientCredentials(_));
        !matches!(self.kind, KindSettings::OpenApi(_))
            && self.document_headers.is_empty()
            && self.auth.as_ref().is_some_and(needs_no_person)
    }
}

/// A key, and what is wrong with it.
type KeyError = (&'static str, &'static str);

impl KindSettings {
    fn new(name: &str, table: &SourceTable, dir: &Path) -> Result<Self, KeyError> {
        for (key, url) in [("base_url", &table.base_url), ("grpc", &table.grpc), ("mcp", &table.mcp)] {
            let Some(url) = url else { continue };
            if !matches!(url.scheme(), "http" | "https") {
                return Err((key, "it must start with http:// or https://"));
            }
            if !url.username().is_empty() || url.password().is_some() {
                return Err((key, "put the user name and password in `auth`"));
            }
        }
        match (&table.openapi, &table.grpc, &table.mcp) {
            (None, None, None) if table.command.is_some() => StdioSettings::new(name, table).map(Self::Stdio),
            _ if table.command.is_some() => {
                Err(("command", "give only one of `openapi`, `grpc`, `mcp` and `command`"))
            }
            (Some(document), None, None) => Ok(Self::OpenApi(OpenApiSettings {
                document: Location::new(document, dir),
                base_url: table.base_url.clone(),
                options: OpenApiOptions {
                    overlays: table.overlays.iter().map(|overlay| Location::new(overlay, dir)).collect(),
                    allowed_origins: table.allowed_origins.clone(),
                    remote_refs: table.remote_refs,
                    reserved: Vec::new(),
                },
            })),
            (None, Some(url), None) => GrpcSettings::new(url, table, dir).map(Self::Grpc),
            (None, None, Some(url)) => Ok(Self::Mcp(url.clone())),
            (None, None, None) => Err((
                "openapi",
                "give the file or URL of the API's OpenAPI document, or else `grpc`, `mcp` or `command`",
            )),
            (_, _, mcp) => {
                let key = if mcp.is_some() { "mcp" } else { "grpc" };
                Err((key, "give only one of `openapi`, `grpc` and `mcp`"))
            }
        }
    }
}

impl GrpcSettings {
    fn new(url: &Url, table: &SourceTable, dir: &Path) -> Result<Self, KeyError> {
        if matches!(table.auth, Some(Auth::ApiKey { query: Some(_), .. })) {
            return Err(("auth", "a gRPC call has no query; name a `header`"));
        }
        let paths = |paths: &[PathBuf]| paths.iter().map(|path| dir.join(path)).collect();
        let (descriptors, document) = match (&table.descriptor_set, table.protos.first()) {
            (None, None) => (Descriptors::Reflection, Location::Url(url.clone())),
            (Some(set), None) => (Descriptors::Set, Location::File(dir.join(set))),
            (None, Some(first)) => {
                let (files, import_paths) = (paths(&table.protos), paths(&table.import_paths));
                (Descriptors::Protos { files, import_paths }, Location::File(dir.join(first)))
            }
            _ => return Err(("protos", "give only one of `descriptor_set` and `protos`")),
        };
        Ok(Self { url: url.clone(), descriptors, document, stream: table.stream })
    }
}

/// A key that would do nothing, and the key without which it does nothing.
fn misplaced(table: &SourceTable) -> Option<(&'static str, &'static str)> {
    let (openapi, grpc) = (("openapi", table.openapi.is_some()), ("grpc", table.grpc.is_some()));
    let (command, usual) = (("command", table.command.is_some()), SourceTable::default());
    let per_person = ("per_person", command.1 && (table.per_person || table.auth.is_some()));
    let keys = [
        ("env", !table.env.is_empty(), command),
        ("auth.env", table.auth.as_ref().and_then(Auth::variable).is_some(), command),
        ("writable", !table.writable.is_empty(), command),
        ("unconfined", table.unconfined, command),
        ("per_person", table.per_person, command),
        ("start_timeout", table.start_timeout != usual.start_timeout, command),
        ("max_processes", table.max_processes != usual.max_processes, per_person),
        ("idle_timeout", table.idle_timeout != usual.idle_timeout, per_person),
        ("base_url", table.base_url.is_some(), openapi),
        ("overlays", !table.overlays.is_empty(), openapi),
        ("allowed_origins", !table.allowed_origins.is_empty() && table.mcp.is_none(), openapi),
        ("remote_refs", table.remote_refs, openapi),
        ("descriptor_set", table.descriptor_set.is_some(), grpc),
        ("protos", !table.protos.is_empty(), grpc),
        ("stream", table.stream != Default::default(), grpc),
        ("import_paths", !table.import_paths.is_empty(), ("protos", !table.protos.is_empty())),
    ];
    keys.into_iter().find_map(|(key, is_set, (needed, has_it))| (is_set && !has_it).then_some((key, needed)))
}
