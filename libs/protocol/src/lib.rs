//! The formats of the outside world that more than one role speaks: MCP, OAuth, public URLs and audit exports.

pub mod export;
pub mod mcp;
pub mod oauth;
mod site;

pub use site::{Base, Site};
