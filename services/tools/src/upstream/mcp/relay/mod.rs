//! What passes between a client and an MCP source besides a call's arguments.

mod downstream;
mod exchange;
mod links;
mod mailbox;
mod pending;
mod questions;
mod redactor;
mod request_state;
mod response;
mod seal;
mod server_request;
mod state;
mod suspension;
mod updates;

pub use self::{
    downstream::Downstream,
    exchange::Outgoing,
    links::{LinkedResource, remember_links},
    pending::Route,
    response::redact,
    seal::TIME_TO_ANSWER,
    server_request::ServerRequest,
    state::Relay,
    suspension::{resume, suspended_call},
    updates::Updates,
};
