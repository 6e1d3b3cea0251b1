//! Semantic search: vectors from a provider, for each tool once and for each query.

mod index;
mod provider;
mod store;

pub use self::{index::SemanticIndex, store::Store};
