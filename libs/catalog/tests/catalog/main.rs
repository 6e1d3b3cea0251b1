//! The catalogue through its public interface: documents in, definitions and requests out.

#![allow(clippy::unwrap_used)]

mod arguments;
mod binding;
mod bodies;
mod compaction;
mod describe;
mod documents;
mod fields;
mod fuzz;
mod grpc;
mod mcp;
mod names;
mod overlays;
mod pages;
mod parameters;
mod policy;
mod properties;
mod real_documents;
mod redaction;
mod reply_headers;
mod rules;
mod schemas;
mod search;
mod servers;
mod strict;
mod support;
