//! What the tools service says during one call, and who may cut it short.

use std::{collections::HashMap, panic::AssertUnwindSafe, sync::Arc};

use doorward_channel::{Channel, FinishOnDrop, NotSent};
use doorward_json::RawJson;
use doorward_proto::tools::v1::{CallToolRequest, CallToolResponse};
use futures_util::{
    StreamExt as _, TryFutureExt as _, TryStreamExt as _,
    future::OptionFuture,
    stream::{self, BoxStream},
};
use opentelemetry::context::FutureExt as _;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::task::TaskTracker;

use super::error::RequestError;

pub type Events = BoxStream<'static, Result<CallToolResponse, RequestError>>;

/// The legacy calls under way on this replica, by session and request id.
#[derive(Clone, Default)]
pub struct Cancellations(Arc<Mutex<HashMap<String, Arc<Notify>>>>);

pub struct Cancellable {
    all: Cancellations,
    key: String,
    cancelled: Arc<Notify>,
}

/// Nothing is sent until it is polled.
pub fn start(tools: Channel, request: CallToolRequest) -> Events {
    let call = async move {
        match tools.call_tool(request).await {
            Ok(events) => Ok(events.map_err(RequestError::outcome_unknown)),
            Err(status) if NotSent::explains(&status) => Err(RequestError::unavailable(status)),
            Err(status) => Err(RequestError::outcome_unknown(status)),
        }
    };
    let events = AssertUnwindSafe(call.try_flatten_stream()).catch_unwind();
    events.map(|event| event.unwrap_or_else(|_| Err(RequestError::outcome_unknown("it panicked")))).boxed()
}

/// The same events, from a call that goes on when they are dropped.
pub fn detach(events: Events, tasks: &TaskTracker, cancellable: Option<Cancellable>) -> Events {
    let events = stream::unfold(Some((events, cancellable)), async |state| {
        let (mut events, cancellable) = state?;
        let cancelled = OptionFuture::from(cancellable.as_ref().map(|it| it.cancelled.notified()));
        tokio::select! {
            biased;
            event = events.next() => Some((event?, Some((events, cancellable)))),
            Some(()) = cancelled => Some((Err(RequestError::Cancelled), None)),
        }
    });
    FinishOnDrop::new(events.with_current_context(), tasks).boxed()
}

pub async fn next(events: &mut Events) -> Result<CallToolResponse, RequestError> {
    events.next().await.unwrap_or_else(|| Err(RequestError::outcome_unknown("the reply ended early")))
}

impl Cancellations {
    pub fn register(&self, session: &str, id: RawJson<'_>) -> Cancellable {
        let (key, cancelled) = (key(session, id), Arc::new(Notify::new()));
        self.0.lock().insert(key.clone(), Arc::clone(&cancelled));
        Cancellable { all: self.clone(), key, cancelled }
    }

    pub fn cancel(&self, session: &str, id: RawJson<'_>) {
        if let Some(cancelled) = self.0.lock().get(&key(session, id)) {
            cancelled.notify_one();
        }
    }
}

impl Drop for Cancellable {
    fn drop(&mut self) {
        self.all.0.lock().remove(&self.key);
    }
}

fn key(session: &str, id: RawJson<'_>) -> String {
    [session, id.get()].join(" ")
}
