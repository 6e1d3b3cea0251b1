//! The catalogue through its public interface: documents in, definitions and requests out.

#![allow(clippy::unwrap_used)]

mod arguments;
mod bodies;
mod documents;
mod names;
mod overlays;
mod parameters;
mod properties;
mod real_documents;
mod rules;
mod schemas;
mod servers;
mod strict;
mod support;
