//! Which kind of source a table describes, and where its definitions and its API are.

use std::path::PathBuf;

use doorward_catalog::{Descriptors, Location, OpenApiOptions, SourceKind};
use url::Url;

use crate::{Auth, Settings, SetupError, SourceSettings, credential};

pub struct Origin {
    pub kind: SourceKind,
    pub document: Location,
    pub base_url: Option<Url>,
}

impl SourceSettings {
    /// Where calls go, if the configuration says.
    pub(crate) fn address(&self) -> Option<&Url> {
        self.grpc.as_ref().or(self.mcp.as_ref()).or(self.base_url.as_ref())
    }
}

impl Origin {
    pub fn of(name: &str, source: &SourceSettings, settings: &Settings) -> Result<Self, SetupError> {
        let fault = |key, problem: &str| Err(SetupError::at(name, key, problem));
        for (key, url) in [("base_url", &source.base_url), ("grpc", &source.grpc), ("mcp", &source.mcp)] {
            let Some(url) = url else { continue };
            if !matches!(url.scheme(), "http" | "https") {
                return fault(key, "it must start with http:// or https://");
            }
            if !url.username().is_empty() || url.password().is_some() {
                return fault(key, "put the user name and password in `auth`");
            }
        }
        if source.grpc.is_some() && matches!(source.auth, Some(Auth::ApiKey { query: Some(_), .. })) {
            return fault("auth", "a gRPC call has no query; name a `header`");
        }
        let dir = settings.dir_of(source);
        let paths = |paths: &[PathBuf]| paths.iter().map(|path| dir.join(path)).collect();
        let (kind, document) = match (&source.openapi, &source.grpc, &source.mcp) {
            (Some(document), None, None) => {
                let options = OpenApiOptions {
                    overlays: source.overlays.iter().map(|text| Location::new(text, dir)).collect(),
                    allowed_origins: source.allowed_origins.clone(),
                    remote_refs: source.remote_refs,
                    reserved: credential::reserved(source),
                };
                (SourceKind::OpenApi(options), Location::new(document, dir))
            }
            (None, None, Some(url)) => (SourceKind::Mcp, Location::Url(url.clone())),
            (None, Some(url), None) => match (&source.descriptor_set, source.protos.first()) {
                (None, None) => (SourceKind::Grpc(Descriptors::Reflection), Location::Url(url.clone())),
                (Some(set), None) => (SourceKind::Grpc(Descriptors::Set), Location::File(dir.join(set))),
                (None, Some(first)) => {
                    let (files, import_paths) = (paths(&source.protos), paths(&source.import_paths));
                    let protos = Descriptors::Protos { files, import_paths };
                    (SourceKind::Grpc(protos), Location::File(dir.join(first)))
                }
                _ => return fault("protos", "give only one of `descriptor_set` and `protos`"),
            },
            (None, None, None) => {
                let choice = "give the file or URL of the API's OpenAPI document, or else `grpc` or `mcp`";
                return fault("openapi", choice);
            }
            (_, _, mcp) => {
                let key = if mcp.is_some() { "mcp" } else { "grpc" };
                return fault(key, "give only one of `openapi`, `grpc` and `mcp`");
            }
        };
        if let Some((key, needed)) = misplaced(source) {
            return fault(key, &format!("this is only for a source with `{needed}`"));
        }
        Ok(Self { kind, document, base_url: source.address().cloned() })
    }
}

/// A key that would do nothing, and the key without which it does nothing.
fn misplaced(source: &SourceSettings) -> Option<(&'static str, &'static str)> {
    let (openapi, grpc) = (("openapi", source.openapi.is_some()), ("grpc", source.grpc.is_some()));
    let keys = [
        ("base_url", source.base_url.is_some(), openapi),
        ("overlays", !source.overlays.is_empty(), openapi),
        ("allowed_origins", !source.allowed_origins.is_empty(), openapi),
        ("remote_refs", source.remote_refs, openapi),
        ("descriptor_set", source.descriptor_set.is_some(), grpc),
        ("protos", !source.protos.is_empty(), grpc),
        ("stream", source.stream != Default::default(), grpc),
        ("import_paths", !source.import_paths.is_empty(), ("protos", !source.protos.is_empty())),
    ];
    keys.into_iter().find_map(|(key, is_set, (needed, has_it))| (is_set && !has_it).then_some((key, needed)))
}
