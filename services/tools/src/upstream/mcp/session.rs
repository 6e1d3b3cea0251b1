//! Sessions with servers of the 2025 revisions. Each belongs to one client of one person.

use std::{
    convert::Infallible,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use bytes::Bytes;
use http::{HeaderValue, Method};
use quick_cache::sync::Cache;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use super::line::{Answer, Line, SESSION_ID, VERSION};
use crate::relay::Peer;

const REVISION: &str = "2025-11-25";
const MAX_SESSIONS: usize = 10_000;
const IDLE_LIFETIME: Duration = Duration::from_secs(30 * 60);
const SWEEP_EVERY: Duration = Duration::from_secs(60);
/// Some servers send a stream's headers only with its first event.
const STREAM_PATIENCE: Duration = Duration::from_millis(500);
const UNASKED_QUEUE: usize = 64;

pub struct Sessions {
    open: Cache<String, Arc<Session>>,
    swept: Mutex<Instant>,
}

/// Ends the session at the server when it is dropped.
pub struct Session {
    /// With the session's headers.
    pub line: Line,
    /// The result of `initialize`.
    pub introduction: Value,
    /// When it was last used, and the log level that the server was told.
    state: Mutex<(Instant, String)>,
    /// What the server sends outside any response.
    unasked: Option<(tokio::sync::Mutex<mpsc::Receiver<Bytes>>, AbortOnDropHandle<()>)>,
}

/// What the server said instead of agreeing, if it said anything.
pub type NoSession = Option<Answer>;

impl Default for Sessions {
    fn default() -> Self {
        Self { open: Cache::new(MAX_SESSIONS), swept: Mutex::new(Instant::now()) }
    }
}

impl Sessions {
    pub async fn get(&self, key: &str, line: &Line, peer: &Peer<'_>) -> Result<Arc<Session>, NoSession> {
        let open = async {
            self.sweep();
            let mut session = Box::pin(Session::open(line.clone(), peer.capabilities(false))).await?;
            if peer.can_overhear() {
                session.listen().await;
            }
            Ok::<_, NoSession>(Arc::new(session))
        };
        let session = self.open.get_or_insert_async(key, open).await?;
        session.state().0 = Instant::now();
        Ok(session)
    }

    /// Unless another call has replaced it already.
    pub fn forget(&self, key: &str, session: &Arc<Session>) {
        self.open.remove_if(key, |known| Arc::ptr_eq(known, session));
    }

    fn sweep(&self) {
        let mut swept = self.swept.lock().unwrap_or_else(PoisonError::into_inner);
        if swept.elapsed() >= SWEEP_EVERY {
            *swept = Instant::now();
            self.open.retain(|_, session| session.state().0.elapsed() < IDLE_LIFETIME);
        }
    }
}

impl Session {
    pub async fn open(mut line: Line, capabilities: Value) -> Result<Self, NoSession> {
        let params = json!({ "protocolVersion": REVISION, "capabilities": capabilities, "clientInfo": super::client_info() });
        let answer = line.ask("initialize", &params, None).await.map_err(|_| None)?;
        let introduction = answer.result().unwrap_or_default();
        let Some(version) =
            introduction["protocolVersion"].as_str().and_then(|it| HeaderValue::try_from(it).ok())
        else {
            return Err(Some(answer));
        };
        line.headers.insert(VERSION, version);
        line.headers.extend(answer.session_id.map(|id| (SESSION_ID, id)));
        let session =
            Self { line, introduction, state: Mutex::new((Instant::now(), String::new())), unasked: None };
        session
            .line
            .tell(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))
            .await
            .map_err(|_| None)?;
        Ok(session)
    }

    /// `line` has the caller's newest credential, which the session's own may not.
    pub fn join(&self, line: &mut Line) {
        for name in [VERSION, SESSION_ID] {
            match self.line.headers.get(&name) {
                Some(value) => line.headers.insert(name, value.clone()),
                None => line.headers.remove(name),
            };
        }
    }

    pub async fn set_level(&self, line: &Line, level: &str) {
        let is_news = !level.is_empty() && self.state().1 != level;
        if is_news && self.introduction["capabilities"].get("logging").is_some() {
            self.state().1 = level.to_owned();
            _ = Box::pin(line.ask("logging/setLevel", &json!({ "level": level }), None)).await;
        }
    }

    /// Opens the session's own stream, where many servers send the logs and questions of a call.
    async fn listen(&mut self) {
        if !self.line.headers.contains_key(SESSION_ID) {
            return;
        }
        let (line, (messages, unasked), (opened, is_open)) =
            (self.line.clone(), mpsc::channel(UNASKED_QUEUE), oneshot::channel::<()>());
        let listen = tokio::spawn(async move {
            let Ok(mut incoming) = line.open(Method::GET, None, None).await else { return };
            drop(opened);
            while let Ok(Some(message)) = incoming.next().await {
                _ = messages.try_send(message);
            }
        });
        self.unasked = Some((unasked.into(), AbortOnDropHandle::new(listen)));
        _ = tokio::time::timeout(STREAM_PATIENCE, is_open).await;
    }

    /// Lets `peer` hear the session's own stream for as long as this runs.
    pub async fn overhear(&self, line: &Line, peer: &Peer<'_>) -> Infallible {
        if let Some((unasked, _)) = &self.unasked
            && peer.can_overhear()
        {
            let mut unasked = unasked.lock().await;
            while let Some(bytes) = unasked.recv().await {
                Box::pin(line.hear(&serde_json::from_slice(&bytes).unwrap_or_default(), Some(peer))).await;
            }
        }
        std::future::pending().await
    }

    fn state(&self) -> MutexGuard<'_, (Instant, String)> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.line.headers.contains_key(SESSION_ID) {
            self.line.aside(Method::DELETE, None);
        }
    }
}
