//! JSON-RPC as a client, over any transport.

use std::{
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use futures_util::{StreamExt as _, stream};
use http::{HeaderMap, Method};
use serde_json::{Map, Value, json};

use super::{
    message::{Event, Events, Message, Requester, Response, SESSION_ID},
    transport::{Http, Pipe, Registration, Router, SseStream, StreamableRequest},
};
use crate::{credential::Credential, memory, upstream::error::UpstreamError};

/// For what needs no more than an acknowledgement.
pub const NOTIFY_TIMEOUT: Duration = Duration::from_secs(5);

/// Starts anywhere, so that replicas use different ids. They are long, but within what JavaScript holds exactly.
static NEXT_ID: LazyLock<AtomicU64> =
    LazyLock::new(|| AtomicU64::new((1 << 48) | (uuid::Uuid::now_v7().as_u64_pair().1 & ((1 << 48) - 1))));

pub enum McpConnection {
    Streamable(Http),
    Sse(Http, Arc<SseStream>),
    Stdio { pipe: Arc<Pipe>, max_bytes: usize },
}

/// A request that has had no response yet.
struct Request {
    connection: Arc<McpConnection>,
    id: u64,
    /// Until it is sent.
    unsent: Option<(Vec<u8>, HeaderMap)>,
    /// One of these is where its events come from.
    routed: Option<Registration>,
    streamable: Option<StreamableRequest>,
    /// Whether the server must be told if it is dropped. Over HTTP with no session, hanging up tells it.
    needs_cancelling: bool,
}

impl McpConnection {
    pub fn credential(&self) -> &Arc<Credential> {
        match self {
            Self::Streamable(http) | Self::Sse(http, _) => &http.credential,
            Self::Stdio { pipe, .. } => &pipe.credential,
        }
    }

    /// Present if all messages come on one stream, which only this replica can read.
    pub fn router(&self) -> Option<&Arc<Router>> {
        match self {
            Self::Streamable(_) => None,
            Self::Sse(_, stream) => Some(&stream.router),
            Self::Stdio { pipe, .. } => Some(&pipe.router),
        }
    }

    pub fn has_session_id(&self) -> bool {
        matches!(self, Self::Streamable(http) if http.headers.contains_key(SESSION_ID))
    }

    /// The request is sent when its events are first polled. Only HTTP has a use for `headers`.
    pub fn start(
        self: &Arc<Self>,
        method: &str,
        params: &Map<String, Value>,
        headers: HeaderMap,
        requester: Requester<'_>,
    ) -> Result<Events, UpstreamError> {
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let mut body = Vec::with_capacity(512);
        body.extend_from_slice(
            format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":"#).as_bytes(),
        );
        serde_json::to_writer(&mut body, params).map_err(|_| UpstreamError::Broken.before_sending())?;
        body.push(b'}');

        let register = |router: &Arc<Router>| {
            let (Self::Streamable(Http { max_bytes, .. })
            | Self::Sse(Http { max_bytes, .. }, _)
            | Self::Stdio { max_bytes, .. }) = **self;
            let progress_token = params.get("_meta").and_then(|meta| meta.get("progressToken")).cloned();
            router.register(id, progress_token, requester, max_bytes)
        };
        let routed = self.router().map(register).transpose()?;
        // A handshake is never cancelled.
        let needs_cancelling = (routed.is_some() || self.has_session_id())
            && !matches!(method, "initialize" | "server/discover");
        let (connection, unsent) = (Arc::clone(self), Some((body, headers)));
        let request = Request { connection, id, unsent, routed, streamable: None, needs_cancelling };
        let events = stream::unfold(Some(Box::new(request)), |request| async move {
            let mut request = request?;
            let event = request.next().await;
            let goes_on = matches!(event, Ok(Event::Message(_)));
            request.needs_cancelling &= !matches!(event, Ok(Event::Response(_)));
            Some((event, goes_on.then_some(request)))
        });
        Ok(events.boxed())
    }

    /// Makes a request for which no client listens, and waits for its response.
    pub async fn request(
        self: &Arc<Self>,
        method: &str,
        params: &Map<String, Value>,
        headers: HeaderMap,
    ) -> Result<Response, UpstreamError> {
        let mut events = self.start(method, params, headers, Requester::default())?;
        loop {
            match events.next().await.ok_or(UpstreamError::Broken)?? {
                Event::Message(bytes) => self.decline(&Message::parse(&bytes)).await,
                Event::Response(response) => return Ok(*response),
            }
        }
    }

    /// Answers a server's request that no client is given.
    pub async fn decline(&self, message: &Message<'_>) {
        if let Some(response) = message.default_response("This client cannot be asked.") {
            _ = self.notify(response.to_string().into()).await;
        }
    }

    /// Sends a notification or a response, and says whether the server took it.
    pub async fn notify(&self, message: Vec<u8>) -> Result<bool, UpstreamError> {
        let posted = tokio::time::timeout(NOTIFY_TIMEOUT, self.post(message)).await;
        Ok(posted.map_err(|_| UpstreamError::TimedOut(NOTIFY_TIMEOUT))??.is_none())
    }

    /// Gives the server's answer only if it turned the message away.
    async fn post(&self, message: Vec<u8>) -> Result<Option<Response>, UpstreamError> {
        match self {
            Self::Streamable(http) | Self::Sse(http, _) => {
                let response = http.open(Method::POST, Some(message), HeaderMap::new()).await?.finish();
                Ok(Some(response).filter(|response| !response.status.is_success()))
            }
            Self::Stdio { pipe, .. } => pipe.send(message).await.map(|()| None),
        }
    }
}

impl Request {
    async fn next(&mut self) -> Result<Event, UpstreamError> {
        match (self.unsent.take(), &*self.connection) {
            (Some((body, headers)), McpConnection::Streamable(http)) => {
                self.streamable = Some(StreamableRequest::send(http, self.id, body, headers).await?);
            }
            (Some((body, _)), routed) => {
                if let Some(refusal) = routed.post(body).await? {
                    return Ok(Event::Response(refusal.into()));
                }
            }
            (None, _) => {}
        }
        match (&mut self.routed, &mut self.streamable, &*self.connection) {
            (Some(routed), ..) => {
                let event = routed.next().await?;
                if let Event::Response(response) = &event {
                    let bytes = response.outcome.as_ref().map_or(0, |(Ok(json) | Err(json))| json.len());
                    memory::reserve_for_reply(bytes).await.map_err(|_| UpstreamError::NoMemory)?;
                }
                Ok(event)
            }
            (_, Some(request), McpConnection::Streamable(http)) => request.next(http).await,
            _ => Err(UpstreamError::Broken),
        }
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        if self.needs_cancelling && self.unsent.is_none() {
            let (connection, params) = (Arc::clone(&self.connection), json!({ "requestId": self.id }));
            let cancelled =
                json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params });
            in_background(async move { connection.notify(cancelled.to_string().into()).await });
        }
    }
}

/// For `Drop`, which may run after the runtime has stopped.
pub fn in_background<T>(work: impl Future<Output = T> + Send + 'static) {
    if let Ok(runtime) = tokio::runtime::Handle::try_current() {
        runtime.spawn(async move { drop(tokio::time::timeout(NOTIFY_TIMEOUT, work).await) });
    }
}
