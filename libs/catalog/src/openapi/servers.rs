//! Decides where each operation's requests go.

use url::{Origin, Url};

use super::{Entry, Version};
use crate::document::Node;
use crate::{CatalogError, Location, SourceSpec};

/// A server as the document gives it.
#[derive(Clone, Default)]
struct Server {
    /// `None` if the URL is relative to a local file, or its host is left for the reader to fill in.
    origin: Option<Origin>,
    /// With no trailing slash.
    path: String,
}

pub(super) struct Servers<'d> {
    spec: &'d SourceSpec,
    allowed_origins: &'d [Url],
    /// The API's own servers, the first being the default. The configured base URL stands in for them.
    home: Vec<Server>,
    base: Option<Url>,
}

impl<'d> Servers<'d> {
    pub fn new(
        spec: &'d SourceSpec,
        allowed_origins: &'d [Url],
        root: Node<'_>,
        version: Version,
        entries: &[Entry<'_>],
    ) -> Result<Self, CatalogError> {
        let mut listed = root.list("servers")?;
        if listed.is_empty() && entries.iter().all(|entry| entry.servers().is_ok_and(|own| !own.is_empty())) {
            listed = entries.first().map(Entry::servers).transpose()?.unwrap_or_default();
        }
        let mut home =
            listed.into_iter().map(|node| server(node, &spec.document)).collect::<Result<Vec<_>, _>>()?;
        if version == Version::Swagger2 {
            home = vec![Server::parse(&swagger_url(root), &spec.document)];
        } else if home.is_empty() {
            home.push(Server::parse("/", &spec.document));
        }
        let base = base_url(spec, &home[0])?;
        Ok(Self { spec, allowed_origins, home, base })
    }

    pub fn base_url(&self) -> Option<Url> {
        self.base.clone()
    }

    /// The path of the server that the document names for an operation, whatever the configuration says.
    pub fn stated_path(&self, entry: &Entry<'_>) -> String {
        let own = entry.servers().ok().and_then(|own| server(*own.first()?, &self.spec.document).ok());
        own.as_ref().unwrap_or(&self.home[0]).path.clone()
    }

    /// The first of the operation's servers that is the API's own or that the operator has approved.
    pub fn base_for(&self, entry: &Entry<'_>) -> Result<Option<Url>, CatalogError> {
        let mut first_error = None;
        for node in entry.servers()? {
            let server = server(node, &self.spec.document)?;
            let home = self.home.iter().find(|home| home.origin == server.origin);
            let is_relative =
                node.text("url").is_some_and(|url| url.starts_with('/') && !url.starts_with("//"));
            if let Some(home) = home.or(is_relative.then(|| &self.home[0])) {
                return Ok(self.base.clone().map(|base| rebased(base, home, &server)));
            }
            let mut approved = self.allowed_origins.iter().chain(&self.base);
            if approved.any(|url| Some(url.origin()) == server.origin) {
                return Ok(server.url());
            }
            first_error.get_or_insert_with(|| match server.origin {
                Some(origin) => {
                    let (origin, key) = (origin.ascii_serialization(), self.spec.key("allowed_origins"));
                    node.error(format!(
                        "it is served by {origin}; to send requests there, list it in `{key}`"
                    ))
                }
                None => node.error("its server has no usable host"),
            });
        }
        first_error.map_or_else(|| Ok(self.base.clone()), Err)
    }
}

fn base_url(spec: &SourceSpec, default: &Server) -> Result<Option<Url>, CatalogError> {
    let refuse = |cause: &str| Err(CatalogError::config(spec.key("base_url"), cause));
    let Some(mut url) = spec.base_url.clone() else { return Ok(default.url()) };
    if !matches!(url.scheme(), "http" | "https") {
        return refuse("must start with http:// or https://");
    }
    if !url.username().is_empty() || url.password().is_some() {
        return refuse("must not hold a user or password; put them in `auth`");
    }
    if url.path() == "/" {
        if default.has_variable() {
            return refuse("needs a path, since the document's has a variable with no default");
        }
        url.set_path(&default.path);
    }
    url.set_fragment(None);
    Ok(Some(url))
}

/// Where `server` is, given that `home` is at `base`.
fn rebased(mut base: Url, home: &Server, server: &Server) -> Url {
    let below_home =
        server.path.strip_prefix(&home.path).filter(|rest| rest.is_empty() || rest.starts_with('/'));
    let base_path = base.path().trim_end_matches('/');
    let path = match below_home {
        Some(rest) => format!("{base_path}{rest}"),
        None => format!("{}{}", base_path.strip_suffix(&home.path).unwrap_or_default(), server.path),
    };
    base.set_path(&path);
    base
}

fn server(node: Node<'_>, document: &Location) -> Result<Server, CatalogError> {
    let node = node.resolved()?;
    let mut url = node
        .text("url")
        .or(node.value.as_str())
        .ok_or_else(|| node.error("a server needs a `url`"))?
        .trim()
        .to_owned();
    for (name, variable) in node.map("variables")? {
        // A URL is short; without this bound, defaults that name other variables could multiply.
        if let Some(default) = variable.scalar("default").filter(|default| url.len() + default.len() < 4096) {
            url = url.replace(&format!("{{{name}}}"), &default);
        }
    }
    Ok(Server::parse(&url, document))
}

fn swagger_url(root: Node<'_>) -> String {
    let path = root.text("basePath").unwrap_or_default().trim_start_matches('/');
    let schemes = root.value["schemes"].as_array().map_or(&[][..], Vec::as_slice);
    let scheme = ["https", "http"].into_iter().find(|scheme| schemes.iter().any(|listed| listed == scheme));
    match (root.text("host").filter(|host| !host.is_empty()), scheme) {
        (Some(host), _) if host.contains("://") => format!("{}/{path}", host.trim_end_matches('/')),
        (Some(host), Some(scheme)) => format!("{scheme}://{host}/{path}"),
        (Some(host), None) => format!("//{host}/{path}"),
        (None, _) => format!("/{path}"),
    }
}

impl Server {
    fn parse(text: &str, document: &Location) -> Self {
        let after_scheme = text.split_once("://").map(|(_, rest)| rest).or(text.strip_prefix("//"));
        let first_segment = text.split('/').next().unwrap_or_default();
        let starts_with_host = !text.starts_with('.') && first_segment.contains(['.', ':', '{']);
        let host_and_path = after_scheme.or(starts_with_host.then_some(text));
        let (host, path) =
            host_and_path.map_or(("", text), |rest| rest.split_at(rest.find('/').unwrap_or(rest.len())));

        let url = match document {
            _ if host.contains('{') || (starts_with_host && after_scheme.is_none()) => None,
            Location::Url(document) => document.join(text).ok(),
            Location::File(_) if text.starts_with("//") => Url::parse(&format!("https:{text}")).ok(),
            Location::File(_) => Url::parse(text).ok(),
        };
        match url.filter(|url| matches!(url.scheme(), "http" | "https")) {
            Some(url) => Self { origin: Some(url.origin()), path: url.path().trim_end_matches('/').into() },
            None => {
                let segments = path.split('/').filter(|segment| !matches!(*segment, "" | "." | ".."));
                Self { origin: None, path: segments.flat_map(|segment| ["/", segment]).collect() }
            }
        }
    }

    fn has_variable(&self) -> bool {
        self.path.contains('{') || self.path.contains("%7B")
    }

    fn url(&self) -> Option<Url> {
        let origin = self.origin.as_ref().filter(|_| !self.has_variable())?;
        Url::parse(&format!("{}{}", origin.ascii_serialization(), self.path)).ok()
    }
}
