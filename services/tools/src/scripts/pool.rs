//! Keeps workers between scripts, since starting one costs far more than a fresh engine does.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Once, Weak},
    time::Duration,
};

use doorward_proto::identity::v1::Caller;
use doorward_protocol::call_detail::Reason;
use doorward_quota::{MemoryBudget, Reservation};
use parking_lot::Mutex;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout},
};

use super::{rights::identity, watchdog::private_bytes, worker::Worker};

/// A script may call a tool that is a script, and that one another.
pub const MAX_DEPTH: usize = 3;
/// What a worker takes before its script needs more.
const WORKER_BYTES: usize = 8 << 20;
/// A worker that has grown past it is not kept.
const MAX_IDLE_BYTES: usize = 24 << 20;
const MAX_WAIT: Duration = Duration::from_secs(8);
const MAX_IDLE: Duration = Duration::from_secs(60);
/// A script that ends sooner cannot have left much behind.
const BRIEF: Duration = Duration::from_millis(2);

#[derive(Debug, thiserror::Error)]
pub enum PoolError {
    #[error("too many scripts are running. Retry in a few seconds")]
    Busy,
    #[error("no worker could be started for the script. Retry later")]
    Spawn,
    #[error("scripts call each other more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("scripts are off on this server, since their workers cannot be confined")]
    Unconfined,
}

impl PoolError {
    pub fn reason(&self) -> Reason {
        match self {
            Self::Busy | Self::TooDeep => Reason::ScriptLimit,
            Self::Spawn | Self::Unconfined => Reason::ScriptCrashed,
        }
    }
}

pub struct Pool {
    /// For each depth, so that a script never waits for the place of the one that called it.
    places: [Arc<Semaphore>; MAX_DEPTH],
    own_places: Mutex<HashMap<(String, usize), Weak<Semaphore>>>,
    max_workers: usize,
    /// Oldest first.
    idle: Arc<Mutex<VecDeque<Assigned>>>,
    reaper: Once,
    memory: MemoryBudget,
}

/// A worker, and the one caller whom it ever serves.
pub struct Assigned {
    pub worker: Worker,
    pub memory: Reservation,
    caller: String,
    since: Instant,
}

pub struct Lease {
    pub assigned: Assigned,
    _places: [OwnedSemaphorePermit; 2],
}

impl Pool {
    pub fn new(max_workers: usize, memory: MemoryBudget) -> Self {
        let max_workers = max_workers.min(Semaphore::MAX_PERMITS);
        let places = std::array::from_fn(|_| Arc::new(Semaphore::new(max_workers)));
        Self {
            places,
            own_places: Mutex::default(),
            max_workers,
            idle: Arc::default(),
            reaper: Once::new(),
            memory,
        }
    }

    /// An account beside the caller's own, so that their scripts never leave their replies without room.
    pub fn account(&self, caller: &Caller) -> Reservation {
        self.memory.open(format!("{} scripts", caller.subject).as_str())
    }

    pub async fn lease(&self, caller: &Caller, depth: usize) -> Result<Lease, PoolError> {
        let places = Arc::clone(self.places.get(depth).ok_or(PoolError::TooDeep)?);
        let lease = async {
            let own = self.own_places(caller, depth).acquire_owned().await.map_err(|_| PoolError::Busy)?;
            let any = places.acquire_owned().await.map_err(|_| PoolError::Busy)?;
            let mut assigned = match self.take_idle(&identity(caller)) {
                Some(assigned) => assigned,
                None => Box::pin(self.start(caller)).await?,
            };
            assigned.since = Instant::now();
            Ok(Lease { assigned, _places: [own, any] })
        };
        timeout(MAX_WAIT, lease).await.map_err(|_| PoolError::Busy)?
    }

    fn own_places(&self, caller: &Caller, depth: usize) -> Arc<Semaphore> {
        let mut all = self.own_places.lock();
        all.retain(|_, places| places.strong_count() > 0);
        let entry = all.entry((caller.subject.clone(), depth)).or_default();
        let places =
            entry.upgrade().unwrap_or_else(|| Arc::new(Semaphore::new(self.max_workers.div_ceil(4))));
        *entry = Arc::downgrade(&places);
        places
    }

    fn take_idle(&self, caller: &str) -> Option<Assigned> {
        let mut idle = self.idle.lock();
        loop {
            let position = idle.iter().rposition(|it| it.caller == caller)?;
            let mut assigned = idle.remove(position)?;
            if assigned.worker.is_ready() {
                return Some(assigned);
            }
        }
    }

    async fn start(&self, caller: &Caller) -> Result<Assigned, PoolError> {
        doorward_sandbox::check().map_err(|_| PoolError::Unconfined)?;
        self.reaper.call_once(|| drop(tokio::spawn(reap(Arc::downgrade(&self.idle)))));
        let mut memory = self.account(caller);
        while timeout(Duration::from_millis(20), memory.grow(WORKER_BYTES)).await.is_err() {
            self.make_room();
        }
        let worker = Worker::spawn().await.map_err(|cause| {
            tracing::error!(%cause, "a script worker could not be started");
            PoolError::Spawn
        })?;
        Ok(Assigned { worker, memory, caller: identity(caller), since: Instant::now() })
    }

    /// A worker that was stopped in the middle of a script is killed.
    pub fn release(&self, Lease { mut assigned, .. }: Lease) {
        let is_brief = assigned.since.elapsed() < BRIEF;
        let bytes = if is_brief {
            Some(assigned.memory.bytes())
        } else {
            private_bytes(assigned.worker.process_id())
        };
        if let Some(bytes @ ..=MAX_IDLE_BYTES) = bytes
            && assigned.worker.is_ready()
        {
            assigned.memory.resize(bytes);
            assigned.since = Instant::now();
            let mut idle = self.idle.lock();
            idle.push_back(assigned);
            if idle.len() > self.max_workers.div_ceil(2) {
                idle.pop_front();
            }
        }
    }

    /// Ends the worker that has been idle longest, so that its memory is free. Returns whether there was one.
    pub fn make_room(&self) -> bool {
        self.idle.lock().pop_front().is_some()
    }
}

async fn reap(idle: Weak<Mutex<VecDeque<Assigned>>>) {
    loop {
        tokio::time::sleep(MAX_IDLE / 4).await;
        let Some(idle) = idle.upgrade() else { return };
        idle.lock().retain(|it| it.since.elapsed() < MAX_IDLE);
    }
}
