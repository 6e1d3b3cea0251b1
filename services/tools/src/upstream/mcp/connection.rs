//! JSON-RPC over Streamable HTTP, as a client. Messages stay the bytes that they came as.

use std::{
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;
use doorward_json::RawJson;
use doorward_support::outbound::{BodyError, Exchange};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::events::Events;
use crate::{credential::Credential, upstream::error::UpstreamError};

pub const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
pub const VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
/// For what nobody waits for.
const BACKGROUND_TIMEOUT: Duration = Duration::from_secs(5);
const SHORTEST_RETRY: Duration = Duration::from_millis(100);

/// Starts anywhere, so that replicas use different ids, and within what JavaScript holds exactly.
static NEXT_ID: LazyLock<AtomicU64> =
    LazyLock::new(|| AtomicU64::new(uuid::Uuid::now_v7().as_u64_pair().1 & ((1 << 48) - 1)));

/// One caller's way to one server.
#[derive(Clone)]
pub struct McpConnection {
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
    pub id: Option<RawJson<'a>>,
    pub method: Option<String>,
    pub params: Option<RawJson<'a>>,
    pub result: Option<RawJson<'a>>,
    pub error: Option<RawJson<'a>>,
}

pub struct Response {
    pub status: StatusCode,
    pub session_id: Option<HeaderValue>,
    /// The `result` of the response, or its `error`. `None` if the server answered with something else.
    pub outcome: Option<Result<Bytes, Bytes>>,
    /// Whether it has the request's id. A transport that turns a request away has not read that.
    pub has_request_id: bool,
    /// The whole of a body that is not a stream.
    pub body: Bytes,
}

impl Response {
    pub fn result(&self) -> Option<Value> {
        doorward_json::parse(self.outcome.as_ref()?.as_ref().ok()?).ok()
    }

    pub fn error(&self) -> Value {
        let error = self.outcome.as_ref().and_then(|outcome| outcome.as_ref().err());
        error.and_then(|json| doorward_json::parse(json).ok()).unwrap_or_default()
    }
}

/// Takes the notifications and requests that a server sends.
pub trait MessageHandler: Sync {
    /// Whether somebody was given the message, and so will answer it if it is a request.
    fn handle(&self, message: &Message<'_>, connection: &McpConnection) -> impl Future<Output = bool> + Send;
}

/// Takes none.
impl MessageHandler for () {
    async fn handle(&self, _: &Message<'_>, _: &McpConnection) -> bool {
        false
    }
}

/// The messages of one HTTP response.
pub struct Incoming<'a> {
    connection: &'a McpConnection,
    pub status: StatusCode,
    response: Option<reqwest::Response>,
    events: Option<Events>,
    _exchange: Exchange,
}

/// Tells a session that a request is no longer wanted, if it is dropped. Without a session, hanging up does so.
struct CancelOnDrop<'a>(Option<&'a McpConnection>, u64);

impl McpConnection {
    /// Sends a request and waits for its response. `handler` gets whatever comes before that.
    pub async fn request(
        &self,
        method: &str,
        params: &(impl Serialize + Sync),
        handler: &impl MessageHandler,
    ) -> Result<Response, UpstreamError> {
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let mut body = Vec::with_capacity(512);
        body.extend_from_slice(
            format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":"#).as_bytes(),
        );
        serde_json::to_writer(&mut body, params).map_err(|_| UpstreamError::Broken.before_sending())?;
        body.push(b'}');

        let mut cancellation = CancelOnDrop(self.headers.contains_key(SESSION_ID).then_some(self), id);
        let mut incoming = self.open(Method::POST, Some(body), None).await?;
        let session_id = incoming.response.as_ref().and_then(|it| it.headers().get(SESSION_ID).cloned());
        let (status, mut has_request_id, mut body) = (incoming.status, false, Bytes::new());
        let outcome = loop {
            let Some(bytes) = incoming.next().await? else {
                let Some(events) = incoming.events.take() else { break None };
                // 2025-11-25 lets a server close the stream, and go on when it is asked to.
                let last_id = events
                    .last_id
                    .and_then(|id| HeaderValue::from_maybe_shared(id).ok())
                    .ok_or(UpstreamError::Broken)?;
                tokio::time::sleep(events.retry.unwrap_or_default().max(SHORTEST_RETRY)).await;
                incoming = Box::pin(self.resume(last_id, events.retry))
                    .await
                    .map_err(UpstreamError::after_sending)?;
                continue;
            };
            let message: Message<'_> = serde_json::from_slice(&bytes).unwrap_or_default();
            let share = |json: RawJson<'_>| bytes.slice_ref(json.get().as_bytes());
            has_request_id = message.id.is_some_and(|its| its.get().trim_matches('"').parse() == Ok(id));
            if !incoming.is_stream() {
                body = bytes.clone();
            }
            match message {
                Message { method: Some(_), .. } => Box::pin(self.handle(&message, handler)).await,
                Message { error: Some(error), .. } => break Some(Err(share(error))),
                Message { result: Some(result), .. } => break Some(Ok(share(result))),
                _ => {}
            }
        };
        cancellation.0 = None;
        if let Some(mut response) = incoming.response {
            // Read to its end, the connection can be used again.
            tokio::spawn(tokio::time::timeout(BACKGROUND_TIMEOUT, async move {
                while let Ok(Some(_)) = response.chunk().await {}
            }));
        }
        Ok(Response { status, session_id, outcome, has_request_id, body })
    }

