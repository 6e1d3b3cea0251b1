//! Sessions with servers of the 2025 revisions. Each belongs to one client of one person.

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use http::{HeaderValue, Method};
use parking_lot::Mutex;
use quick_cache::sync::Cache;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use super::{
    connection::{McpConnection, Response, SESSION_ID, VERSION},
    protocol::client_info,
    relay::Downstream,
};
use crate::upstream::error::UpstreamError;

const REVISION: &str = "2025-11-25";
const MAX_SESSIONS: usize = 10_000;
const IDLE_LIFETIME: Duration = Duration::from_secs(30 * 60);
const SWEEP_EVERY: Duration = Duration::from_secs(60);
/// Some servers send a stream's headers only with its first event.
const STREAM_OPEN_TIMEOUT: Duration = Duration::from_millis(500);
const STREAM_QUEUE: usize = 64;

pub struct Sessions {
    open: Cache<String, Arc<Session>>,
    swept: Mutex<Instant>,
}

/// Ends the session at the server when it is dropped.
pub struct Session {
    /// With the session's headers.
    pub connection: McpConnection,
    /// The result of `initialize`.
    pub server_info: Value,
    /// When it was last used, and the log level that the server was told.
    state: Mutex<(Instant, String)>,
    /// What the server sends outside any response.
    stream: Option<(tokio::sync::Mutex<mpsc::Receiver<Bytes>>, AbortOnDropHandle<()>)>,
}

pub enum SessionError {
    Upstream(UpstreamError),
    /// What the server said instead of agreeing.
    Refused(Box<Response>),
}

impl Default for Sessions {
    fn default() -> Self {
        Self { open: Cache::new(MAX_SESSIONS), swept: Mutex::new(Instant::now()) }
    }
}

impl Sessions {
    pub async fn get(
        &self,
        key: &str,
        connection: &McpConnection,
        downstream: &Downstream<'_>,
    ) -> Result<Arc<Session>, SessionError> {
        let open = async {
            self.sweep();
            let mut session =
                Box::pin(Session::open(connection.clone(), downstream.capabilities(false))).await?;
            if downstream.follows_session_stream() {
                session.listen().await;
            }
            Ok::<_, SessionError>(Arc::new(session))
        };
        let session = self.open.get_or_insert_async(key, open).await?;
        session.state.lock().0 = Instant::now();
        Ok(session)
    }

    /// Unless another call has replaced it already.
    pub fn forget(&self, key: &str, session: &Arc<Session>) {
        self.open.remove_if(key, |known| Arc::ptr_eq(known, session));
    }

    fn sweep(&self) {
        let mut swept = self.swept.lock();
        if swept.elapsed() >= SWEEP_EVERY {
            *swept = Instant::now();
            self.open.retain(|_, session| session.state.lock().0.elapsed() < IDLE_LIFETIME);
        }
    }
}

impl Session {
    pub async fn open(mut connection: McpConnection, capabilities: Value) -> Result<Self, SessionError> {
        let params =
            json!({ "protocolVersion": REVISION, "capabilities": capabilities, "clientInfo": client_info() });
        let response =
            connection.request("initialize", &params, &()).await.map_err(SessionError::Upstream)?;
        let server_info = response.result().unwrap_or_default();
        let Some(version) =
            server_info["protocolVersion"].as_str().and_then(|it| HeaderValue::try_from(it).ok())
        else {
            return Err(SessionError::Refused(response.into()));
        };
        connection.headers.insert(VERSION, version);
        connection.headers.extend(response.session_id.map(|id| (SESSION_ID, id)));
        let session = Self {
            connection,
            server_info,
            state: Mutex::new((Instant::now(), String::new())),
            stream: None,
        };
        session
            .connection
            .notify(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))
            .await
            .map_err(SessionError::Upstream)?;
        Ok(session)
    }

    /// `connection` has the caller's newest credential, which the session's own may not.
    pub fn join(&self, connection: &mut McpConnection) {
        for name in [VERSION, SESSION_ID] {
            match self.connection.headers.get(&name) {
                Some(value) => connection.headers.insert(name, value.clone()),
                None => connection.headers.remove(name),
            };
        }
    }

    pub async fn set_level(&self, connection: &McpConnection, level: &str) {
        let is_news = !level.is_empty() && self.state.lock().1 != level;
        if is_news && self.server_info["capabilities"].get("logging").is_some() {
            self.state.lock().1 = level.to_owned();
            _ = Box::pin(connection.request("logging/setLevel", &json!({ "level": level }), &())).await;
        }
    }

    /// Opens the session's own stream, where many servers send the logs and questions of a call.
    async fn listen(&mut self) {
        if !self.connection.headers.contains_key(SESSION_ID) {
            return;
        }
        let (connection, (messages, stream), (opened, is_open)) =
            (self.connection.clone(), mpsc::channel(STREAM_QUEUE), oneshot::channel::<()>());
        let listen = tokio::spawn(async move {
            let Ok(mut incoming) = connection.open(Method::GET, None, None).await else { return };
            drop(opened);
            while let Ok(Some(message)) = incoming.next().await {
                _ = messages.try_send(message);
            }
        });
        self.stream = Some((stream.into(), AbortOnDropHandle::new(listen)));
        _ = tokio::time::timeout(STREAM_OPEN_TIMEOUT, is_open).await;
    }

    /// Gives `downstream` the session's own stream for as long as this runs.
    pub async fn follow_stream(&self, connection: &McpConnection, downstream: &Downstream<'_>) -> Infallible {
        if let Some((stream, _)) = &self.stream
            && downstream.follows_session_stream()
        {
            let mut stream = stream.lock().await;
            while let Some(bytes) = stream.recv().await {
                Box::pin(connection.handle(&serde_json::from_slice(&bytes).unwrap_or_default(), downstream))
                    .await;
            }
        }
        std::future::pending().await
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.connection.headers.contains_key(SESSION_ID) {
            self.connection.send_in_background(Method::DELETE, None);
        }
    }
}
