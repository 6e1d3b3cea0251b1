//! What lets any replica take up what another has begun.

use std::sync::Arc;

use doorward_support::{Clock, Keyring, db::Database};
use tokio::sync::Semaphore;

use super::{mailbox::Mailbox, seal::Sealer};

/// A call that waits for its client holds no place at its source, so they are counted apart.
const MAX_SUSPENDED_CALLS: usize = 1_000;

pub struct Relay {
    /// For what a client carries.
    pub sealer: Sealer,
    /// For what it cannot.
    pub mailbox: Mailbox,
    pub suspensions: Arc<Semaphore>,
}

impl Relay {
    pub fn new(db: Database, keyring: Keyring, clock: Clock) -> Self {
        Self {
            sealer: Sealer::new(keyring.clone(), clock.clone()),
            mailbox: Mailbox::new(db, keyring, clock),
            suspensions: Semaphore::new(MAX_SUSPENDED_CALLS).into(),
        }
    }
}
