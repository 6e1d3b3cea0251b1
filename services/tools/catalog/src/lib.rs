//! Turns OpenAPI documents into MCP tools, and a tool call's arguments into an HTTP request.
//!
//! The crate does no I/O: the caller reads documents and sends requests. Data flows one way:
//! `document` (text to JSON) → `openapi` (JSON to operations) → `tool` (operations to tools), and on
//! each call `arguments` (check) → `request` (encode).

mod annotations;
mod arguments;
mod catalog;
mod config;
mod document;
mod error;
mod names;
mod openapi;
mod request;
mod schema;
mod text;
mod tool;

pub use annotations::Annotations;
pub use arguments::InvalidArguments;
pub use catalog::{Catalog, SourceInfo};
pub use config::{ParameterPlace, SourceSpec, ToolRules, Validation};
pub use document::{Location, MAX_DOCUMENT_BYTES, Read};
pub use error::{Error, Skipped};
pub use names::BUILT_IN_TOOLS;
pub use request::HttpRequest;
pub use schema::MAX_SCHEMA_BYTES;
pub use text::nearest;
pub use tool::Tool;
