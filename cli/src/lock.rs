//! Holds a server to the surface that was reviewed.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::bail;
use doorward_catalog::{Catalog, Location};
use doorward_gates::{Deviation, FileError, LOCK_FILE, Lock, MANIFEST_FILE, Manifest};

use crate::output::printable;

/// The lock beside a configuration.
pub struct LockFile {
    pub lock: Lock,
    path: PathBuf,
    bytes: Vec<u8>,
}

impl LockFile {
    /// One that cannot be used is an error, since serving everything is what it was there to prevent.
    pub fn find(dir: &Path) -> anyhow::Result<Option<Self>> {
        let path = dir.join(LOCK_FILE);
        match read(&path).and_then(|bytes| Ok((Lock::parse(&bytes)?, bytes))) {
            Ok((lock, bytes)) => Ok(Some(Self { lock, path, bytes })),
            Err(FileError::Missing) => Ok(None),
            Err(error) => bail!("{} {error}; restore it, or run `doorward generate`", path.display()),
        }
    }

    pub fn enforce(self, catalog: &mut Catalog) {
        self.review(catalog);
        catalog.review_own_lists(move |own| self.review(own));
    }

    fn review(&self, catalog: &mut Catalog) {
        let (manifest_path, mut manifest_bytes) = (self.path.with_file_name(MANIFEST_FILE), None);
        let manifest = || Manifest::parse(manifest_bytes.insert(read(&manifest_path).ok()?)).ok();
        for Deviation { name: tool, withheld } in self.lock.enforce(catalog, manifest) {
            match withheld.as_deref().map(printable) {
                Some(cause) => {
                    tracing::warn!(tool, cause, "withheld `{tool}`; review it with `doorward generate`")
                }
                None => {
                    tracing::info!(tool, "`{tool}` has changed compatibly, and is served as it was reviewed")
                }
            }
        }
        catalog.depend_on(Location::File(self.path.clone()), &self.bytes);
        if let Some(bytes) = manifest_bytes {
            catalog.depend_on(Location::File(manifest_path), &bytes);
        }
    }
}

/// Reads the lock or the manifest. A link that leads nowhere is broken, not missing.
pub fn read(path: &Path) -> Result<Vec<u8>, FileError> {
    match fs::read(path) {
        Ok(bytes) => Ok(bytes),
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => {
            Err(FileError::Missing)
        }
        Err(error) => Err(FileError::Broken(error.to_string())),
    }
}
