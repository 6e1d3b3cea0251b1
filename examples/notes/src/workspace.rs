//! The tree of documents and folders, and the rules for changing it.

use std::fmt;

use crate::error::Error;
use crate::path::Path;

/// Small enough that every lookup can be a scan.
pub const MAX_ENTRIES: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Document,
    Folder,
}

impl Kind {
    fn check_length(self, text: &str) -> Result<(), Error> {
        let (field, limit) = match self {
            Self::Document => ("content", 100_000),
            Self::Folder => ("description", 300),
        };
        if text.chars().count() > limit {
            return Err(Error::invalid(format!("A {self}'s {field} has at most {limit} characters.")));
        }
        Ok(())
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Document => "document",
            Self::Folder => "folder",
        })
    }
}

pub struct Entry {
    pub id: String,
    pub kind: Kind,
    pub path: Path,
    /// A document's content, or a folder's description.
    pub text: String,
    /// Counts changes to `text`.
    pub version: u64,
}

/// Starts with the root folder. Entries are kept in the order of their last change, newest last.
pub struct Workspace {
    entries: Vec<Entry>,
}

impl Workspace {
    pub fn new() -> Self {
        let mut workspace = Self { entries: Vec::new() };
        workspace.push(Kind::Folder, Path::root(), String::new());
        workspace
    }

    /// The most recently created or saved comes first.
    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &Entry> {
        self.entries.iter().rev().filter(move |entry| entry.kind == kind)
    }

    /// What lies directly inside `folder`, ordered by path.
    pub fn children(&self, folder: &Path) -> Vec<&Entry> {
        let mut children: Vec<_> =
            self.entries.iter().filter(|entry| entry.path.parent().as_ref() == Some(folder)).collect();
        children.sort_by_key(|entry| &entry.path);
        children
    }

    pub fn get(&self, kind: Kind, id: &str) -> Result<&Entry, Error> {
        Ok(&self.entries[self.position(kind, id)?])
    }

    pub fn create(&mut self, kind: Kind, path: Path, text: String) -> Result<&Entry, Error> {
        kind.check_length(&text)?;
        self.check_vacant(&path)?;
        if self.entries.len() >= MAX_ENTRIES {
            return Err(Error::Full);
        }
        Ok(self.push(kind, path, text))
    }

    /// Replaces the text with what `edit` makes of it, unless somebody has saved since `version` was read.
    pub fn save(
        &mut self,
        kind: Kind,
        id: &str,
        version: u64,
        edit: impl FnOnce(&str) -> Result<String, Error>,
    ) -> Result<&Entry, Error> {
        let position = self.position(kind, id)?;
        let current = &self.entries[position];
        if current.version != version {
            return Err(Error::Stale(current.version));
        }
        let text = edit(&current.text)?;
        kind.check_length(&text)?;
        let saved = Entry { text, version: version + 1, ..self.entries.remove(position) };
        Ok(self.entries.push_mut(saved))
    }

    /// Moves an entry with everything inside it, or moves nothing.
    pub fn relocate(&mut self, kind: Kind, id: &str, to: &Path) -> Result<&Entry, Error> {
        let position = self.position(kind, id)?;
        let from = &self.entries[position].path;
        if from == to {
            return Ok(&self.entries[position]);
        }
        if *from == Path::root() {
            return Err(Error::invalid("The root folder cannot be moved."));
        }
        if kind == Kind::Folder && to.below(from).is_some() {
            return Err(Error::invalid(format!("{from} cannot be moved into itself.")));
        }
        self.check_vacant(to)?;
        let paths = self.entries.iter().map(|entry| match entry.path.below(from) {
            Some(rest) => Path::parse(&format!("{to}{rest}")),
            None => Ok(entry.path.clone()),
        });
        let paths: Vec<_> = paths.collect::<Result<_, _>>()?;
        for (entry, path) in self.entries.iter_mut().zip(paths) {
            entry.path = path;
        }
        Ok(&self.entries[position])
    }

    fn position(&self, kind: Kind, id: &str) -> Result<usize, Error> {
        self.entries
            .iter()
            .position(|entry| entry.kind == kind && entry.id == id)
            .ok_or(Error::UnknownId(kind))
    }

    fn check_vacant(&self, path: &Path) -> Result<(), Error> {
        if let Some(occupant) = self.entries.iter().find(|entry| entry.path == *path) {
            return Err(Error::PathTaken { path: path.clone(), id: occupant.id.clone() });
        }
        match path.parent() {
            Some(parent) if !self.all(Kind::Folder).any(|folder| folder.path == parent) => {
                Err(Error::NoParent(parent))
            }
            _ => Ok(()),
        }
    }

    fn push(&mut self, kind: Kind, path: Path, text: String) -> &Entry {
        // Nothing is ever deleted, so a count makes a fresh id.
        let id = format!("{kind}_{}", self.all(kind).count() + 1);
        self.entries.push_mut(Entry { id, kind, path, text, version: 1 })
    }
}
