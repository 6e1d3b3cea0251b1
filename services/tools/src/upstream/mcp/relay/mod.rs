//! What passes between a client and an MCP source besides a call's arguments.

mod downstream;
mod redactor;
mod request_state;
mod response;
mod seal;
mod server_request;

pub use self::{
    downstream::Downstream,
    response::redact,
    seal::{Sealer, TIME_TO_ANSWER},
    server_request::ServerRequest,
};
