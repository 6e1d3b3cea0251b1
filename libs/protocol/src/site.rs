//! Where a deployment is reached and what it protects. Every URL that is advertised, issued or verified comes from
//! here, so none can disagree with another.

use std::sync::Arc;

use doorward_proto::scope;
use http::{HeaderMap, header};
use url::{Position, Url};

/// The link to a stored file is under it.
pub const FILES_PATH: &str = "/files";

#[derive(Clone, Debug)]
pub struct Site {
    /// The public URL, and then the same path at each trusted origin.
    bases: Arc<[Base]>,
    resources: Arc<[String]>,
    scopes: Arc<[String]>,
}

/// One name of the deployment: an origin, and perhaps a path prefix.
#[derive(Clone, Debug)]
pub struct Base {
    /// Kept as text, because clients compare it byte for byte.
    issuer: String,
    origin_bytes: usize,
    url: Url,
}

impl Site {
    /// The first of `resources` is the one that is meant when none is named.
    pub fn new(
        public_url: &Url,
        trusted_origins: &[Url],
        resources: Vec<String>,
        scopes: Vec<String>,
    ) -> Result<Self, String> {
        let prefix = public_url.path().trim_end_matches('/');
        if !prefix.is_empty() && !is_plain_path(prefix) {
            return Err(format!("the path of server.public_url {PLAIN_PATH}, found {prefix:?}"));
        }
        if resources.is_empty() {
            return Err("there is no endpoint to serve".to_owned());
        }
        if scopes.iter().any(|name| name == scope::ADMIN) {
            return Err("the scope `admin` is reserved for the admin API: rename it in `scopes`".to_owned());
        }
        let is_reserved = |path: &str| RESERVED.contains(&path.split('/').nth(1).unwrap_or_default());
        if let Some(path) = resources.iter().find(|path| !is_plain_path(path) || is_reserved(path)) {
            let reserved = RESERVED.join(", /");
            return Err(format!("mcp.path {PLAIN_PATH}, outside /{reserved}; found {path:?}"));
        }
        let bases = std::iter::once(public_url).chain(trusted_origins).map(|url| {
            let origin = &url[..Position::BeforePath];
            Base { issuer: format!("{origin}{prefix}"), origin_bytes: origin.len(), url: url.clone() }
        });
        Ok(Self { bases: bases.collect(), resources: resources.into(), scopes: scopes.into() })
    }

    pub fn public(&self) -> &Base {
        &self.bases[0]
    }

    pub fn bases(&self) -> &[Base] {
        &self.bases
    }

    /// The base with this issuer, or else the public one.
    pub fn base(&self, issuer: &str) -> &Base {
        self.bases.iter().find(|base| base.issuer == issuer).unwrap_or(self.public())
    }

    /// The name under which a request was made, if it is a trusted one; otherwise the public one.
    pub fn base_for(&self, headers: &HeaderMap) -> &Base {
        let first = |name: &str| headers.get(name)?.to_str().ok()?.split(',').next();
        let forwarded = || {
            let mut pairs = first(header::FORWARDED.as_str())?.split(';').filter_map(|it| it.split_once('='));
            pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case("host")).map(|(_, host)| host)
        };
        let host = first("x-forwarded-host").or_else(forwarded).or_else(|| first(header::HOST.as_str()));
        let host = host.unwrap_or_default().trim_matches([' ', '"']);
        self.bases.iter().find(|base| base.has_host(host)).unwrap_or(self.public())
    }

    /// The paths of the MCP endpoints. A token is for one of them.
    pub fn resources(&self) -> &[String] {
        &self.resources
    }

    pub fn default_resource(&self) -> &str {
        &self.resources[0]
    }

    /// The endpoint that an RFC 8707 `resource` names. Clients add slashes and queries, and some send only the issuer.
    pub fn resource(&self, identifier: &str) -> Option<&str> {
        let url = Url::parse(identifier).ok().filter(|url| url.fragment().is_none())?;
        let named = url[..Position::AfterPath].trim_end_matches('/');
        self.bases.iter().find_map(|base| match named.strip_prefix(&base.issuer)? {
            "" => Some(self.default_resource()),
            path => self.resources.iter().map(String::as_str).find(|resource| *resource == path),
        })
    }

    /// The scopes that clients may be granted.
    pub fn scopes(&self) -> &[String] {
        &self.scopes
    }
}

impl Base {
    /// It has no final slash.
    pub fn issuer(&self) -> &str {
        &self.issuer
    }

    pub fn origin(&self) -> &str {
        &self.issuer[..self.origin_bytes]
    }

    /// Empty, or a path such as `/doorward`.
    pub fn prefix(&self) -> &str {
        &self.issuer[self.origin_bytes..]
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.issuer)
    }

    /// A link as it is, or a path as a URL.
    pub fn resolve(&self, link: String) -> String {
        if link.starts_with('/') { self.url(&link) } else { link }
    }

    fn has_host(&self, host: &str) -> bool {
        let default_port = if self.url.scheme() == "https" { ":443" } else { ":80" };
        self.url[Position::BeforeHost..Position::AfterPort]
            .eq_ignore_ascii_case(host.strip_suffix(default_port).unwrap_or(host))
    }
}

const RESERVED: &[&str] = &[
    ".well-known",
    "activity",
    "admin",
    "approvals",
    "assets",
    "connect",
    "disconnect",
    "files",
    "healthz",
    "linked-accounts",
    "oauth",
    "readyz",
    "sign-in",
    "sign-out",
    "tokens",
];
const PLAIN_PATH: &str = "must be like /tools/mcp, with only letters, digits and - . _ ~ between its slashes";

/// Such a path means the same in a route, a header and a URL.
fn is_plain_path(path: &str) -> bool {
    let is_plain = |segment: &str| {
        !matches!(segment, "" | "." | "..")
            && segment.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte))
    };
    path.strip_prefix('/').is_some_and(|path| path.split('/').all(is_plain))
}
