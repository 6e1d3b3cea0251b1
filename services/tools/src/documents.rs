//! Reads each source's documents, from files or URLs, into the catalogue.

use std::{io::Read, time::Duration};

use doorward_catalog::{Catalog, Location, MAX_DOCUMENT_BYTES, SourcePolicy, SourceSpec, gates::Snapshots};
use doorward_support::outbound;
use http::{Method, StatusCode};
use tokio::runtime::Handle;
use url::Url;

use crate::{Settings, SetupError, SourceSettings, credential, credential::Credential, upstream};

const FETCH_TIMEOUT: Duration = Duration::from_secs(60);

/// Needs no secret and no network unless a document is a URL. It blocks, on a multi-threaded runtime.
pub fn load_catalog(settings: &Settings) -> Result<Catalog, SetupError> {
    build(settings, |location, source| read(location, source.map(|spec| spec.name.as_str()), settings))
}

/// The catalogue, and a snapshot of each remote document in it. Given `stored` ones, it fetches nothing.
pub fn load_with_snapshots(
    settings: &Settings,
    stored: Option<&Snapshots>,
) -> Result<(Catalog, Snapshots), SetupError> {
    let mut taken = Snapshots::default();
    let catalog = build(settings, |location, source| {
        let (Location::Url(url), Some(source)) = (location, source) else {
            return read(location, None, settings);
        };
        let bytes = match stored {
            Some(stored) => {
                stored.get(source, url).ok_or("the manifest has no copy of it; run `doorward generate`")?
            }
            None => read(location, Some(&source.name), settings)?,
        };
        taken.insert(source, url, &bytes);
        Ok(bytes)
    })?;
    Ok((catalog, taken))
}

fn build(
    settings: &Settings,
    mut read: impl FnMut(&Location, Option<&SourceSpec>) -> Result<Vec<u8>, String>,
) -> Result<Catalog, SetupError> {
    let specs = settings.sources.iter().map(|(name, source)| spec(name, source, settings));
    let specs = specs.collect::<Result<Vec<_>, _>>()?;
    // One source at a time, so that each document is fetched with its own source's credential.
    let mut current = None;
    let mut read = |location: &Location| {
        current = specs.iter().find(|spec| spec.document == *location).or(current);
        read(location, current)
    };
    Ok(tokio::task::block_in_place(|| Catalog::build(&specs, &settings.policy, &mut read))?)
}

/// A URL is fetched with the credential of `source`, if it is on the origin of that source's document.
pub fn read(location: &Location, source: Option<&str>, settings: &Settings) -> Result<Vec<u8>, String> {
    match location {
        Location::File(path) => read_file(path).map_err(|error| error.to_string()),
        Location::Url(url) => Handle::current().block_on(fetch(url, source, settings)),
    }
}

fn spec(name: &str, source: &SourceSettings, settings: &Settings) -> Result<SourceSpec, SetupError> {
    let locate = |text: &String| Location::new(text, settings.dir_of(source));
    let missing = || SetupError::at(name, "openapi", "give the file or URL of the API's OpenAPI document");
    if let Some(url) = &source.base_url {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(SetupError::at(name, "base_url", "it must start with http:// or https://"));
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err(SetupError::at(name, "base_url", "put the user name and password in `auth`"));
        }
    }
    Ok(SourceSpec {
        name: name.to_owned(),
        document: source.openapi.as_ref().map(locate).ok_or_else(missing)?,
        overlays: source.overlays.iter().map(locate).collect(),
        base_url: source.base_url.clone(),
        prefix: source.prefix.clone(),
        reads: source.reads.clone(),
        allowed_origins: source.allowed_origins.clone(),
        remote_refs: source.remote_refs,
        portable_schemas: source.portable_schemas,
        reserved: credential::reserved(source),
        policy: SourcePolicy {
            include: source.include.clone(),
            exclude: source.exclude.clone(),
            rename: source.rename.clone(),
            role: source.role,
            scopes: source.scopes.clone(),
            bind: source.bind.clone(),
            output_schema: source.output_schema,
            audit_arguments: source.audit_arguments,
            from_caller: upstream::templates(source),
        },
    })
}

/// Reads one byte past the limit, which is enough for the catalogue to refuse the document.
fn read_file(path: &std::path::Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_DOCUMENT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

async fn fetch(url: &Url, reader: Option<&str>, settings: &Settings) -> Result<Vec<u8>, String> {
    let mut request = reqwest::Request::new(Method::GET, url.clone());
    if let Some(name) = reader
        && let Some(source) = settings.sources.get(name)
        && let Some(Location::Url(document)) =
            source.openapi.as_ref().map(|it| Location::new(it, &settings.dir))
        && document.origin() == url.origin()
    {
        let credential = Credential::for_document(name, source, url, settings.dir_of(source));
        credential.map_err(|error| error.to_string())?.apply(&mut request);
    }
    let mut client = settings.outbound.client(&settings.dir).map_err(|error| error.to_string())?;
    if request.headers().is_empty() && request.url() == url {
        // With no credential to lose, a download may go wherever it has moved.
        client = client.redirect(reqwest::redirect::Policy::default());
    }
    let describe = |error| outbound::describe(&error);
    let response =
        client.timeout(FETCH_TIMEOUT).build().map_err(describe)?.execute(request).await.map_err(describe)?;
    match response.status() {
        status if status.is_success() => outbound::read_body(response, MAX_DOCUMENT_BYTES)
            .await
            .map(Vec::from)
            .map_err(|error| error.to_string()),
        status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => Err(format!(
            "the server answered {status}; give a credential in `document_headers` or with --header"
        )),
        status => Err(format!("the server answered {status}")),
    }
}
