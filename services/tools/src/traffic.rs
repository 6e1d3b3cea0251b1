//! One source's calls: how many may be under way, and how they have gone.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, SystemTime},
};

use tokio::sync::Semaphore;

use crate::{SourceSettings, upstream::Failure};

/// Enough to ride out a burst. A call that waits holds one of the edge's slots, which all sources share.
const WAIT_FOR_A_TURN: Duration = Duration::from_secs(1);

pub struct Traffic {
    pub source: String,
    pub cap: u32,
    turns: Semaphore,
    history: Mutex<History>,
}

#[derive(Default)]
pub struct History {
    pub answered: Option<SystemTime>,
    pub unanswered: Option<SystemTime>,
    /// Why the latest call got no answer.
    pub call_problem: Option<String>,
    /// Why the newest definitions are not being served.
    pub definitions_problem: Option<String>,
}

impl Traffic {
    pub fn new(name: &str, source: &SourceSettings) -> Arc<Self> {
        let cap = source.max_concurrent_calls.get();
        let turns = Semaphore::new(cap as usize);
        Arc::new(Self { source: name.to_owned(), cap, turns, history: Mutex::default() })
    }

    pub fn is_like(&self, other: &Self) -> bool {
        self.source == other.source && self.cap == other.cap
    }

    /// Runs `exchange` when its turn comes, or not at all.
    pub async fn carry<T>(&self, exchange: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        let turn = tokio::time::timeout(WAIT_FOR_A_TURN, self.turns.acquire()).await;
        let Ok(Ok(_turn)) = turn else {
            tracing::warn!(source = self.source, "refused a call: `max_concurrent_calls` are under way");
            return Err(Failure::Busy);
        };
        let ended = exchange.await;
        let mut history = self.history();
        let last = if ended.is_ok() { &mut history.answered } else { &mut history.unanswered };
        *last = Some(SystemTime::now());
        history.call_problem = ended.as_ref().err().map(Failure::to_string);
        ended
    }

    pub fn under_way(&self) -> u32 {
        self.cap - u32::try_from(self.turns.available_permits()).unwrap_or(self.cap)
    }

    /// Logs a problem once, however many polls meet it.
    pub fn note_definitions(&self, problem: Option<String>) {
        let earlier = std::mem::replace(&mut self.history().definitions_problem, problem.clone());
        if let Some(cause) = problem.filter(|problem| Some(problem) != earlier.as_ref()) {
            tracing::warn!(source = self.source, cause, "cannot take up a source's newest definitions");
        }
    }

    pub fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
