//! Sorts the messages of one stream by the request that each is about. stdio and HTTP+SSE have one stream for all.
//!
//! A log message or a server's request does not say which call it belongs to, and may be late. So it is passed on only
//! while everything that was ever sent to the server was one person's.

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use memchr::memmem;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{broadcast, mpsc};

use crate::upstream::{
    error::UpstreamError,
    mcp::message::{Event, Message, Requester, Response},
};

/// Past this many, a request misses messages, since one slow client must not hold up the stream.
const QUEUED_MESSAGES: usize = 256;
const QUEUED_ANNOUNCEMENTS: usize = 32;
const IS_SHARED: &str = "This process serves several people, so it is not known whom to ask. Its operator can set \
                         `per_person = true`.";

pub struct Router(Mutex<State>);

struct State {
    /// By id, which is also their order.
    pending: BTreeMap<u64, Pending>,
    users: Users,
    /// Or why the stream has ended.
    announcements: Result<broadcast::Sender<Bytes>, UpstreamError>,
    responses: u64,
}

enum Users {
    Nobody,
    One { workspace_id: String, subject: String },
    Several,
}

struct Pending {
    events: mpsc::Sender<Result<Event, UpstreamError>>,
    progress_token: Option<Value>,
    takes_unattributed: bool,
    max_bytes: usize,
}

/// A request's place at the router, until it is dropped.
pub struct Registration {
    router: Arc<Router>,
    id: u64,
    events: mpsc::Receiver<Result<Event, UpstreamError>>,
}

impl Default for Router {
    fn default() -> Self {
        let announcements = Ok(broadcast::Sender::new(QUEUED_ANNOUNCEMENTS));
        Self(Mutex::new(State {
            pending: BTreeMap::new(),
            users: Users::Nobody,
            announcements,
            responses: 0,
        }))
    }
}

impl Router {
    pub fn register(
        self: &Arc<Self>,
        id: u64,
        progress_token: Option<Value>,
        Requester { caller, takes_unattributed }: Requester<'_>,
        max_bytes: usize,
    ) -> Result<Registration, UpstreamError> {
        let mut state = self.0.lock();
        state.announcements.as_ref().map_err(|error| error.clone().before_sending())?;
        match (&state.users, caller) {
            (_, None) => {}
            (Users::One { workspace_id, subject }, Some(caller))
                if *workspace_id == caller.workspace_id && *subject == caller.subject => {}
            (Users::Nobody, Some(caller)) => {
                let (workspace_id, subject) = (caller.workspace_id.clone(), caller.subject.clone());
                state.users = Users::One { workspace_id, subject };
            }
            _ => state.users = Users::Several,
        }
        let (sender, events) = mpsc::channel(QUEUED_MESSAGES);
        state.pending.insert(id, Pending { events: sender, progress_token, takes_unattributed, max_bytes });
        Ok(Registration { router: Arc::clone(self), id, events })
    }

    /// Takes `message`, which was parsed from `bytes`. It returns the response to a request that nobody was given.
    pub fn route(&self, message: &Message<'_>, bytes: &Bytes) -> Option<Value> {
        let Some(method) = message.method.as_deref() else {
            let outcome = message.outcome(bytes);
            self.finish(message.own_id()?, |max_bytes| match bytes.len() > max_bytes {
                true => Err(UpstreamError::TooLarge(max_bytes)),
                false => Ok(Event::Response(Response::new(outcome).into())),
            });
            return None;
        };
        let params = message.params();
        let state = self.0.lock();
        let is_shared = matches!(state.users, Users::Several);
        let subscription = params["_meta"].get("io.modelcontextprotocol/subscriptionId");
        let mut pending = state.pending.values();
        let addressee = match (subscription, method) {
            (Some(id), _) => id.as_u64().and_then(|id| state.pending.get(&id)),
            (_, "notifications/progress") => {
                pending.find(|it| it.progress_token.as_ref() == Some(&params["progressToken"]))
            }
            _ if message.is_announcement() => {
                state.announcements.iter().for_each(|listeners| _ = listeners.send(bytes.clone()));
                None
            }
            _ => pending.rfind(|it| it.takes_unattributed && !is_shared && method != "ping"),
        };
        // The last place is for the response.
        match addressee.filter(|it| it.events.capacity() > 1) {
            Some(it) if it.events.try_send(Ok(Event::Message(bytes.clone()))).is_ok() => None,
            _ => message.default_response(if is_shared { IS_SHARED } else { "There is nobody to ask." }),
        }
    }

    /// The largest message that any request under way would take.
    pub fn max_bytes(&self) -> usize {
        self.0.lock().pending.values().map(|it| it.max_bytes).max().unwrap_or_default()
    }

    /// Fails the request whose id is in `piece`, an end of a message that is too large to read. Ids are long, and
    /// SDKs write them first or last.
    pub fn fail_too_large(&self, piece: &[u8]) {
        let is_named = |id: &u64| memmem::find(piece, id.to_string().as_bytes()).is_some();
        let named = self.0.lock().pending.keys().copied().find(is_named);
        if let Some(id) = named {
            self.finish(id, |max_bytes| Err(UpstreamError::TooLarge(max_bytes)));
        }
    }

    fn finish(&self, id: u64, last: impl FnOnce(usize) -> Result<Event, UpstreamError>) {
        let mut state = self.0.lock();
        state.responses += 1;
        if let Some(Pending { events, max_bytes, .. }) = state.pending.remove(&id) {
            _ = events.try_send(last(max_bytes));
        }
    }

    /// How many the server has given.
    pub fn responses(&self) -> u64 {
        self.0.lock().responses
    }

    /// `None` once the stream has ended.
    pub fn announcements(&self) -> Option<broadcast::Receiver<Bytes>> {
        self.0.lock().announcements.as_ref().ok().map(broadcast::Sender::subscribe)
    }

    /// Fails each request that is under way, and any later one.
    pub fn close(&self, error: UpstreamError) {
        let mut state = self.0.lock();
        std::mem::take(&mut state.pending)
            .into_values()
            .for_each(|it| _ = it.events.try_send(Err(error.clone())));
        state.announcements = Err(error);
    }
}

impl Registration {
    pub async fn next(&mut self) -> Result<Event, UpstreamError> {
        self.events.recv().await.unwrap_or(Err(UpstreamError::Broken))
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.router.0.lock().pending.remove(&self.id);
    }
}
