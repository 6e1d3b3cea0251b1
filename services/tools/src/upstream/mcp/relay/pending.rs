//! A call that has been sent, and has had no response yet.

use futures_util::{StreamExt as _, future::OptionFuture};

use crate::upstream::{
    error::UpstreamError,
    mcp::{
        message::{Event, Events},
        peer::Peer,
        stdio::Lease,
    },
};

#[derive(Clone)]
pub struct Route {
    pub peer: Peer,
    /// Held so that it goes on running.
    pub _process: Option<Lease>,
}

pub struct PendingCall {
    pub route: Route,
    pub events: Events,
    /// Whether it also reads its session's own stream.
    pub takes_unattributed: bool,
}

impl PendingCall {
    pub async fn next(&mut self) -> Result<Event, UpstreamError> {
        let session = self.route.peer.session.as_ref().filter(|_| self.takes_unattributed);
        tokio::select! {
            biased;
            Some(Some(bytes)) = OptionFuture::from(session.map(|it| it.next_message())) => Ok(Event::Message(bytes)),
            event = self.events.next() => event.unwrap_or(Err(UpstreamError::Broken)),
        }
    }
}
