//! Hands records to the audit service in groups: while one group commits, the next one gathers.

use std::time::Duration;

use doorward_channel::Channel;
use doorward_proto::audit::v1::{AppendRequest, Record};
use doorward_trace::shared;
use opentelemetry::{context::FutureExt, trace::SpanContext};
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, timeout_at},
};

const LARGEST_GROUP: usize = 500;
/// How long after a commit the next may wait for as many records as were about then. A commit costs the same for one
/// record as for many; a lone caller, and any call after a quiet spell, waits for nobody.
const GATHER_FOR: Duration = Duration::from_millis(3);
/// Past this many waiting records the audit service is not keeping up, and calls are refused.
const QUEUE: usize = 20_000;
const RETRY_EVERY: Duration = Duration::from_millis(500);

/// The record may or may not have been stored.
#[derive(Debug)]
pub struct RecordError;

#[derive(Clone)]
pub struct Recorder {
    /// Each record comes with whom to tell, and the span under which to show the commit.
    queue: mpsc::Sender<(Record, oneshot::Sender<()>, Option<SpanContext>)>,
}

impl Recorder {
    /// Starts a task that ends when the last clone is dropped.
    pub fn start(audit: Channel) -> Self {
        let (queue, mut waiting) = mpsc::channel(QUEUE);
        tokio::spawn(async move {
            let mut audit = audit.audit();
            let mut group = Vec::new();
            let (mut expected, mut deadline) = (0, Instant::now());
            while waiting.recv_many(&mut group, LARGEST_GROUP).await > 0 {
                let gather = async {
                    while let Some(missing @ 1..) = usize::checked_sub(expected, group.len())
                        && waiting.recv_many(&mut group, missing).await > 0
                    {}
                };
                _ = timeout_at(deadline, gather).await;
                let size = group.len();
                let (records, waiters, spans): (_, Vec<oneshot::Sender<()>>, Vec<_>) =
                    group.drain(..).collect();
                let traces = shared::context(spans.into_iter().flatten());
                let committed = audit.append(AppendRequest { records }).with_context(traces).await;
                (expected, deadline) = (LARGEST_GROUP.min(size + waiting.len()), Instant::now() + GATHER_FOR);
                match committed {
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
    pub async fn commit(&self, record: Record) -> Result<(), RecordError> {
        self.commit_under(shared::sampled_span(), record).await
    }

    async fn commit_under(&self, span: Option<SpanContext>, record: Record) -> Result<(), RecordError> {
        let (waiter, committed) = oneshot::channel();
        self.queue.try_send((record, waiter, span)).map_err(|_| RecordError)?;
        committed.await.map_err(|_| RecordError)
    }

    /// Keeps trying for as long as it takes.
    pub fn commit_eventually(&self, record: Record) -> impl Future<Output = ()> + use<> {
        let (recorder, span) = (self.clone(), shared::sampled_span());
        // Only the first attempt is traced, so that an outage does not fill the trace.
        async move {
            let mut attempt = recorder.commit_under(span, record.clone()).await;
            while attempt.is_err() {
                tokio::time::sleep(RETRY_EVERY).await;
                attempt = recorder.commit_under(None, record.clone()).await;
            }
        }
    }
}
