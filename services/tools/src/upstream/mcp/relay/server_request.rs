//! A server's request to a client. Sealed, it is the id that the client answers.

use std::sync::Arc;

use doorward_proto::identity::v1::Caller;
use http::{HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{seal::TIME_TO_ANSWER, state::Relay};
use crate::upstream::mcp::{connection::McpConnection, transport::Http};

const PURPOSE: &str = "question";

#[derive(Deserialize, Serialize)]
pub struct ServerRequest {
    pub tool: String,
    /// As JSON.
    id: String,
    reply_route: ReplyRoute,
}

#[derive(Deserialize, Serialize)]
enum ReplyRoute {
    /// Any replica can post the response into the session that has these headers.
    Session(Vec<(String, String)>),
    /// Only the replica that has the call can use it, and waits under this key.
    Mailbox(String),
}

impl ServerRequest {
    /// `connection` is absent if the call itself wants the response, for its next round.
    pub fn new(tool: &str, id: &str, connection: Option<&McpConnection>) -> Self {
        let text = |(name, value): (HeaderName, HeaderValue)| {
            Some((name.to_string(), value.to_str().ok()?.to_owned()))
        };
        let reply_route = match connection {
            Some(McpConnection::Streamable(http)) => {
                ReplyRoute::Session(http.session_headers().filter_map(text).collect())
            }
            _ => ReplyRoute::Mailbox(uuid::Uuid::new_v4().to_string()),
        };
        Self { tool: tool.to_owned(), id: id.to_owned(), reply_route }
    }

    pub fn seal(&self, relay: &Relay, caller: &Caller) -> String {
        relay.sealer.seal(caller, PURPOSE, self)
    }

    /// The request that was sent to this caller's client under `id`.
    pub fn open(relay: &Relay, caller: &Caller, id: &str) -> Option<Self> {
        relay.sealer.open(caller, PURPOSE, id)
    }

    /// `response` has a `result` or an `error`.
    pub async fn answer(self, mut response: Map<String, Value>, mut http: Http, relay: &Relay) -> Option<()> {
        response.extend([
            ("jsonrpc".to_owned(), "2.0".into()),
            ("id".to_owned(), doorward_json::parse(self.id).ok()?),
        ]);
        let response = Value::from(response).to_string().into_bytes();
        match self.reply_route {
            ReplyRoute::Mailbox(key) => relay.mailbox.post(&key, response, TIME_TO_ANSWER).await,
            ReplyRoute::Session(headers) => {
                for (name, value) in headers {
                    http.headers.insert(HeaderName::try_from(name).ok()?, value.try_into().ok()?);
                }
                McpConnection::Streamable(http).notify(response).await.ok()?.then_some(())
            }
        }
    }

    /// The whole JSON-RPC response, once it has come. `None` at once if it goes straight to the server.
    pub async fn response(&self, relay: &Relay) -> Option<Vec<u8>> {
        let ReplyRoute::Mailbox(key) = &self.reply_route else { return None };
        Some(relay.mailbox.wait(key).await)
    }

    /// Hands the response to the server, where no other replica could.
    pub async fn forward(self, relay: Arc<Relay>, connection: Arc<McpConnection>) {
        if let Some(response) = self.response(&relay).await {
            _ = connection.notify(response).await;
        }
    }
}
