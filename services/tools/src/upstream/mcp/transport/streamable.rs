//! One request over Streamable HTTP, where all that concerns it comes in its own HTTP response.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method};

use super::http::{Http, Incoming};
use crate::upstream::{
    error::UpstreamError,
    mcp::message::{Event, Message, Response},
};

const SHORTEST_RETRY: Duration = Duration::from_millis(100);

pub struct StreamableRequest {
    id: u64,
    incoming: Incoming,
}

impl StreamableRequest {
    pub async fn send(
        http: &Http,
        id: u64,
        body: Vec<u8>,
        headers: HeaderMap,
    ) -> Result<Self, UpstreamError> {
        Ok(Self { id, incoming: http.open(Method::POST, Some(body), headers).await? })
    }

    pub async fn next(&mut self, http: &Http) -> Result<Event, UpstreamError> {
        loop {
            let is_stream = self.incoming.events.is_some();
            let bytes = match self.incoming.next().await? {
                Some(bytes) => bytes,
                None if is_stream => {
                    Box::pin(self.resume(http)).await.map_err(UpstreamError::after_sending)?;
                    continue;
                }
                None => Bytes::new(),
            };
            let message = Message::parse(&bytes);
            if message.method.is_some() {
                return Ok(Event::Message(bytes));
            }
            let outcome = message.outcome(&bytes);
            if outcome.is_some() || !is_stream || self.incoming.named_an_endpoint() {
                let has_request_id = message.own_id() == Some(self.id);
                let body = if is_stream { Bytes::new() } else { bytes };
                let response = Response { outcome, has_request_id, body, ..self.incoming.finish() };
                return Ok(Event::Response(response.into()));
            }
        }
    }

    /// 2025-11-25 lets a server close the stream, and go on when it is asked to.
    async fn resume(&mut self, http: &Http) -> Result<(), UpstreamError> {
        let ended = self.incoming.events.take().unwrap_or_default();
        let last_id = ended.last_id.clone().and_then(|id| HeaderValue::from_maybe_shared(id).ok());
        let header = (HeaderName::from_static("last-event-id"), last_id.ok_or(UpstreamError::Broken)?);
        tokio::time::sleep(ended.retry.unwrap_or_default().max(SHORTEST_RETRY)).await;
        let mut resumed = http.open(Method::GET, None, HeaderMap::from_iter([header])).await?;
        let events = resumed.events.as_mut().ok_or(UpstreamError::Broken)?;
        (events.last_id, events.retry) = (ended.last_id, ended.retry);
        self.incoming.continue_with(resumed);
        Ok(())
    }
}
