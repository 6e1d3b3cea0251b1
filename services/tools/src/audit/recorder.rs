//! Hands records to the audit service in batches.

use std::time::Duration;

use doorward_channel::Channel;
use doorward_proto::audit::v1::{AppendRequest, Record};
use doorward_support::Batcher;
use opentelemetry::{Context, context::FutureExt};

const MAX_RECORDS: usize = 500;
const RETRY_EVERY: Duration = Duration::from_millis(500);

/// The record may or may not have been stored.
#[derive(Debug)]
pub struct RecordError;

#[derive(Clone)]
pub struct Recorder(Batcher<Record, ()>);

impl Recorder {
    pub fn start(audit: Channel) -> Self {
        Self(Batcher::start(MAX_RECORDS, move |records| {
            let (audit, count) = (audit.clone(), records.len());
            async move {
                let committed = audit.append(AppendRequest { records }).await;
                committed.map(|_| vec![(); count]).unwrap_or_else(|status| {
                    tracing::error!(cause = status.message(), "cannot write to the audit trail");
                    Vec::new()
                })
            }
        }))
    }

    /// Returns once the record is durable.
    pub async fn commit(&self, record: Record) -> Result<(), RecordError> {
        self.0.submit(record).await.map_err(|_| RecordError)
    }

    /// Keeps trying for as long as it takes.
    pub fn commit_eventually(&self, record: Record) -> impl Future<Output = ()> + use<> {
        let (recorder, first) = (self.clone(), self.0.submit(record.clone()));
        async move {
            let mut is_stored = first.await.is_ok();
            while !is_stored {
                tokio::time::sleep(RETRY_EVERY).await;
                // Only the first attempt is traced, so that an outage does not fill the trace.
                is_stored = recorder.commit(record.clone()).with_context(Context::new()).await.is_ok();
            }
        }
    }
}
