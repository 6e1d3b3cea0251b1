//! Where a document lives.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use percent_encoding::percent_decode_str;
use url::Url;

/// A local file or an HTTP(S) URL. It never prints a URL's user, password or query, which may be secret.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Location {
    File(PathBuf),
    Url(Url),
}

impl Location {
    /// A URL if `text` is an `http` or `https` one, else a path from the directory `relative_to`.
    pub fn new(text: &str, relative_to: &Path) -> Self {
        match Url::parse(text) {
            Ok(url) if is_http(&url) => Self::Url(url),
            _ => Self::File(relative_to.join(text)),
        }
    }

    /// Resolves the part of a `$ref` before `#`. What came from a URL can only lead to a URL.
    pub(super) fn join(&self, reference: &str) -> Result<Self, &'static str> {
        let url = match (self, Url::parse(reference)) {
            (Self::File(path), Err(_)) => {
                let relative = percent_decode_str(reference).decode_utf8_lossy();
                return Ok(Self::File(path.with_file_name(&*relative)).normalised());
            }
            (Self::Url(base), Err(_)) => base.join(reference),
            (_, absolute) => absolute,
        };
        url.ok().filter(is_http).map(Self::Url).ok_or("only relative paths and HTTP(S) URLs can be followed")
    }

    /// Without `.` and `..`, so that files which refer to each other are each read once.
    pub(super) fn normalised(&self) -> Self {
        let Self::File(path) = self else { return self.clone() };
        let mut normal = PathBuf::new();
        for component in path.components().filter(|component| *component != Component::CurDir) {
            if component == Component::ParentDir && normal.file_name().is_some() {
                normal.pop();
            } else {
                normal.push(component);
            }
        }
        Self::File(normal)
    }

    pub(super) fn is_remote_from(&self, root: &Self) -> bool {
        match (self, root) {
            (Self::File(_), _) => false,
            (Self::Url(_), Self::File(_)) => true,
            (Self::Url(url), Self::Url(root)) => url.origin() != root.origin(),
        }
    }
}

fn is_http(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            // The address of a program.
            Self::Url(url) if !is_http(url) => write!(f, "{}:{}", url.scheme(), url.path()),
            Self::Url(url) => write!(f, "{}{}", url.origin().ascii_serialization(), url.path()),
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
