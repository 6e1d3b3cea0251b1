//! Where a document or folder lives.

use std::fmt;

use serde::Serialize;

use crate::error::Error;

const MAX_CHARS: usize = 200;

/// A normalised absolute path: `/` alone, or `/Name` repeated.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Path(String);

impl Path {
    pub fn root() -> Self {
        Self("/".to_owned())
    }

    /// Forgives missing or spare slashes, and spaces around a name.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let names: Vec<_> = text.split('/').map(str::trim).filter(|name| !name.is_empty()).collect();
        if names.iter().any(|name| matches!(*name, "." | "..") || name.contains(char::is_control)) {
            return Err(Error::invalid("A name cannot be `.` or `..`, or hold control characters."));
        }
        let path = format!("/{}", names.join("/"));
        if path.chars().count() > MAX_CHARS {
            return Err(Error::invalid(format!(
                "A path has at most {MAX_CHARS} characters. Use shorter names."
            )));
        }
        Ok(Self(path))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The folder that holds this path; the root has none.
    pub fn parent(&self) -> Option<Self> {
        match self.0.rsplit_once('/')? {
            (_, "") => None,
            ("", _) => Some(Self::root()),
            (parent, _) => Some(Self(parent.to_owned())),
        }
    }

    /// What is left of this path after `folder`, if it is that folder or lies inside it.
    pub fn below(&self, folder: &Self) -> Option<&str> {
        let rest = self.0.strip_prefix(folder.0.trim_end_matches('/'))?;
        (rest.is_empty() || rest.starts_with('/')).then_some(rest)
    }
}

impl fmt::Display for Path {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
