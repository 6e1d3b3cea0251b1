//! Turns the definitions of OpenAPI, gRPC and MCP sources into tools, and a call's arguments into a request.
//!
//! The crate does no I/O: the caller reads documents and sends requests. Data flows one way:
//! `document` (text to JSON) → `openapi`, `grpc` or `mcp` (to `operation`s) → `policy` and `tool`
//! (operations to tools), and on each call `policy` (overrides, bind, rules) → `arguments` (check) → `request` (encode) →
//! `redaction` and `reply`.

mod annotations;
mod arguments;
mod catalog;
mod config;
mod describe;
pub mod digest;
mod document;
mod error;
mod features;
mod grpc;
mod kind;
mod mcp;
mod names;
mod openapi;
mod operation;
mod pages;
mod policy;
mod provenance;
mod redaction;
mod reply;
mod request;
mod schema;
mod script;
mod search;
pub mod text;
mod tool;
mod typescript;

pub use annotations::Annotations;
pub use arguments::ArgumentsError;
pub use catalog::{Catalog, Document, OnSourceDown, ReadFor, SourceInfo, Verdict};
pub use config::{
    Descriptors, OpenApiOptions, ParameterPlace, SourceKind, SourceSpec, ToolRules, Validation,
};
pub use document::{Location, MAX_DOCUMENT_BYTES, Read, Snapshots, text as decode_text};
pub use error::{CatalogError, Skipped};
pub use features::{Backing, Feature, Features, PromptArgument, PromptSpec, ResourceSpec};
pub use grpc::{GrpcRequest, ReflectionDocument};
pub use kind::OperationKind;
pub use mcp::{
    AppRole, McpDescription, McpKind, McpOperation, McpRequest, ServerCapabilities, VIEW_MEDIA_TYPE,
};
pub use names::BUILT_IN_TOOLS;
pub use operation::Request;
pub use pages::{Excerpt, Page, Selection, SelectionError};
pub use policy::{
    Access, ArgumentOverride, Audience, BoundValue, Caller, CallerAttribute, EndpointSpec, Excluded,
    Exposure, Mode, Policy, PolicyError, Role, Rule, Selector, SourcePolicy, glob,
};
pub use provenance::Provenance;
pub use redaction::{Paths, WRAPPER};
pub use reply::{
    Exchange, FIELDS_ARGUMENT, FieldTree, Fields, OutputSchema, Projection, ReplyMetadata, ReplyPolicy,
    UnmatchedPath, names_cursor,
};
pub use request::{HttpRequest, plain_path};
pub use schema::{MAX_SCHEMA_BYTES, ReplyShapes, Shape};
pub use script::{MAX_SCRIPT_BYTES, Script, ScriptSpec};
pub use search::{SearchIndex, embedding_text};
pub use tool::{Arguments, Reviewed, ReviewedReplies, Tool};
pub use typescript::TypeScript;
