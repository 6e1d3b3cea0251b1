//! The formats of the outside world that more than one role speaks: MCP, OAuth, public URLs and audit rows.

pub mod actor;
pub mod call_detail;
pub mod export;
pub mod mcp;
pub mod oauth;
pub mod oauth_client;
mod site;

pub use site::{Base, FILES_PATH, Site};
