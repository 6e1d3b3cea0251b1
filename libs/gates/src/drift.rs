//! Decides whether the committed files may be replaced, and whether they are up to date.

use super::changes::changes;
use super::lock::surface_digest;
use super::{FileError, Finding, LOCK_FILE, Level, Lock, MANIFEST_FILE, Manifest};

const REGENERATE: &str = "run `doorward generate` and commit the result";

/// The files beside the configuration.
pub struct CommittedFiles {
    pub manifest: Result<Manifest, FileError>,
    pub lock: Result<Lock, FileError>,
}

impl CommittedFiles {
    /// The changes that lead to `current`, and an error if it must not be written.
    pub fn review(&self, current: &Manifest) -> Vec<Finding> {
        let mut findings = self.changes(current);
        findings.extend(self.version_error(current));
        for (file, error) in self.errors() {
            let level = match error {
                FileError::Missing => continue,
                FileError::Broken(_) => Level::Warning,
                FileError::Newer(_) => Level::Error,
            };
            findings.push(Finding::new(level, "unusable", format!("{file} {error}")).in_file(file));
        }
        findings
    }

    /// The changes that lead to `current`, and an error for each way in which the files are not its own.
    pub fn check(&self, current: &Manifest) -> Vec<Finding> {
        let mut findings = self.changes(current);
        findings.extend(self.errors().map(|(file, error)| match error {
            FileError::Newer(_) => Finding::error("unusable", format!("{file} {error}")).in_file(file),
            _ => Finding::error("unusable", format!("{file} {error}; {REGENERATE}")).in_file(file),
        }));
        findings.extend(self.version_error(current).or_else(|| self.staleness(current)));
        findings
    }

    fn changes(&self, current: &Manifest) -> Vec<Finding> {
        self.manifest.as_ref().map(|old| changes(old, current)).unwrap_or_default()
    }

    fn errors(&self) -> impl Iterator<Item = (&'static str, &FileError)> {
        let errors = [(LOCK_FILE, self.lock.as_ref().err()), (MANIFEST_FILE, self.manifest.as_ref().err())];
        errors.into_iter().filter_map(|(file, error)| Some((file, error?)))
    }

    /// The manifest stands in for a lost lock, so deleting the lock does not get a change through.
    fn version_error(&self, current: &Manifest) -> Option<Finding> {
        let locked = self.lock.clone().ok().or_else(|| self.manifest.as_ref().ok().map(Lock::of))?;
        let (version, last) = (current.version, locked.version);
        let is_changed = locked.digest != surface_digest(current);
        let error = match (is_changed, version < last) {
            (_, true) => format!("`surface.version` is {version}, but version {last} is already locked"),
            (true, false) if version == last => {
                format!("the surface changed, but `surface.version` is still {last}")
            }
            _ => return None,
        };
        let next = last.saturating_add(is_changed.into());
        let remedy =
            format!("set `version = {next}` under `[surface]` in the configuration, then {REGENERATE}");
        Some(Finding::error("version", format!("{error}: {remedy}")))
    }

    fn staleness(&self, current: &Manifest) -> Option<Finding> {
        let (manifest, lock) = (self.manifest.as_ref().ok()?, self.lock.as_ref().ok()?);
        if (lock.version, &lock.digest) != (current.version, &surface_digest(current)) {
            let message = format!("{LOCK_FILE} and {MANIFEST_FILE} are out of date; {REGENERATE}");
            return Some(Finding::error("drift", message).in_file(LOCK_FILE));
        }
        let is_same = manifest.describes(current) && lock.verifies(manifest) != Some(false);
        let cause = match (manifest.format, &manifest.generator) == (current.format, &current.generator) {
            true => "does not match the lock".into(),
            false => {
                format!("was written by {}, which described the surface differently", manifest.generator)
            }
        };
        let message = format!("{MANIFEST_FILE} {cause}; {REGENERATE} (`surface.version` can stay as it is)");
        (!is_same).then(|| Finding::error("drift", message).in_file(MANIFEST_FILE))
    }
}
