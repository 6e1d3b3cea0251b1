//! JSON-RPC over Streamable HTTP, as a client. Messages stay the bytes that they came as.

use std::{
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;
use doorward_support::outbound::{self, BodyError, Exchange};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};
use url::Url;

use super::events::Events;
use crate::{credential::Credential, relay::Peer, upstream::Failure};

pub const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
pub const VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
/// For what nobody waits for.
const ASIDE_TIMEOUT: Duration = Duration::from_secs(5);
const SHORTEST_RETRY: Duration = Duration::from_millis(100);

/// Starts anywhere, so that replicas use different ids, and within what JavaScript holds exactly.
static NEXT_ID: LazyLock<AtomicU64> =
    LazyLock::new(|| AtomicU64::new(uuid::Uuid::now_v7().as_u64_pair().1 & ((1 << 48) - 1)));

/// One caller's way to one server.
#[derive(Clone)]
pub struct Line {
    pub client: reqwest::Client,
    pub source: Arc<str>,
    pub url: Url,
    pub headers: HeaderMap,
    pub credential: Arc<Credential>,
    pub max_bytes: usize,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Message<'a> {
    pub id: Option<&'a RawValue>,
    pub method: Option<String>,
    pub params: Option<&'a RawValue>,
    pub result: Option<&'a RawValue>,
    pub error: Option<&'a RawValue>,
}

pub struct Answer {
    pub status: StatusCode,
    pub session_id: Option<HeaderValue>,
    /// The `result` of the response, or its `error`. `None` if the server answered with something else.
    pub outcome: Option<Result<Bytes, Bytes>>,
}

/// The messages of one HTTP response.
pub struct Incoming<'a> {
    line: &'a Line,
    pub status: StatusCode,
    response: Option<reqwest::Response>,
    events: Option<Events>,
    _exchange: Exchange,
}

/// Tells a session that a request is no longer wanted, if it is dropped. Without a session, hanging up does so.
struct Unanswered<'a>(Option<&'a Line>, u64);

impl Line {
    /// Sends a request and waits for its response. `peer` hears whatever comes before that.
    pub async fn ask(
        &self,
        method: &str,
        params: &(impl Serialize + Sync),
        peer: Option<&Peer<'_>>,
    ) -> Result<Answer, Failure> {
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let mut body = Vec::with_capacity(512);
        body.extend_from_slice(
            format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":"#).as_bytes(),
        );
        serde_json::to_writer(&mut body, params).map_err(|_| Failure::Unreachable)?;
        body.push(b'}');

        let mut unanswered = Unanswered(self.headers.contains_key(SESSION_ID).then_some(self), id);
        let mut incoming = self.open(Method::POST, Some(body), None).await?;
        let session_id = incoming.response.as_ref().and_then(|it| it.headers().get(SESSION_ID).cloned());
        let status = incoming.status;
        let outcome = loop {
            let Some(bytes) = incoming.next().await? else {
                let Some(events) = incoming.events.take() else { break None };
                // 2025-11-25 lets a server close the stream, and go on when it is asked to.
                let last_id = events
                    .last_id
                    .and_then(|id| HeaderValue::from_maybe_shared(id).ok())
                    .ok_or(Failure::Broken)?;
                tokio::time::sleep(events.retry.unwrap_or_default().max(SHORTEST_RETRY)).await;
                incoming = Box::pin(self.resume(last_id, events.retry)).await?;
                continue;
            };
            let message: Message<'_> = serde_json::from_slice(&bytes).unwrap_or_default();
            let share = |json: &RawValue| bytes.slice_ref(json.get().as_bytes());
            match message {
                Message { method: Some(_), .. } => Box::pin(self.hear(&message, peer)).await,
                Message { error: Some(error), .. } => break Some(Err(share(error))),
                Message { result: Some(result), .. } => break Some(Ok(share(result))),
                _ => {}
            }
        };
        unanswered.0 = None;
        if let Some(mut response) = incoming.response {
            // Read to its end, the connection can be used again.
            tokio::spawn(tokio::time::timeout(ASIDE_TIMEOUT, async move {
                while let Ok(Some(_)) = response.chunk().await {}
            }));
        }
        Ok(Answer { status, session_id, outcome })
    }

