//! Landlock rules. A process under any of them can also not inspect a process that is outside them.

use std::{
    collections::BTreeSet,
    fs,
    ops::Bound,
    path::{Path, PathBuf},
};

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, Scope, path_beneath_rules,
};

use super::Result;
use crate::FileRules;

/// An older kernel enforces as much of it as it knows.
const NEWEST: ABI = ABI::V9;
const TEMPORARY: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];
/// The others include disks and terminals.
const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

pub fn can_guard(access: AccessFs) -> bool {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(access).is_ok()
}

pub fn deny_all() -> Result<()> {
    ruleset()?.restrict_self()?;
    Ok(())
}

pub fn apply(FileRules { home, writable, read_only, hidden }: &FileRules) -> Result<()> {
    let hidden = resolve(hidden);
    let unreadable = &hidden | &["/dev".into()].into();
    let unwritable = &(&hidden | &resolve(read_only)) | &resolve([std::env::current_exe()?]);
    let mut writable = resolve(writable);
    writable.retain(|path| !is_within(path, &hidden));

    let roots = writable.iter().cloned().chain(resolve(TEMPORARY));
    let written = roots.flat_map(|root| around(&root, &unwritable)).chain(DEVICES.map(PathBuf::from));
    // A socket leads to a process that is not confined, such as Docker's or the database's.
    let write: BitFlags<_> = AccessFs::from_all(NEWEST) & !AccessFs::ResolveUnix;
    ruleset()?
        .add_rules(path_beneath_rules(around(Path::new("/"), &unreadable), AccessFs::from_read(NEWEST)))?
        .add_rules(path_beneath_rules(written.chain([home.clone()]), write))?
        .add_rules(path_beneath_rules(writable.iter().filter(|path| path.is_dir()), AccessFs::ReadDir))?
        .restrict_self()?;
    Ok(())
}

fn ruleset() -> Result<RulesetCreated> {
    Ok(Ruleset::default()
        .handle_access(AccessFs::from_all(NEWEST))?
        .scope(Scope::from_all(NEWEST))?
        .create()?)
}

/// Landlock can only allow. These are the paths that cover all of `root` but the `holes`, and the directories on the
/// way to one.
fn around(root: &Path, holes: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
    if is_within(root, holes) {
        return Vec::new();
    }
    // What is inside a directory sorts right after it.
    let next = holes.range::<Path, _>((Bound::Excluded(root), Bound::Unbounded)).next();
    if !next.is_some_and(|hole| hole.starts_with(root)) {
        return vec![root.to_owned()];
    }
    // A rule for a link would be one for its target.
    let entries = fs::read_dir(root).into_iter().flatten().flatten();
    let entries = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    entries.flat_map(|entry| around(&entry.path(), holes)).collect()
}

fn is_within(path: &Path, holes: &BTreeSet<PathBuf>) -> bool {
    path.ancestors().any(|ancestor| holes.contains(ancestor))
}

/// Follows links. A file need not exist yet, but its directory must.
fn resolve(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> BTreeSet<PathBuf> {
    let resolve = |path: &Path| {
        path.canonicalize().ok().or_else(|| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?)))
    };
    paths.into_iter().filter_map(|path| resolve(path.as_ref())).collect()
}
