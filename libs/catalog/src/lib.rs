//! Turns the definitions of OpenAPI, gRPC and MCP sources into tools, and a call's arguments into a request.
//!
//! The crate does no I/O: the caller reads documents and sends requests. Data flows one way:
//! `document` (text to JSON) → `openapi`, `grpc` or `mcp` (to an `offer` of operations) → `policy` and `tool`
//! (offers to tools), and on each call `policy` (bind, rules) → `arguments` (check) → `request` (encode) →
//! `redaction`.

mod annotations;
mod arguments;
mod catalog;
mod config;
pub mod digest;
mod document;
mod error;
mod features;
mod grpc;
mod mcp;
mod names;
mod offer;
mod openapi;
mod output;
mod pages;
mod policy;
mod provenance;
mod redaction;
mod request;
mod schema;
mod search;
pub mod text;
mod tool;

pub use annotations::Annotations;
pub use arguments::InvalidArguments;
pub use catalog::{Catalog, Document, ReadFor, SourceInfo, WhenDown};
pub use config::{Descriptors, ParameterPlace, SourceKind, SourceSpec, ToolRules, Validation};
pub use document::{Location, MAX_DOCUMENT_BYTES, Read, Snapshots, text as decode_text};
pub use error::{Error, Skipped};
pub use features::{Backing, Feature, Features, PromptArgument, PromptSpec, ResourceSpec};
pub use grpc::{GrpcRequest, Reflected};
pub use mcp::{McpDescription, McpKind, McpOperation, McpRequest, Speaks};
pub use names::BUILT_IN_TOOLS;
pub use offer::Request;
pub use output::OutputSchema;
pub use pages::{Page, Selection, SelectionError};
pub use policy::{
    Access, Bound, Caller, EndpointSpec, Excluded, Exposure, Fact, Policy, Refusal, Role, Rule, Selector,
    SourcePolicy, glob,
};
pub use provenance::Provenance;
pub use redaction::{Paths, WRAPPER};
pub use request::HttpRequest;
pub use schema::MAX_SCHEMA_BYTES;
pub use search::SearchIndex;
pub use tool::{Arguments, Tool};
