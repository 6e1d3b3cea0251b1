//! The MCP endpoint: Streamable HTTP, for both eras on one path.
//!
//! A request goes through `routes`, `exchange`, `dispatch` and `calls`. Its answer comes back through `answer`,
//! `results` and `framing`.

mod answer;
mod body;
mod calls;
mod changes;
mod context;
mod dispatch;
mod endpoint;
mod error;
mod events;
mod exchange;
mod framing;
mod headers;
mod json;
mod link;
mod message;
mod method;
mod metrics;
mod negotiation;
mod output;
mod overdraft;
mod params;
mod results;
mod routes;
mod spans;
mod tool_list;
mod updates;
mod versions;

pub use self::{endpoint::Endpoint, spans::remote_parent};
