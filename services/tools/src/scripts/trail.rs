//! The audit rows of a script's reads, which share a commit: the one before its next write, or before its answer.

use std::sync::atomic::{AtomicBool, Ordering};

use doorward_proto::audit::v1::Record;
use futures_util::future::try_join_all;
use parking_lot::Mutex;
use tokio_util::task::TaskTracker;

use crate::audit::{RecordError, Recorder};

pub struct Trail {
    /// The script's own row, as `unknown`, until it is committed. The lock is held throughout a commit.
    parent: tokio::sync::Mutex<Option<Record>>,
    has_parent_row: AtomicBool,
    waiting: Mutex<Vec<Record>>,
    recorder: Recorder,
    tasks: TaskTracker,
}

impl Trail {
    pub fn new(parent: Record, recorder: Recorder, tasks: TaskTracker) -> Self {
        let (has_parent_row, waiting) = Default::default();
        Self { parent: Some(parent).into(), has_parent_row, waiting, recorder, tasks }
    }

    pub fn add(&self, row: Record) {
        self.waiting.lock().push(row);
    }

    /// Returns once the script's row, and every row that was added before, is durable.
    pub async fn commit(&self) -> Result<(), RecordError> {
        let mut parent = self.parent.lock().await;
        let rows = self.waiting.lock().clone();
        let count = rows.len();
        self.has_parent_row.store(true, Ordering::Relaxed);
        try_join_all(parent.clone().into_iter().chain(rows).map(|row| self.recorder.commit(row))).await?;
        *parent = None;
        self.waiting.lock().drain(..count);
        Ok(())
    }

    pub fn has_rows_waiting(&self) -> bool {
        !self.waiting.lock().is_empty()
    }

    /// Whether the script's row may be stored, and so needs its outcome.
    pub fn has_parent_row(&self) -> bool {
        self.has_parent_row.load(Ordering::Relaxed)
    }
}

/// For calls that ended after their script, and for a commit that failed.
impl Drop for Trail {
    fn drop(&mut self) {
        for row in self.waiting.get_mut().drain(..) {
            self.tasks.spawn(self.recorder.commit_eventually(row));
        }
    }
}
