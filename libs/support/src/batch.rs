//! Does the database work of many requests at once: while one batch runs, the next one gathers.

use std::{panic::AssertUnwindSafe, time::Duration};

use doorward_trace::shared;
use futures_util::FutureExt as _;
use opentelemetry::{context::FutureExt as _, trace::SpanContext};
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, timeout_at},
};

/// After a batch, the next may wait for as many items as were about then: this long for each, within these bounds. A
/// statement costs much the same for one item as for many. A lone caller, and any call after a quiet spell, waits for
/// nobody, and only above a thousand items a second does the wait grow.
const WAIT_FOR_EACH: Duration = Duration::from_millis(1);
const MIN_WAIT: Duration = Duration::from_millis(3);
const MAX_WAIT: Duration = Duration::from_millis(12);
/// Past this many waiting items the database is not keeping up, and more are refused.
const QUEUE: usize = 20_000;

/// The batch failed, and so may or may not have had its effect; or too many items were waiting.
#[derive(Debug, Clone, Copy, thiserror::Error)]
#[error("the database is unavailable; try again")]
pub struct BatchError;

pub struct Batcher<Item, Output> {
    /// Each item comes with whom to tell, and the span under which to show the batch.
    queue: mpsc::Sender<(Item, oneshot::Sender<Output>, Option<SpanContext>)>,
}

impl<Item: Send + 'static, Output: Send + 'static> Batcher<Item, Output> {
    /// Starts a task that ends when the last clone is dropped. `run` gives the outputs in the order of the items, or
    /// none if it fails.
    pub fn start<Run>(max_items: usize, mut run: impl FnMut(Vec<Item>) -> Run + Send + 'static) -> Self
    where
        Run: Future<Output = Vec<Output>> + Send,
    {
        let (queue, mut waiting) = mpsc::channel(QUEUE);
        tokio::spawn(async move {
            let mut batch = Vec::new();
            let (mut expected, mut deadline) = (0, Instant::now());
            while waiting.recv_many(&mut batch, max_items).await > 0 {
                let gather = async {
                    while let Some(missing @ 1..) = usize::checked_sub(expected, batch.len())
                        && waiting.recv_many(&mut batch, missing).await > 0
                    {}
                };
                _ = timeout_at(deadline, gather).await;
                let size = batch.len();
                let (items, waiters, spans): (_, Vec<oneshot::Sender<Output>>, Vec<_>) =
                    batch.drain(..).collect();
                let running =
                    async { run(items).await }.with_context(shared::context(spans.into_iter().flatten()));
                // A panic must cost one batch, and not every later one.
                let outputs = AssertUnwindSafe(running).catch_unwind().await.unwrap_or_default();
                expected = max_items.min(size + waiting.len());
                deadline = Instant::now() + (WAIT_FOR_EACH * expected as u32).clamp(MIN_WAIT, MAX_WAIT);
                waiters.into_iter().zip(outputs).for_each(|(waiter, output)| _ = waiter.send(output));
            }
        });
        Self { queue }
    }

    /// The item is queued at once, and its batch runs even if the future is dropped.
    pub fn submit(&self, item: Item) -> impl Future<Output = Result<Output, BatchError>> + use<Item, Output> {
        let (waiter, output) = oneshot::channel();
        // If it is refused, the waiter is dropped with it.
        _ = self.queue.try_send((item, waiter, shared::sampled_span()));
        async { output.await.map_err(|_| BatchError) }
    }
}

impl<Item, Output> Clone for Batcher<Item, Output> {
    fn clone(&self) -> Self {
        Self { queue: self.queue.clone() }
    }
}
