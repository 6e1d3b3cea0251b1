//! The tools of every source, under unique names.

mod build;
mod personal;
mod review;
mod scripts;

use std::collections::HashMap;

use aws_lc_rs::digest::{SHA256, digest};
use bytes::Bytes;
use url::Url;

pub use self::build::{OnSourceDown, ReadFor};
pub use self::review::Verdict;
use crate::features::Features;
use crate::{Access, Caller, CatalogError, Excluded, Location, Skipped, SourceKind, SourceSpec, Tool};

/// Every tool that the configured sources provide.
#[derive(Debug, Default, Clone)]
pub struct Catalog {
    inputs: personal::BuildInputs,
    tools: Vec<Tool>,
    by_name: HashMap<String, usize>,
    withheld: HashMap<String, Tool>,
    features: Features,
    skipped: Vec<Skipped>,
    excluded: Vec<Excluded>,
    sources: Vec<SourceInfo>,
    documents: Vec<Document>,
    unmatched_settings: Vec<CatalogError>,
}

/// A file that a catalogue was built from.
#[derive(Debug, Clone, PartialEq)]
pub struct Document {
    pub source_name: String,
    pub location: Location,
    pub digest: Vec<u8>,
    /// What a URL answered, so that a later build can do without its server.
    pub copy: Option<Result<Bytes, String>>,
}

impl Document {
    pub fn digest_of(content: &[u8]) -> Vec<u8> {
        digest(&SHA256, content).as_ref().to_vec()
    }
}

/// What a source's document says about itself.
#[derive(Debug, Clone)]
pub struct SourceInfo {
    pub name: String,
    pub kind: SourceKind,
    /// Why its definitions could not be read, in which case it has no tools.
    pub down: Option<String>,
    /// `info.title`, or the source's name.
    pub title: String,
    /// `info.description`, or empty.
    pub description: String,
    /// `None` if neither the configuration nor the document gives an absolute URL. Such a source's
    /// tools can be listed but not called.
    pub base_url: Option<Url>,
    /// The parts of its document that make no sense and are ignored, each with its place.
    pub warnings: Vec<String>,
    /// Whether it shows its list only to people who have linked an account there.
    pub lists_per_person: bool,
}

impl SourceInfo {
    /// What the configuration alone says.
    pub(crate) fn new(spec: &SourceSpec) -> Self {
        Self {
            name: spec.name.clone(),
            kind: spec.kind.clone(),
            down: None,
            title: spec.name.clone(),
            description: String::new(),
            base_url: spec.base_url.clone(),
            warnings: Vec::new(),
            lists_per_person: false,
        }
    }
}

impl Catalog {
    /// Adds a file to [`documents`](Self::documents) that belongs to no source, but decides what is served.
    pub fn depend_on(&mut self, location: Location, content: &[u8]) {
        self.documents.push(Document {
            source_name: String::new(),
            location,
            digest: Document::digest_of(content),
            copy: None,
        });
    }

    /// In the order of the sources, then of each document.
    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    /// Prompts and resources.
    pub fn features(&self) -> &Features {
        &self.features
    }

    /// All that policy applies to.
    pub fn operations(&self) -> impl Iterator<Item = &Tool> {
        self.tools.iter().chain(self.features.iter().map(|feature| &feature.tool))
    }

    /// The tools that `caller` is shown.
    pub fn visible_to<'a>(&'a self, caller: Caller<'a>) -> impl Iterator<Item = &'a Tool> {
        self.tools.iter().filter(move |tool| tool.access(&caller) == Access::Allowed)
    }

    pub fn get(&self, name: &str) -> Option<&Tool> {
        self.by_name.get(name).map(|index| &self.tools[*index])
    }

    /// What MCP sources tell a model about themselves, with the index of each.
    pub fn instructions(&self) -> impl Iterator<Item = (usize, &str)> {
        let of_mcp = self.sources.iter().enumerate().filter(|(_, source)| source.kind == SourceKind::Mcp);
        of_mcp.map(|(index, source)| (index, source.description.trim())).filter(|(_, text)| !text.is_empty())
    }

    pub fn withhold_instructions(&mut self, source: usize) {
        self.sources[source].description.clear();
    }

    /// Whether the source's `exclude` would leave out a resource that it does not list.
    pub fn excludes_resource(&self, source: usize, uri: &str) -> bool {
        let spec = &self.inputs.specs[source];
        [uri.to_owned(), crate::features::normalized(uri)]
            .iter()
            .any(|uri| crate::policy::excludes_resource(spec, uri))
    }

    pub fn skipped(&self) -> &[Skipped] {
        &self.skipped
    }

    pub fn excluded(&self) -> &[Excluded] {
        &self.excluded
    }

    pub fn documents(&self) -> &[Document] {
        &self.documents
    }

    /// Settings that fit no tool, but may be meant for those of a source that is down. They apply all the same.
    pub fn unmatched_settings(&self) -> &[CatalogError] {
        &self.unmatched_settings
    }

    /// Indexed by [`Tool::source`].
    pub fn sources(&self) -> &[SourceInfo] {
        &self.sources
    }
}
