//! What the tools service says during one call, and who may cut it short.

use std::{
    collections::HashMap,
    panic::AssertUnwindSafe,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use doorward_channel::{Channel, FinishOnDrop, NotSent};
use doorward_proto::tools::v1::{CallToolRequest, CallToolResponse, tool_service_client::ToolServiceClient};
use futures_util::{
    StreamExt as _, TryFutureExt as _, TryStreamExt as _,
    future::OptionFuture,
    stream::{self, BoxStream},
};
use opentelemetry::context::FutureExt as _;
use serde_json::value::RawValue;
use tokio::sync::Notify;
use tokio_util::task::TaskTracker;

use super::failure::Failure;

pub type Events = BoxStream<'static, Result<CallToolResponse, Failure>>;

/// The legacy calls under way on this replica, by session and request id.
#[derive(Clone, Default)]
pub struct Cancellations(Arc<Mutex<HashMap<String, Arc<Notify>>>>);

pub struct Cancellable {
    all: Cancellations,
    key: String,
    cancelled: Arc<Notify>,
}

/// Nothing is sent until it is polled.
pub fn start(mut tools: ToolServiceClient<Channel>, request: CallToolRequest) -> Events {
    let call = async move {
        match tools.call_tool(request).await {
            Ok(events) => Ok(events.into_inner().map_err(Failure::call_in_doubt)),
            Err(status) if NotSent::explains(&status) => Err(Failure::unavailable(status)),
            Err(status) => Err(Failure::call_in_doubt(status)),
        }
    };
    let events = AssertUnwindSafe(call.try_flatten_stream()).catch_unwind();
    events.map(|event| event.unwrap_or_else(|_| Err(Failure::call_in_doubt("it panicked")))).boxed()
}

/// The same events, from a call that goes on when they are dropped.
pub fn detach(events: Events, tasks: &TaskTracker, cancellable: Option<Cancellable>) -> Events {
    let events = stream::unfold(Some((events, cancellable)), async |state| {
        let (mut events, cancellable) = state?;
        let cancelled = OptionFuture::from(cancellable.as_ref().map(|it| it.cancelled.notified()));
        tokio::select! {
            biased;
            event = events.next() => Some((event?, Some((events, cancellable)))),
            Some(()) = cancelled => Some((Err(Failure::Cancelled), None)),
        }
    });
    FinishOnDrop::new(events.with_current_context(), tasks).boxed()
}

pub async fn next(events: &mut Events) -> Result<CallToolResponse, Failure> {
    events.next().await.unwrap_or_else(|| Err(Failure::call_in_doubt("the reply ended early")))
}

impl Cancellations {
    pub fn enter(&self, session: &str, id: &RawValue) -> Cancellable {
        let (key, cancelled) = (key(session, id), Arc::new(Notify::new()));
        self.lock().insert(key.clone(), Arc::clone(&cancelled));
        Cancellable { all: self.clone(), key, cancelled }
    }

    pub fn cancel(&self, session: &str, id: &RawValue) {
        if let Some(cancelled) = self.lock().get(&key(session, id)) {
            cancelled.notify_one();
        }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Arc<Notify>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Cancellable {
    fn drop(&mut self) {
        self.all.lock().remove(&self.key);
    }
}

fn key(session: &str, id: &RawValue) -> String {
    [session, id.get()].join(" ")
}