    async fn resume(
        &self,
        last_id: HeaderValue,
        retry: Option<Duration>,
    ) -> Result<Incoming<'_>, UpstreamError> {
        let mut incoming = self.open(Method::GET, None, Some(last_id.clone())).await?;
        let events = incoming.events.as_mut().ok_or(UpstreamError::Broken)?;
        (events.last_id, events.retry) = (Some(Bytes::copy_from_slice(last_id.as_bytes())), retry);
        Ok(incoming)
    }

    /// Passes on a notification or a request. The server is answered here if nobody else will.
    pub async fn handle(&self, message: &Message<'_>, handler: &impl MessageHandler) {
        let is_taken = handler.handle(message, self).await;
        let Some(id) = message.id.filter(|_| !is_taken) else { return };
        let response = match message.method.as_deref() {
            Some("ping") => json!({ "jsonrpc": "2.0", "id": id, "result": {} }),
            _ => {
                json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32601, "message": "This client cannot be asked." } })
            }
        };
        _ = self.notify(&response).await;
    }

    /// Sends a notification or a response.
    pub async fn notify(&self, message: &Value) -> Result<StatusCode, UpstreamError> {
        let posted = self.open(Method::POST, Some(message.to_string().into_bytes()), None);
        Ok(tokio::time::timeout(BACKGROUND_TIMEOUT, posted)
            .await
            .map_err(|_| UpstreamError::TimedOut(BACKGROUND_TIMEOUT))??
            .status)
    }

    /// Sends something without waiting for it.
    pub fn send_in_background(&self, method: Method, message: Option<Value>) {
        let (connection, body) = (self.clone(), message.map(|message| message.to_string().into_bytes()));
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move {
                _ = tokio::time::timeout(BACKGROUND_TIMEOUT, connection.open(method, body, None)).await
            });
        }
    }

    pub async fn open(
        &self,
        method: Method,
        body: Option<Vec<u8>>,
        last_id: Option<HeaderValue>,
    ) -> Result<Incoming<'_>, UpstreamError> {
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
        let response = self.client.execute(request).await.map_err(|error| self.error(&error))?;
        let status = response.status();
        exchange.answered(status);
        let media_type = response.headers().get(header::CONTENT_TYPE).and_then(|it| it.as_bytes().get(..17));
        let events =
            media_type.is_some_and(|it| it.eq_ignore_ascii_case(b"text/event-stream")).then(Events::default);
        Ok(Incoming { connection: self, status, response: Some(response), events, _exchange: exchange })
    }

    fn error(&self, error: &reqwest::Error) -> UpstreamError {
        UpstreamError::from_transport(error, &self.source, Duration::ZERO)
    }
}

impl Incoming<'_> {
    pub fn is_stream(&self) -> bool {
        self.events.is_some()
    }

    pub async fn next(&mut self) -> Result<Option<Bytes>, UpstreamError> {
        let connection = self.connection;
        let Some(events) = &mut self.events else {
            let Some(response) = self.response.take() else { return Ok(None) };
            return crate::memory::read_body(response, connection.max_bytes).await.map(Some).map_err(
                |error| match error {
                    BodyError::TooLarge(limit) => UpstreamError::TooLarge(limit),
                    BodyError::NoMemory => UpstreamError::NoMemory,
                    BodyError::Broken(error) => connection.error(&error),
                },
            );
        };
        loop {
            let data = events.pop();
            if data.as_ref().map_or(events.pending(), Bytes::len) > connection.max_bytes {
                return Err(UpstreamError::TooLarge(connection.max_bytes));
            }
            let (None, Some(response)) = (&data, &mut self.response) else { return Ok(data) };
            crate::memory::reserve_for_reply(events.pending()).await.map_err(|_| UpstreamError::NoMemory)?;
            match response.chunk().await.map_err(|error| connection.error(&error))? {
                Some(chunk) => events.push(&chunk),
                None => self.response = None,
            }
        }
    }
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        if let Self(Some(connection), id) = self {
            let cancelled = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } });
            connection.send_in_background(Method::POST, Some(cancelled));
        }
    }
}
