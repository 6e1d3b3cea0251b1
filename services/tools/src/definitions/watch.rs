//! Notices when a file is no longer what a catalogue was built from.

use std::{
    path::{Path, PathBuf},
    time::SystemTime,
};

use doorward_catalog::{Catalog, Document, Location};

use super::load;

pub struct FileWatcher(Vec<WatchedFile>);

struct WatchedFile {
    path: PathBuf,
    /// Of what was seen last.
    digest: Vec<u8>,
    /// The file is read only when this changes.
    stamp: Option<(SystemTime, u64)>,
}

impl FileWatcher {
    pub fn new(catalog: &Catalog) -> Self {
        let watch = |Document { location, digest, .. }: &Document| match location {
            Location::File(path) => {
                Some(WatchedFile { path: path.clone(), digest: digest.clone(), stamp: None })
            }
            Location::Url(_) => None,
        };
        Self(catalog.documents().iter().filter_map(watch).collect())
    }

    /// Whether any file has changed since this was last asked.
    pub fn has_changed(&mut self) -> bool {
        let mut has_changed = false;
        for WatchedFile { path, digest, stamp: seen } in &mut self.0 {
            let now = stamp(path);
            if std::mem::replace(seen, now) == now {
                continue;
            }
            match load::read_file(path) {
                Ok(content) => {
                    let now = Document::digest_of(&content);
                    has_changed |= now != std::mem::replace(digest, now.clone());
                }
                Err(cause) => {
                    tracing::warn!(document = %path.display(), %cause, "cannot look for a new version");
                }
            }
        }
        has_changed
    }
}

/// It follows links, which is how Kubernetes swaps a mounted file.
fn stamp(path: &Path) -> Option<(SystemTime, u64)> {
    let metadata = std::fs::metadata(path).ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}
