//! Why a catalogue could not be built, and why an operation was left out of one.

use crate::{Location, OperationKind, SourceSpec};

/// An error that stops the whole catalogue from being built.
#[derive(Debug, Clone, thiserror::Error)]
pub enum CatalogError {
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

impl CatalogError {
    pub(crate) fn document(place: impl ToString, cause: impl ToString) -> Self {
        Self::Document { place: place.to_string(), cause: cause.to_string() }
    }

    /// Whether the error lies with the server that a source's document comes from, and not with the operator.
    pub(crate) fn is_in_remote_document(&self, spec: &SourceSpec) -> bool {
        let (Self::Document { place, .. }, Location::Url(_)) = (self, &spec.document) else { return false };
        place.starts_with(&spec.document.to_string())
    }

    pub fn config(key: String, cause: impl ToString) -> Self {
        Self::Config { key, cause: cause.to_string() }
    }
}

/// An operation that did not become a tool.
#[derive(Debug, Clone, thiserror::Error)]
#[error("source `{source_name}`: skipped `{name}` ({kind} {path}): {reason}")]
pub struct Skipped {
    pub source_name: String,
    /// The name that the tool would have had.
    pub name: String,
    pub kind: OperationKind,
    pub path: String,
    pub reason: String,
}
