//! The catalogue through its public interface: documents in, definitions and requests out.

#![allow(clippy::unwrap_used)]

mod arguments;
mod binding;
mod bodies;
mod compaction;
mod describe;
mod documents;
mod examples;
mod fields;
mod fuzz;
mod generators;
mod grpc;
mod mcp;
mod names;
mod needs;
mod overlays;
mod overrides;
mod pages;
mod parameters;
mod paths;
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
