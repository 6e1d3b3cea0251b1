//! Subscriptions to single resources, whose source says when they change.

use std::{collections::HashMap, sync::Arc, time::Duration};

use doorward_channel::Channel;
use doorward_proto::tools::v1::{Action, CallToolRequest, CallToolResponse, call_tool_response::Answer};
use futures_util::{
    StreamExt as _,
    stream::{self, BoxStream},
};
use parking_lot::Mutex;
use quick_cache::sync::Cache;
use tokio::sync::broadcast::{self, error::RecvError};
use tokio_util::task::AbortOnDropHandle;

use super::{
    error::RequestError,
    events::{self, Events},
};

/// For one session, or one `subscriptions/listen`.
pub const MAX_RESOURCES: usize = 100;
const MAX_SESSIONS: usize = 10_000;
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// A session's subscriptions end once it has had no stream to hear them on for up to this long.
const UNHEARD_LIFETIME: Duration = Duration::from_mins(10);

/// A subscription at the tools service, which is made again whenever the source ends it.
pub struct Watch {
    tools: Channel,
    request: CallToolRequest,
    events: Option<Events>,
}

impl Watch {
    /// `Err` is the answer in its place: a refusal, or an empty result if the source has no updates to give.
    pub async fn start(
        tools: &Channel,
        request: CallToolRequest,
    ) -> Result<Self, Result<CallToolResponse, RequestError>> {
        let request = CallToolRequest { action: Action::WatchResource.into(), ..request };
        let mut events = events::start(tools.clone(), request.clone());
        match events::next(&mut events).await {
            Ok(CallToolResponse { answer: Some(Answer::Message(_)), .. }) => {
                Ok(Self { tools: tools.clone(), request, events: Some(events) })
            }
            other => Err(other),
        }
    }

    pub fn uri(&self) -> &str {
        &self.request.name
    }

    /// The resource's URI, at each update.
    pub fn into_stream(self) -> BoxStream<'static, String> {
        stream::unfold(self, |mut watch| async move { Some((watch.next().await?, watch)) }).boxed()
    }

    /// Subscribing again counts as an update, since one may have been missed.
    async fn next(&mut self) -> Option<String> {
        let mut pause = FIRST_PAUSE;
        loop {
            let events =
                self.events.get_or_insert_with(|| events::start(self.tools.clone(), self.request.clone()));
            match events::next(events).await.ok().and_then(|event| event.answer) {
                Some(Answer::Message(_)) => return Some(self.request.name.clone()),
                Some(Answer::Rejection(_) | Answer::Members(_) | Answer::Link(_)) => return None,
                _ => self.events = None,
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }
}

/// Those of legacy clients, by session. Only this replica knows them.
pub struct Subscriptions(Cache<String, Arc<SessionSubscriptions>>);

struct SessionSubscriptions {
    updates: broadcast::Sender<String>,
    /// By URI.
    watches: Mutex<HashMap<String, AbortOnDropHandle<()>>>,
}

impl Default for Subscriptions {
    fn default() -> Self {
        Self(Cache::new(MAX_SESSIONS))
    }
}

impl Subscriptions {
    pub fn add(&self, session: &str, watch: Watch) -> Result<(), RequestError> {
        let session = self.of(session);
        let mut watches = session.watches.lock();
        watches.retain(|uri, task| !task.is_finished() && *uri != watch.request.name);
        if watches.len() >= MAX_RESOURCES {
            return Err(RequestError::invalid_params(format!(
                "A session has at most {MAX_RESOURCES} subscriptions."
            )));
        }
        let (uri, mut updates, sender) =
            (watch.request.name.clone(), watch.into_stream(), session.updates.clone());
        let forward = tokio::spawn(async move {
            let mut checks = tokio::time::interval(UNHEARD_LIFETIME);
            checks.tick().await;
            loop {
                tokio::select! {
                    update = updates.next() => match update {
                        Some(uri) => _ = sender.send(uri),
                        None => return,
                    },
                    _ = checks.tick() => if sender.receiver_count() == 0 { return },
                }
            }
        });
        watches.insert(uri, AbortOnDropHandle::new(forward));
        Ok(())
    }

    pub fn remove(&self, session: &str, uri: &str) {
        if let Some(session) = self.0.get(session) {
            session.watches.lock().remove(uri);
        }
    }

    pub fn end(&self, session: &str) {
        self.0.remove(session);
    }

    /// The URI of each resource that is updated from now on.
    pub fn updates(&self, session: &str) -> BoxStream<'static, String> {
        let next = |mut receiver: broadcast::Receiver<String>| async move {
            loop {
                match receiver.recv().await {
                    Ok(uri) => return Some((uri, receiver)),
                    Err(RecvError::Lagged(_)) => {}
                    Err(RecvError::Closed) => return None,
                }
            }
        };
        stream::unfold(self.of(session).updates.subscribe(), next).boxed()
    }

    fn of(&self, session: &str) -> Arc<SessionSubscriptions> {
        let new = || SessionSubscriptions { updates: broadcast::Sender::new(32), watches: Mutex::default() };
        let Ok(known) =
            self.0.get_or_insert_with(session, || Ok::<_, std::convert::Infallible>(new().into()));
        known
    }
}
