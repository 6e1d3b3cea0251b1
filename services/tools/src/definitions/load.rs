//! Reads each source's documents, from files or URLs, into the catalogue.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::Read,
    path::{Path, PathBuf},
};

use bytes::Bytes;
use doorward_catalog::{
    Catalog, Location, MAX_DOCUMENT_BYTES, OnSourceDown, OpenApiOptions, Snapshots, SourceKind, SourcePolicy,
    SourceSpec,
};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use url::Url;

use super::{
    cache::DocumentCache,
    fetch::{self, Fetcher},
};
use crate::{
    caller_template, credential,
    settings::{KindSettings, Settings, SetupError, SourceSettings},
    surface::Listing,
};

/// Needs no secret and no network unless a source's definitions are remote, and fails if they cannot be read.
/// It blocks, on a multi-threaded runtime.
pub fn load_catalog(settings: &Settings) -> Result<Catalog, SetupError> {
    let fetcher = Fetcher::new(settings);
    build(settings, OnSourceDown::Fail, |source, url| fetch(source, url, &fetcher))
}

/// The catalogue to serve, in which a source that is down has no tools. It fetches only what `cache` lacks.
pub fn load_from_cache(settings: &Settings, cache: &DocumentCache) -> Result<Catalog, SetupError> {
    let fetcher = Fetcher::new(settings);
    build(settings, OnSourceDown::Skip, |source, url| {
        cache.get(&source.name, url).unwrap_or_else(|| fetch(source, url, &fetcher))
    })
}

/// The catalogue, and a snapshot of each remote document in it. Unless it `fetches`, they are the `stored`
/// ones, and no program is run.
pub fn load_with_snapshots(
    settings: &Settings,
    stored: &Snapshots,
    fetches: bool,
) -> Result<(Catalog, Snapshots), SetupError> {
    const MISSING: &str = "the manifest has no copy of it; run `doorward generate`";
    const UNLINKED: &str =
        "it lists its tools only to someone who has linked an account; run `doorward generate --user EMAIL`";
    let (fetcher, mut taken) = (Fetcher::new(settings), Snapshots::default());
    let catalog = build(settings, OnSourceDown::Fail, |source, url| {
        let bytes = match fetches.then(|| fetch(source, url, &fetcher)).transpose()? {
            Some(bytes) if bytes == fetch::PER_PERSON => stored.get(source, url).ok_or(UNLINKED)?.into(),
            Some(bytes) => bytes,
            None => stored.get(source, url).ok_or(MISSING)?.into(),
        };
        taken.insert(source, url, &bytes);
        Ok(bytes)
    })?;
    Ok((catalog, taken))
}

/// The local files that hold definitions, which a source's program must be kept from. None if there is no program.
///
/// A file stays among them until the process ends: a document that is half written refers to nothing.
pub fn definition_files(sources: &BTreeMap<String, SourceSettings>) -> Vec<PathBuf> {
    static FILES: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    let mut files = FILES.lock();
    let mut read = |location: &Location| match location {
        Location::File(path) if path.is_file() => {
            files.insert(path.clone());
            read_file(path).map_err(|error| error.to_string())
        }
        _ => Err("it is no local file".to_owned()),
    };
    if sources.values().any(|source| matches!(source.kind, KindSettings::Stdio(_))) {
        sources.values().for_each(|source| spec(source).read_definitions(&mut read));
    }
    files.iter().cloned().collect()
}

fn build(
    settings: &Settings,
    on_source_down: OnSourceDown,
    mut remote: impl FnMut(&SourceSpec, &Url) -> Result<Bytes, String>,
) -> Result<Catalog, SetupError> {
    let mut specs = Vec::from_iter(settings.sources.values().map(spec));
    for (spec, source) in specs.iter_mut().zip(settings.sources.values()) {
        // What such a server lists to everybody need not be all. The gates do check each setting.
        spec.policy.is_partial = on_source_down == OnSourceDown::Skip && source.discovers_oauth();
    }
    let mut read = |source: &SourceSpec, location: &Location| match location {
        Location::File(path) => read_file(path).map(Bytes::from).map_err(|error| error.to_string()),
        Location::Url(url) => remote(source, url),
    };
    let catalog = tokio::task::block_in_place(|| {
        Catalog::build_with(&specs, &settings.policy, on_source_down, &mut read)
    })?;
    Listing::check_pinned(settings, &catalog)?;
    Ok(catalog)
}

fn fetch(source: &SourceSpec, url: &Url, fetcher: &Fetcher) -> Result<Bytes, String> {
    let source = fetcher.settings.sources.get(&source.name).ok_or("there is no such source")?;
    Handle::current().block_on(fetch::fetch(source, url, fetcher, fetch::patience(source)))
}

fn spec(source: &SourceSettings) -> SourceSpec {
    let kind = match source.kind.clone() {
        KindSettings::OpenApi(api) => {
            SourceKind::OpenApi(OpenApiOptions { reserved: credential::reserved(source), ..api.options })
        }
        KindSettings::Grpc(grpc) => SourceKind::Grpc(grpc.descriptors),
        KindSettings::Mcp(_) | KindSettings::Stdio(_) => SourceKind::Mcp,
    };
    SourceSpec {
        name: source.name.clone(),
        kind,
        document: source.document(),
        base_url: source.address().cloned(),
        prefix: source.prefix.clone(),
        reads: source.reads.clone(),
        portable_schemas: source.portable_schemas,
        policy: SourcePolicy { from_caller: caller_template::templates(source), ..source.policy.clone() },
    }
}

/// Reads one byte past the limit, which is enough for the catalogue to refuse the document.
pub fn read_file(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_DOCUMENT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
