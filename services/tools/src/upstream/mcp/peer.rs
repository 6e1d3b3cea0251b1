//! A server that is ready for requests, in whichever era.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::{
    StreamExt as _,
    future::ready,
    stream::{self, BoxStream},
};
use http::HeaderMap;
use serde_json::{Map, Value, json};
use tokio::sync::broadcast::error::RecvError;

use super::{
    connection::McpConnection,
    message::{Event, Message, Requester, Response},
    protocol::{modern_headers, modern_meta, params},
    session::Session,
};
use crate::upstream::error::UpstreamError;

#[derive(Clone)]
pub struct Peer {
    pub connection: Arc<McpConnection>,
    /// `None` in the modern era.
    pub session: Option<Arc<Session>>,
}

impl Peer {
    /// Makes a request for which no client listens.
    pub async fn request(
        &self,
        method: &'static str,
        mut params: Map<String, Value>,
    ) -> Result<Response, UpstreamError> {
        let headers = self.introduce(method, &mut params);
        self.connection.request(method, &params, headers).await
    }

    /// The server's notices of changes, until it stops giving them. `None` if it gives none. A legacy server has no
    /// use for `filter`, which is that of `subscriptions/listen`.
    pub async fn announcements(&self, filter: Value) -> Option<BoxStream<'static, Bytes>> {
        if let Some(session) = &self.session {
            let all = stream::unfold(session.listen(&self.connection).await?, |mut receiver| async move {
                loop {
                    match receiver.recv().await {
                        Ok(bytes) => return Some((bytes, receiver)),
                        Err(RecvError::Lagged(_)) => {}
                        Err(RecvError::Closed) => return None,
                    }
                }
            });
            return Some(all.boxed());
        }
        let (method, mut params) = ("subscriptions/listen", params("notifications", filter));
        let headers = self.introduce(method, &mut params);
        let mut events = self.connection.start(method, &params, headers, Requester::default()).ok()?;
        let Event::Message(acknowledgement) = events.next().await?.ok()? else { return None };
        let granted = Message::parse(&acknowledgement).params();
        granted["notifications"].as_object()?.values().find(|it| **it != false && **it != json!([]))?;
        let messages = events.filter_map(|event| match event {
            Ok(Event::Message(bytes)) => ready(Some(bytes)),
            _ => ready(None),
        });
        Some(messages.boxed())
    }

    /// Adds what the modern era wants in every request, and gives its headers.
    fn introduce(&self, method: &'static str, params: &mut Map<String, Value>) -> HeaderMap {
        if self.session.is_some() {
            return HeaderMap::new();
        }
        params.insert("_meta".to_owned(), modern_meta(json!({})).into());
        modern_headers(method, params)
    }
}
