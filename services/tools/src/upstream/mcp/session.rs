//! A session with a server of the 2025 revisions.

use std::{collections::HashMap, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{broadcast, mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use super::{
    connection::{McpConnection, in_background},
    message::{Message, Response, SESSION_ID, VERSION},
    protocol::{initialize_params, params},
    transport::{Http, SseStream},
};
use crate::upstream::error::UpstreamError;

/// Some servers send a stream's headers only with its first event.
const STREAM_OPEN_TIMEOUT: Duration = Duration::from_millis(500);
const QUEUED_MESSAGES: usize = 64;
const QUEUED_ANNOUNCEMENTS: usize = 16;

/// Ends the session at the server when it is dropped.
pub struct Session {
    /// With the session's headers.
    pub connection: Arc<McpConnection>,
    /// The result of `initialize`.
    pub server_info: Value,
    /// What the server was last told.
    log_level: Mutex<String>,
    stream: Mutex<Option<Arc<GetStream>>>,
    /// How many want the updates of each resource.
    subscribers: Mutex<HashMap<String, usize>>,
}

/// What a Streamable HTTP server sends outside any response.
struct GetStream {
    messages: tokio::sync::Mutex<mpsc::Receiver<Bytes>>,
    announcements: broadcast::Receiver<Bytes>,
    reader: AbortOnDropHandle<()>,
}

/// Unsubscribes when the last one for its resource is dropped.
pub struct Subscriber {
    session: Arc<Session>,
    uri: String,
}

pub enum SessionError {
    Upstream(UpstreamError),
    /// What the server said instead of agreeing.
    Refused(Box<Response>),
}

impl From<UpstreamError> for SessionError {
    fn from(error: UpstreamError) -> Self {
        Self::Upstream(error)
    }
}

impl Session {
    pub async fn over_http(http: Http, is_sse: bool, capabilities: Value) -> Result<Self, SessionError> {
        let http = Http { cookies: Some(Arc::default()), ..http };
        if !is_sse {
            return Self::open(McpConnection::Streamable(http).into(), capabilities).await;
        }
        let (http, stream) = SseStream::open(http).await?.map_err(|it| SessionError::Refused(it.into()))?;
        Self::open(McpConnection::Sse(http, stream.into()).into(), capabilities).await
    }

    pub async fn open(mut connection: Arc<McpConnection>, capabilities: Value) -> Result<Self, SessionError> {
        let response =
            connection.request("initialize", &initialize_params(capabilities), HeaderMap::new()).await?;
        let server_info = response.result().unwrap_or_default();
        let Some(version) =
            server_info["protocolVersion"].as_str().and_then(|it| HeaderValue::try_from(it).ok())
        else {
            return Err(SessionError::Refused(response.into()));
        };
        if let McpConnection::Streamable(http) = &*connection {
            let mut http = http.clone();
            http.headers.insert(VERSION, version);
            http.headers.extend(response.session_id.map(|id| (SESSION_ID, id)));
            connection = McpConnection::Streamable(http).into();
        }
        let (log_level, stream, subscribers) = Default::default();
        let session = Self { connection, server_info, log_level, stream, subscribers };
        let initialized = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
        session.connection.notify(initialized.to_string().into()).await?;
        Ok(session)
    }

    /// `caller` has their newest credential, which the session's own connection may not.
    pub fn join(&self, caller: &Http) -> Arc<McpConnection> {
        match &*self.connection {
            McpConnection::Streamable(own) => McpConnection::Streamable(own.joined_by(caller)).into(),
            McpConnection::Sse(own, stream) => {
                McpConnection::Sse(own.joined_by(caller), Arc::clone(stream)).into()
            }
            McpConnection::Stdio { .. } => Arc::clone(&self.connection),
        }
    }

    /// Whether its one stream has ended, and the session with it.
    pub fn has_ended(&self) -> bool {
        self.connection.router().is_some_and(|router| router.announcements().is_none())
    }

    pub async fn set_level(&self, connection: &Arc<McpConnection>, level: &str) {
        let is_news = !level.is_empty() && *self.log_level.lock() != level;
        if is_news && self.server_info["capabilities"].get("logging").is_some() {
            level.clone_into(&mut self.log_level.lock());
            _ = Box::pin(connection.request("logging/setLevel", &params("level", level), HeaderMap::new()))
                .await;
        }
    }

    /// Opens the session's own stream, unless that is open. `None` if the server has none.
    pub async fn listen(&self, connection: &Arc<McpConnection>) -> Option<broadcast::Receiver<Bytes>> {
        if let Some(router) = connection.router() {
            return router.announcements();
        }
        let (opened, is_open) = oneshot::channel();
        let announcements = {
            let mut stream = self.stream.lock();
            if let Some(open) = stream.as_ref().filter(|stream| !stream.reader.is_finished()) {
                return Some(open.announcements.resubscribe());
            }
            stream.insert(GetStream::open(Arc::clone(connection), opened).into()).announcements.resubscribe()
        };
        let has_failed = matches!(tokio::time::timeout(STREAM_OPEN_TIMEOUT, is_open).await, Ok(Err(_)));
        (!has_failed).then_some(announcements)
    }

    /// The next log message or request on the session's own stream, where many servers send those of a call.
    pub async fn next_message(&self) -> Option<Bytes> {
        let stream = self.stream.lock().clone()?;
        stream.messages.lock().await.recv().await
    }

    /// Counts one more subscriber, who then asks the server.
    pub fn add_subscriber(self: &Arc<Self>, uri: &str) -> Subscriber {
        *self.subscribers.lock().entry(uri.to_owned()).or_default() += 1;
        Subscriber { session: Arc::clone(self), uri: uri.to_owned() }
    }
}

impl GetStream {
    fn open(connection: Arc<McpConnection>, opened: oneshot::Sender<()>) -> Self {
        let ((relayed, messages), (announced, announcements)) =
            (mpsc::channel(QUEUED_MESSAGES), broadcast::channel(QUEUED_ANNOUNCEMENTS));
        let reader = tokio::spawn(async move {
            let McpConnection::Streamable(http) = &*connection else { return };
            let incoming = http.open(Method::GET, None, HeaderMap::new()).await.ok();
            let Some(mut incoming) = incoming.filter(|it| it.events.is_some()) else { return };
            _ = opened.send(());
            while let Ok(Some(bytes)) = incoming.next().await {
                let message = Message::parse(&bytes);
                if message.is_announcement() {
                    _ = announced.send(bytes);
                } else if message.method.as_deref() == Some("ping")
                    || relayed.try_send(bytes.clone()).is_err()
                {
                    connection.decline(&message).await;
                }
            }
        });
        Self { messages: messages.into(), announcements, reader: AbortOnDropHandle::new(reader) }
    }
}

impl Drop for Subscriber {
    fn drop(&mut self) {
        let mut subscribers = self.session.subscribers.lock();
        let count = subscribers.remove(&self.uri).unwrap_or_default();
        if count > 1 {
            subscribers.insert(self.uri.clone(), count - 1);
            return;
        }
        let (session, uri) = (Arc::clone(&self.session), self.uri.clone());
        in_background(async move {
            if !session.subscribers.lock().contains_key(&uri) {
                _ = session
                    .connection
                    .request("resources/unsubscribe", &params("uri", uri), HeaderMap::new())
                    .await;
            }
        });
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let McpConnection::Streamable(http) = &*self.connection
            && self.connection.has_session_id()
        {
            let http = http.clone();
            in_background(async move { http.open(Method::DELETE, None, HeaderMap::new()).await.is_ok() });
        }
    }
}
