//! The connected replicas of one role, and whose turn it is.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::{sync::watch, time::timeout};

use super::connection::{Connection, Health};

/// How long a call waits when there is no replica: enough to find one that has just started.
const MAX_WAIT: Duration = Duration::from_secs(2);

type Known = Vec<(Arc<Connection>, Health)>;

#[derive(Clone)]
pub struct Replicas {
    known: watch::Sender<Known>,
    turn: Arc<AtomicUsize>,
}

impl Replicas {
    pub fn new() -> Self {
        Self { known: watch::Sender::default(), turn: Arc::default() }
    }

    /// Adds a replica, or changes what is known of its health.
    pub fn set_health(&self, connection: &Arc<Connection>, health: Health) {
        self.known.send_if_modified(|known| {
            match known.iter_mut().find(|(it, _)| Arc::ptr_eq(it, connection)) {
                Some((_, before)) => std::mem::replace(before, health) != health,
                None => {
                    known.push((connection.clone(), health));
                    true
                }
            }
        });
    }

    pub fn remove(&self, connection: &Arc<Connection>) {
        self.known.send_modify(|known| known.retain(|(it, _)| !Arc::ptr_eq(it, connection)));
    }

    /// The healthiest take turns. If none is well, one is tried anyway: its own error says more than ours could.
    pub async fn choose(&self) -> Option<Arc<Connection>> {
        let next = |known: &Known| {
            let best = known.iter().map(|(_, health)| *health).max()?;
            let mut candidates = known.iter().filter(|(_, health)| *health == best);
            let turn = self.turn.fetch_add(1, Relaxed) % candidates.clone().count();
            candidates.nth(turn).map(|(connection, _)| connection.clone())
        };
        if let Some(connection) = next(&self.known.borrow()) {
            return Some(connection);
        }
        let mut known = self.known.subscribe();
        next(&*timeout(MAX_WAIT, known.wait_for(|known| !known.is_empty())).await.ok()?.ok()?)
    }

    /// Returns once `connection` has fallen silent while another replica answers.
    pub async fn has_better_than(&self, connection: &Arc<Connection>) {
        let has_alternative = |known: &Known| {
            known.iter().any(|(it, health)| Arc::ptr_eq(it, connection) && *health == Health::Silent)
                && known.iter().any(|(_, health)| *health > Health::Silent)
        };
        _ = self.known.subscribe().wait_for(has_alternative).await;
    }
}
