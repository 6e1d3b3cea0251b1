//! Hands records to the audit service in groups: while one group commits, the next one gathers.

use std::time::Duration;

use doorward_proto::{
    Channel,
    audit::v1::{AppendRequest, Record},
};
use tokio::sync::{mpsc, oneshot};

const LARGEST_GROUP: usize = 500;
/// Past this many waiting records the audit service is not keeping up, and calls are refused.
const QUEUE: usize = 20_000;
const RETRY_EVERY: Duration = Duration::from_millis(500);

/// The record may or may not have been stored.
#[derive(Debug)]
pub struct NotRecorded;

#[derive(Clone)]
pub struct Recorder {
    queue: mpsc::Sender<(Record, oneshot::Sender<()>)>,
}

impl Recorder {
    /// Starts a task that ends when the last clone is dropped.
    pub fn start(audit: Channel) -> Self {
        let (queue, mut waiting) = mpsc::channel(QUEUE);
        tokio::spawn(async move {
            let mut audit = audit.audit();
            let mut group = Vec::new();
            while waiting.recv_many(&mut group, LARGEST_GROUP).await > 0 {
                let (records, waiters): (_, Vec<oneshot::Sender<()>>) = group.drain(..).unzip();
                match audit.append(AppendRequest { records }).await {
                    Ok(_) => waiters.into_iter().for_each(|waiter| _ = waiter.send(())),
                    Err(status) => {
                        tracing::error!(cause = status.message(), "cannot write to the audit trail")
                    }
                }
            }
        });
        Self { queue }
    }

    /// Returns once the record is durable.
    pub async fn commit(&self, record: Record) -> Result<(), NotRecorded> {
        let (waiter, committed) = oneshot::channel();
        self.queue.try_send((record, waiter)).map_err(|_| NotRecorded)?;
        committed.await.map_err(|_| NotRecorded)
    }

    /// Keeps trying for as long as it takes.
    pub async fn commit_eventually(&self, record: Record) {
        while self.commit(record.clone()).await.is_err() {
            tokio::time::sleep(RETRY_EVERY).await;
        }
    }
}
