//! A small in-memory workspace of Markdown documents and folders: the API behind `doorward demo`.
//!
//! It is also a model of an API shaped for a context window: ids sit next to names, paths stand in for
//! parent ids, long text comes in pages, nothing is padded with nulls, and errors say what to do next.

mod access;
mod embeddings;
mod error;
mod identity;
mod path;
mod replies;
mod routes;
mod search;
mod seed;
mod semantic;
mod workspace;

pub use embeddings::Embeddings;
pub use identity::Verifier;
pub use routes::router;

/// The API's OpenAPI document, which [`router`] also serves at `/openapi.yaml`.
pub const OPENAPI: &str = include_str!("../openapi.yaml");

/// A `doorward.toml` that serves the API.
pub const CONFIG: &str = include_str!("../doorward.toml");