    async fn resume(&self, last_id: HeaderValue, retry: Option<Duration>) -> Result<Incoming<'_>, Failure> {
        let mut incoming = self.open(Method::GET, None, Some(last_id.clone())).await?;
        let events = incoming.events.as_mut().ok_or(Failure::Broken)?;
        (events.last_id, events.retry) = (Some(Bytes::copy_from_slice(last_id.as_bytes())), retry);
        Ok(incoming)
    }

    /// Passes on a notification or a request. The server is answered here if nobody else will.
    pub async fn hear(&self, message: &Message<'_>, peer: Option<&Peer<'_>>) {
        let is_taken = match peer {
            Some(peer) => peer.hear(message, self).await,
            None => false,
        };
        let Some(id) = message.id.filter(|_| !is_taken) else { return };
        let response = match message.method.as_deref() {
            Some("ping") => json!({ "jsonrpc": "2.0", "id": id, "result": {} }),
            _ => {
                json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32601, "message": "This client cannot be asked." } })
            }
        };
        _ = self.tell(&response).await;
    }

    /// Sends a notification or a response.
    pub async fn tell(&self, message: &Value) -> Result<StatusCode, Failure> {
        let told = self.open(Method::POST, Some(message.to_string().into_bytes()), None);
        Ok(tokio::time::timeout(ASIDE_TIMEOUT, told)
            .await
            .map_err(|_| Failure::TimedOut(ASIDE_TIMEOUT))??
            .status)
    }

    /// Sends something without waiting for it.
    pub fn aside(&self, method: Method, message: Option<Value>) {
        let (line, body) = (self.clone(), message.map(|message| message.to_string().into_bytes()));
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move {
                _ = tokio::time::timeout(ASIDE_TIMEOUT, line.open(method, body, None)).await
            });
        }
    }

    pub async fn open(
        &self,
        method: Method,
        body: Option<Vec<u8>>,
        last_id: Option<HeaderValue>,
    ) -> Result<Incoming<'_>, Failure> {
        let mut request = reqwest::Request::new(method, self.url.clone());
        let headers = request.headers_mut();
        headers.clone_from(&self.headers);
        headers.insert(
            header::ACCEPT,
            const { HeaderValue::from_static("application/json, text/event-stream") },
        );
        if body.is_some() {
            headers.insert(header::CONTENT_TYPE, const { HeaderValue::from_static("application/json") });
        }
        if let Some(id) = last_id {
            headers.insert("last-event-id", id);
        }
        *request.body_mut() = body.map(Into::into);
        self.credential.apply(&mut request);
        let mut exchange = Exchange::start(&self.source, &mut request);
        let response = self.client.execute(request).await.map_err(|error| self.failure(&error))?;
        let status = response.status();
        exchange.answered(status);
        let media_type = response.headers().get(header::CONTENT_TYPE).and_then(|it| it.as_bytes().get(..17));
        let events =
            media_type.is_some_and(|it| it.eq_ignore_ascii_case(b"text/event-stream")).then(Events::default);
        Ok(Incoming { line: self, status, response: Some(response), events, _exchange: exchange })
    }

    fn failure(&self, error: &reqwest::Error) -> Failure {
        tracing::warn!(
            source = &*self.source,
            cause = outbound::describe(error),
            "the request to an MCP server failed"
        );
        if error.is_connect() { Failure::Unreachable } else { Failure::Broken }
    }
}

impl Incoming<'_> {
    pub fn is_stream(&self) -> bool {
        self.events.is_some()
    }

    pub async fn next(&mut self) -> Result<Option<Bytes>, Failure> {
        let line = self.line;
        let Some(events) = &mut self.events else {
            let Some(response) = self.response.take() else { return Ok(None) };
            return outbound::read_body(response, line.max_bytes).await.map(Some).map_err(
                |error| match error {
                    BodyError::TooLarge(limit) => Failure::TooLarge(limit),
                    BodyError::Broken(error) => line.failure(&error),
                },
            );
        };
        loop {
            let data = events.pop();
            if data.as_ref().map_or(events.pending(), Bytes::len) > line.max_bytes {
                return Err(Failure::TooLarge(line.max_bytes));
            }
            let (None, Some(response)) = (&data, &mut self.response) else { return Ok(data) };
            match response.chunk().await.map_err(|error| line.failure(&error))? {
                Some(chunk) => events.push(&chunk),
                None => self.response = None,
            }
        }
    }
}

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        if let Self(Some(line), id) = self {
            let cancelled = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } });
            line.aside(Method::POST, Some(cancelled));
        }
    }
}
