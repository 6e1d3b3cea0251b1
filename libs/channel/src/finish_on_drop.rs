//! Work that goes on when whoever waits for it leaves, at the cost of a task only if they do.

use std::{
    pin::Pin,
    task::{Context, Poll},
};

use futures_util::{
    Stream, StreamExt as _,
    stream::{BoxStream, FusedStream},
};
use tokio::runtime::Handle;
use tokio_util::task::{TaskTracker, task_tracker::TaskTrackerToken};

/// A stream that runs to its end in the background if it is dropped before that.
pub struct FinishOnDrop<T: 'static>(Option<(BoxStream<'static, T>, TaskTrackerToken)>);

impl<T> FinishOnDrop<T> {
    /// `tasks` waits for the stream's end, wherever it is reached.
    pub fn new(stream: impl Stream<Item = T> + Send + 'static, tasks: &TaskTracker) -> Self {
        Self(Some((stream.boxed(), tasks.token())))
    }
}

impl<T> Stream for FinishOnDrop<T> {
    type Item = T;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<T>> {
        // Taken out, so that a stream which panics is not polled again.
        let Some((mut stream, token)) = self.0.take() else { return Poll::Ready(None) };
        let next = stream.poll_next_unpin(context);
        if !matches!(next, Poll::Ready(None)) {
            self.0 = Some((stream, token));
        }
        next
    }
}

impl<T> FusedStream for FinishOnDrop<T> {
    fn is_terminated(&self) -> bool {
        self.0.is_none()
    }
}

impl<T> Drop for FinishOnDrop<T> {
    fn drop(&mut self) {
        if let Some((stream, token)) = self.0.take()
            && let Ok(runtime) = Handle::try_current()
        {
            token.task_tracker().spawn_on(stream.map(drop).count(), &runtime);
        }
    }
}
