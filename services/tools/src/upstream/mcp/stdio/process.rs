//! The life of one process: it starts, serves until it crashes, hangs or is no longer wanted, and stops.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serde_json::Map;
use tokio::{
    sync::{Notify, watch},
    time::{sleep, timeout},
};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{child::Child, launch::Launch, log::ProcessLog};
use crate::{
    credential::Credential,
    upstream::{
        error::UpstreamError,
        mcp::{connection::McpConnection, handshake::Handshake, peer::Peer},
    },
};

/// It is stopped when it is dropped.
pub struct Process {
    pub credential: Arc<Credential>,
    pub used: Mutex<Instant>,
    pub has_served: AtomicBool,
    state: watch::Receiver<State>,
    log: Arc<ProcessLog>,
    /// Has it checked for a hang.
    pub suspected: Arc<Notify>,
    _stop: DropGuard,
}

#[derive(Clone)]
enum State {
    Starting,
    Ready(Handshake),
    Ended(Ending),
}

#[derive(Clone)]
pub struct Ending {
    pub cause: String,
    pub at: Instant,
    /// How long it had served.
    pub uptime: Duration,
}

/// Keeps a process from being stopped as idle.
#[derive(Clone)]
pub struct Lease(pub Arc<Process>);

/// The task's side of a [`Process`].
pub struct Runner {
    launch: Arc<Launch>,
    owner: String,
    credential: Arc<Credential>,
    state: watch::Sender<State>,
    log: Arc<ProcessLog>,
    suspected: Arc<Notify>,
    stop: CancellationToken,
}

impl Process {
    /// Nothing starts until the runner is run.
    pub fn new(
        launch: &Arc<Launch>,
        owner: &str,
        credential: &Arc<Credential>,
        stop: CancellationToken,
    ) -> (Self, Runner) {
        let log = Arc::new(ProcessLog::new(launch.source.clone(), Arc::clone(credential)));
        let ((sender, state), suspected) = (watch::channel(State::Starting), Arc::<Notify>::default());
        let runner = Runner {
            launch: Arc::clone(launch),
            owner: owner.to_owned(),
            credential: Arc::clone(credential),
            state: sender,
            log: Arc::clone(&log),
            suspected: Arc::clone(&suspected),
            stop: stop.clone(),
        };
        let (credential, used) = (Arc::clone(credential), Mutex::new(Instant::now()));
        (
            Self {
                credential,
                used,
                has_served: false.into(),
                state,
                log,
                suspected,
                _stop: stop.drop_guard(),
            },
            runner,
        )
    }

    pub fn ending(&self) -> Option<Ending> {
        if let State::Ended(ending) = &*self.state.borrow() { Some(ending.clone()) } else { None }
    }

    pub fn is_starting(&self) -> bool {
        matches!(*self.state.borrow(), State::Starting)
    }
}

impl Lease {
    /// The way to the process, for replies of up to `max_bytes`.
    pub async fn ready(&self, patience: Duration, max_bytes: usize) -> Result<Handshake, UpstreamError> {
        if self.0.is_starting() {
            let mut state = self.0.state.clone();
            _ = timeout(patience, state.wait_for(|state| !matches!(state, State::Starting))).await;
        }
        let state = self.0.state.borrow().clone();
        match state {
            State::Starting => Err(UpstreamError::Starting(self.0.log.explain("it has not answered yet"))),
            State::Ended(ending) => Err(UpstreamError::NotRunning(ending.cause)),
            State::Ready(mut handshake) => {
                self.0.has_served.store(true, Ordering::Relaxed);
                if let McpConnection::Stdio { pipe, max_bytes: usual } = &*handshake.peer.connection
                    && *usual != max_bytes
                {
                    handshake.peer.connection =
                        McpConnection::Stdio { pipe: Arc::clone(pipe), max_bytes }.into();
                }
                Ok(handshake)
            }
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        *self.0.used.lock() = Instant::now();
    }
}

impl Runner {
    /// `is_legacy` is what the source's processes have learnt of their era.
    pub async fn run(self, delay: Duration, is_legacy: Arc<AtomicBool>) {
        let (mut child, mut ready_since) = (None, None);
        let life = async {
            sleep(delay).await;
            let limit = self.launch.settings.start_timeout;
            let started = timeout(limit, self.start(&mut child, &is_legacy)).await;
            let handshake =
                started.map_err(|_| format!("it did not answer within `start_timeout`, {limit:?}"))??;
            ready_since = Some(Instant::now());
            self.state.send_replace(State::Ready(handshake.clone()));
            let child = child.as_mut().ok_or_else(String::new)?;
            Ok::<_, String>(tokio::select! {
                cause = child.ended() => cause,
                () = self.hang(&handshake.peer) => "it stopped answering".to_owned(),
            })
        };
        let failure = self
            .stop
            .run_until_cancelled(life)
            .await
            .map(|(Ok(cause) | Err(cause))| self.log.explain(&cause));
        if let Some(cause) = &failure {
            tracing::warn!(source = self.launch.source, cause, "a server's process has failed");
        }
        let cause = failure.unwrap_or_else(|| "it was stopped".to_owned());
        let uptime = ready_since.map(|since| since.elapsed()).unwrap_or_default();
        self.state.send_replace(State::Ended(Ending { cause: cause.clone(), at: Instant::now(), uptime }));
        if let Some(child) = child {
            child.pipe.router.close(UpstreamError::Ended(cause));
            child.stop().await;
        }
    }

    /// Leaves the child in `slot`, where it is stopped however this ends.
    async fn start(&self, slot: &mut Option<Child>, is_legacy: &AtomicBool) -> Result<Handshake, String> {
        let (program, max_bytes) =
            (self.launch.program(&self.owner, &self.credential)?, self.launch.max_reply_bytes);
        // Some legacy servers exit at a first request that is not `initialize`, so that is tried too.
        let mut probes = !is_legacy.load(Ordering::Relaxed);
        loop {
            let child =
                Child::spawn(&program, Arc::clone(&self.credential), Arc::clone(&self.log), max_bytes).await;
            let child = slot.insert(child.map_err(|cause| format!("it could not be started: {cause}"))?);
            let connection = McpConnection::Stdio { pipe: Arc::clone(&child.pipe), max_bytes }.into();
            let handshake = tokio::select! {
                handshake = Handshake::over_stdio(connection, probes) => handshake.map_err(|error| error.to_string()),
                cause = child.ended() => Err(cause),
            };
            match handshake {
                Ok(handshake) => {
                    is_legacy.store(handshake.peer.session.is_some(), Ordering::Relaxed);
                    return Ok(handshake);
                }
                Err(cause) => {
                    // A broken pipe is noticed before the exit that explains it.
                    let exit = timeout(Duration::from_secs(1), child.ended()).await;
                    if exit.is_err() || !std::mem::take(&mut probes) {
                        is_legacy.store(false, Ordering::Relaxed);
                        return Err(exit.unwrap_or(cause));
                    }
                    self.log.forget();
                }
            }
        }
    }

    /// Ends once a suspected process has answered nothing at all for the source's timeout.
    async fn hang(&self, peer: &Peer) {
        let responses = || peer.connection.router().map(|router| router.responses());
        loop {
            self.suspected.notified().await;
            let (before, method) =
                (responses(), if peer.session.is_some() { "ping" } else { "server/discover" });
            let is_silent = timeout(self.launch.timeout, peer.request(method, Map::new())).await.is_err();
            if is_silent && responses() == before {
                return;
            }
        }
    }
}
