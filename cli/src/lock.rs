//! Holds a server to the surface that was reviewed.

use std::{fs, io, path::Path};

use anyhow::bail;
use doorward_catalog::{Catalog, Location};
use doorward_gates::{FileError, LOCK_FILE, Lock};

/// Withholds each tool that differs from the lock in `dir`, if there is one. A lock that cannot be used is an
/// error, since serving everything is what it was there to prevent.
pub fn enforce(dir: &Path, catalog: &mut Catalog) -> anyhow::Result<()> {
    let path = dir.join(LOCK_FILE);
    let (lock, bytes) = match read(&path).and_then(|bytes| Ok((Lock::parse(&bytes)?, bytes))) {
        Ok(found) => found,
        Err(FileError::Missing) => return Ok(()),
        Err(fault) => bail!("{} {fault}; restore it, or run `doorward generate`", path.display()),
    };
    catalog.withhold(|tool| {
        let objection = lock.objection(tool);
        if let Some(objection) = objection {
            let tool = tool.name();
            tracing::warn!(tool, "withheld `{tool}`, which {objection}; review it with `doorward generate`");
        }
        objection.is_some()
    });
    catalog.depend_on(Location::File(path), &bytes);
    Ok(())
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
