//! Why a catalogue could not be built, and why an operation was left out of one.

/// A fault that stops the whole catalogue from being built.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// A document or overlay is unreadable or wrong.
    #[error("{place}: {cause}")]
    Document {
        /// `file`, `file:line:column` or `file#/json/pointer`.
        place: String,
        cause: String,
    },
    /// The configuration does not fit the documents.
    #[error("{key}: {cause}")]
    Config { key: String, cause: String },
}

impl Error {
    pub(crate) fn document(place: impl ToString, cause: impl ToString) -> Self {
        Self::Document { place: place.to_string(), cause: cause.to_string() }
    }

    pub(crate) fn config(key: String, cause: impl ToString) -> Self {
        Self::Config { key, cause: cause.to_string() }
    }
}

/// An operation that did not become a tool.
#[derive(Debug, Clone, thiserror::Error)]
#[error("source `{source_name}`: skipped `{name}` ({method} {path}): {reason}")]
pub struct Skipped {
    pub source_name: String,
    /// The name that the tool would have had.
    pub name: String,
    pub method: String,
    pub path: String,
    pub reason: String,
}
