//! The three ways in which messages travel: Streamable HTTP, the HTTP+SSE that came before it, and stdio.

mod cookies;
mod event_parser;
mod http;
mod lines;
mod pipe;
mod router;
mod sse;
mod streamable;

pub use self::{
    event_parser::EventParser,
    http::Http,
    lines::{Line, Lines},
    pipe::Pipe,
    router::{Registration, Router},
    sse::SseStream,
    streamable::StreamableRequest,
};
