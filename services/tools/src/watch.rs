//! Notices when a document is no longer what a catalogue was built from.

use std::{
    path::Path,
    time::{Instant, SystemTime},
};

use doorward_catalog::{Catalog, Document, Location};

use crate::{Settings, documents};

pub struct Watch(Vec<Watched>);

struct Watched {
    /// With the digest that was seen last.
    document: Document,
    /// A file is read only when this changes.
    stamp: Option<(SystemTime, u64)>,
    fetched: Instant,
}

impl Watch {
    pub fn new(catalog: &Catalog) -> Self {
        let watch = |document: &Document| Watched {
            document: document.clone(),
            stamp: None,
            fetched: Instant::now(),
        };
        Self(catalog.documents().iter().map(watch).collect())
    }

    /// Whether any document has changed since this was last asked. A URL is fetched only when its source's
    /// `poll` has passed. It blocks, as [`load_catalog`](crate::load_catalog) does.
    pub fn has_changed(&mut self, settings: &Settings) -> bool {
        let mut has_changed = false;
        for watched in &mut self.0 {
            if !watched.is_due(settings) {
                continue;
            }
            let Document { source_name, location, digest } = &mut watched.document;
            match documents::read(location, Some(source_name), settings) {
                Ok(content) => {
                    let now = Document::digest_of(&content);
                    has_changed |= now != std::mem::replace(digest, now.clone());
                }
                Err(cause) => tracing::warn!(document = %location, cause, "cannot look for a new version"),
            }
        }
        has_changed
    }
}

impl Watched {
    fn is_due(&mut self, settings: &Settings) -> bool {
        match &self.document.location {
            Location::File(path) => {
                let now = stamp(path);
                std::mem::replace(&mut self.stamp, now) != now
            }
            Location::Url(_) => {
                let every = settings.sources.get(&self.document.source_name).map(|source| source.poll);
                let is_due = every.is_some_and(|every| !every.is_zero() && self.fetched.elapsed() >= every);
                if is_due {
                    self.fetched = Instant::now();
                }
                is_due
            }
        }
    }
}

/// It follows links, which is how Kubernetes swaps a mounted file.
fn stamp(path: &Path) -> Option<(SystemTime, u64)> {
    let metadata = std::fs::metadata(path).ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}
