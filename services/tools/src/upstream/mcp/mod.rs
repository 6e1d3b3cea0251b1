//! Doorward as the client of MCP servers.
//!
//! From the bottom up: a `transport` moves messages, a `connection` makes requests of them, a `session` is the
//! handshake of the 2025 revisions, and a `peer` is a server in whichever era. `discovery` asks a peer what it offers,
//! and `server` sends it a call, with `relay` between it and the client.

mod connection;
mod dialer;
mod discovery;
mod handshake;
mod message;
mod peer;
mod protocol;
mod relay;
mod server;
mod session;
mod session_loss;
mod sessions;
mod stdio;
mod transport;

pub use self::{
    discovery::Discovery,
    handshake::DiscoveryError,
    relay::{LinkedResource, Relay, ServerRequest},
    server::{Server, Shared},
    stdio::stop_processes,
    transport::EventParser,
};
