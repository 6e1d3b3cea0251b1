//! A script's calls, from when it asks for them until they have ended.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use bytes::Bytes;
use doorward_proto::tools::v1::call_tool_response::Answer;
use futures_util::{StreamExt as _, stream::FuturesUnordered};
use opentelemetry::context::FutureExt as _;
use parking_lot::Mutex;
use tokio::{sync::mpsc, task::JoinHandle};

use super::{
    journal::{Journal, Writes, call_digest},
    steps::{Outcome, Request, State, Steps},
};
use crate::call::Write;

/// How long a script that has stopped waits to learn what became of its writes.
const GRACE: Duration = Duration::from_secs(5);

pub struct Calls {
    steps: Arc<Steps>,
    /// By id, those that have not started.
    queued: BTreeMap<u32, Request>,
    queued_bytes: usize,
    /// Each is a task, so that a write goes on to its audit row whatever becomes of the script.
    running: FuturesUnordered<JoinHandle<Ended>>,
    max_running: usize,
    /// By id, the writes that may have left and have not ended.
    unsettled: Arc<Mutex<BTreeMap<u32, Write>>>,
    /// Closing it stops the calls that can be stopped.
    alive: mpsc::Receiver<Answer>,
    /// For an operator, a line about each call that has ended.
    pub trace: Option<Vec<String>>,
}

struct Ended {
    id: u32,
    digest: Bytes,
    outcome: Outcome,
    description: Option<String>,
}

impl Calls {
    pub fn new(
        steps: Arc<Steps>,
        alive: mpsc::Receiver<Answer>,
        max_running: usize,
        is_traced: bool,
    ) -> Self {
        let (queued, running, unsettled) = Default::default();
        Self {
            steps,
            queued,
            queued_bytes: 0,
            running,
            max_running,
            unsettled,
            alive,
            trace: is_traced.then(Vec::new),
        }
    }

    pub fn add(&mut self, id: u32, request: Request) {
        self.queued_bytes += request.arguments.len();
        self.queued.insert(id, request);
    }

    pub fn queued_bytes(&self) -> usize {
        self.queued_bytes
    }

    /// Takes a call out of the queue, since the journal has its reply. Returns its digest.
    pub fn skip(&mut self, id: u32) -> Option<Bytes> {
        let request = self.queued.remove(&id)?;
        self.queued_bytes -= request.arguments.len();
        Some(call_digest(&request.tool, &request.arguments))
    }

    pub fn is_empty(&self) -> bool {
        self.queued.is_empty() && self.running.is_empty()
    }

    /// Starts what may start, and gives the next call to end. It loses nothing if it is cancelled.
    pub async fn next(&mut self, journal: &mut Journal) -> Option<(u32, Bytes, State)> {
        while self.running.len() < self.max_running
            && let Some((id, request)) = self.queued.pop_first()
        {
            self.start(id, request);
        }
        // A call that panicked stays among the unsettled.
        let Ended { id, digest, outcome, description } = self.running.next().await?.ok()?;
        self.unsettled.lock().remove(&id);
        if !outcome.writes.is_empty() {
            journal.writes.insert(id, Writes { all: outcome.writes });
        }
        if let Some(tool) = outcome.source_tool {
            journal.terms.entry(tool).or_default();
        }
        if let Some((trace, call)) = self.trace.as_mut().zip(description) {
            let word = outcome.reason.map_or("ok".into(), |reason| serde_json::json!(reason));
            trace.push(format!("call: {call}: {}", word.as_str().unwrap_or_default()));
        }
        Some((id, digest, outcome.state))
    }

    fn start(&mut self, id: u32, request: Request) {
        self.queued_bytes -= request.arguments.len();
        let (steps, unsettled) = (Arc::clone(&self.steps), Arc::clone(&self.unsettled));
        let describe = || format!("{} {:.200}", request.tool, String::from_utf8_lossy(&request.arguments));
        let description = self.trace.is_some().then(describe);
        // Boxed at once, since each wrapper would copy its state.
        let call = Box::pin(async move {
            let digest = call_digest(&request.tool, &request.arguments);
            let outcome = steps.call(request, |write| drop(unsettled.lock().insert(id, write))).await;
            Ended { id, digest, outcome, description }
        });
        self.running.push(self.steps.pipeline.tasks.spawn(call.with_current_context()));
    }

    /// Starts no more, and notes in `journal` every write that was made or may yet be.
    pub async fn stop(&mut self, journal: &mut Journal) {
        self.queued.clear();
        self.alive.close();
        if !self.running.is_empty() {
            let ending = async {
                while !self.running.is_empty() {
                    self.next(journal).await;
                }
            };
            _ = tokio::time::timeout(GRACE, ending).await;
        }
        for (id, write) in std::mem::take(&mut *self.unsettled.lock()) {
            journal.writes.entry(id).or_default().all.push(write);
        }
    }
}
