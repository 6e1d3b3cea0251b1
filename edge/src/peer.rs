//! What is known of the client on one connection: whether it has shown a token, and what it is late with.

use std::{sync::Arc, time::Duration};

use doorward_quota::{MemoryBudget, Reservation, SMALL_BYTES};
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, sleep_until},
};
use tokio_util::sync::CancellationToken;

/// For a request's headers, from the start of the connection or else from their first byte.
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
/// A large reply gets as long as headers do, and a second more for each of this many bytes.
const MIN_BYTES_PER_SECOND: usize = 100_000;
/// The owner of what everyone without a token has sent.
const ANONYMOUS: &str = "";

/// An extension of each request.
pub struct Peer {
    /// Cancelled once a request has shown a valid token.
    pub authenticated: CancellationToken,
    state: Mutex<State>,
    budget: MemoryBudget,
    over_budget: Notify,
}

struct State {
    phase: Phase,
    /// For the client to take a large reply.
    reply_deadline: Option<Instant>,
    /// The bytes of the current request, while the client has shown no token.
    received: usize,
    reservation: Reservation,
}

#[derive(Clone, Copy)]
enum Phase {
    Idle,
    ReadingHeaders { deadline: Instant },
    Serving,
}

impl Peer {
    pub fn new(budget: MemoryBudget) -> Arc<Self> {
        let phase = Phase::ReadingHeaders { deadline: Instant::now() + HEADER_TIMEOUT };
        let state = State { phase, reply_deadline: None, received: 0, reservation: budget.open(ANONYMOUS) };
        Arc::new(Self {
            authenticated: CancellationToken::new(),
            state: state.into(),
            budget,
            over_budget: Notify::new(),
        })
    }

    pub fn set_authenticated(&self) {
        self.authenticated.cancel();
    }

    /// Whether the client has now sent too much.
    pub fn on_read(&self, bytes: usize) -> bool {
        let state = &mut *self.state.lock();
        if let (Phase::Idle, 1..) = (state.phase, bytes) {
            state.phase = Phase::ReadingHeaders { deadline: Instant::now() + HEADER_TIMEOUT };
        }
        state.received = if self.authenticated.is_cancelled() { 0 } else { state.received + bytes };
        state.reservation.resize(state.received.saturating_sub(SMALL_BYTES));
        let is_over_budget = state.reservation.bytes() > 0 && self.budget.is_overdrawn(ANONYMOUS);
        if is_over_budget {
            self.over_budget.notify_one();
        }
        is_over_budget
    }

    pub fn on_request(&self) {
        self.state.lock().phase = Phase::Serving;
    }

    pub fn on_response(&self) {
        let state = &mut *self.state.lock();
        (state.phase, state.received) = (Phase::Idle, 0);
        state.reservation.resize(0);
    }

    /// The client must take this many bytes in time, and the guard be dropped.
    pub fn await_reading(self: &Arc<Self>, bytes: usize) -> ReadingGuard {
        let allowed = HEADER_TIMEOUT + Duration::from_secs((bytes / MIN_BYTES_PER_SECOND) as u64);
        self.state.lock().reply_deadline = Some(Instant::now() + allowed);
        ReadingGuard(self.clone())
    }

    /// Returns when the connection is to be cut, and says why.
    pub async fn misbehaves(&self) -> &'static str {
        let late = async {
            loop {
                let State { phase, reply_deadline, .. } = *self.state.lock();
                let header_deadline =
                    if let Phase::ReadingHeaders { deadline } = phase { Some(deadline) } else { None };
                // No new deadline is nearer than this, so nothing needs to wake it when one is set.
                let next_look = Instant::now() + HEADER_TIMEOUT;
                match header_deadline.into_iter().chain(reply_deadline).min() {
                    Some(deadline) if deadline <= Instant::now() => return,
                    deadline => sleep_until(deadline.map_or(next_look, |it| it.min(next_look))).await,
                }
            }
        };
        tokio::select! {
            biased;
            () = late => "the client is too slow",
            () = self.over_budget.notified() => "clients without a token have sent too much",
        }
    }
}

pub struct ReadingGuard(Arc<Peer>);

impl Drop for ReadingGuard {
    fn drop(&mut self) {
        self.0.state.lock().reply_deadline = None;
    }
}
