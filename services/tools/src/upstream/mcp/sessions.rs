//! The sessions that a replica has with remote servers. Each belongs to one client of one person.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use quick_cache::sync::Cache;

use super::session::{Session, SessionError};

const MAX_SESSIONS: usize = 10_000;
const IDLE_LIFETIME: Duration = Duration::from_secs(30 * 60);
const SWEEP_EVERY: Duration = Duration::from_secs(60);

pub struct Sessions {
    open: Cache<String, Entry>,
    swept: Mutex<Instant>,
}

#[derive(Clone)]
struct Entry {
    session: Arc<Session>,
    used: Arc<Mutex<Instant>>,
}

impl Default for Sessions {
    fn default() -> Self {
        Self { open: Cache::new(MAX_SESSIONS), swept: Mutex::new(Instant::now()) }
    }
}

impl Sessions {
    pub async fn get(
        &self,
        key: &str,
        open: impl Future<Output = Result<Session, SessionError>>,
    ) -> Result<Arc<Session>, SessionError> {
        let open = async {
            self.sweep();
            open.await.map(|session| Entry::new(session.into()))
        };
        let Entry { session, used } = self.open.get_or_insert_async(key, open).await?;
        *used.lock() = Instant::now();
        Ok(session)
    }

    /// Unless another call has replaced it already.
    pub fn forget(&self, key: &str, session: &Arc<Session>) {
        self.open.remove_if(key, |known| Arc::ptr_eq(&known.session, session));
    }

    /// Takes back a session that was forgotten for a fault of the credential.
    pub fn restore(&self, key: &str, session: Arc<Session>) {
        if self.open.peek(key).is_none() {
            self.open.insert(key.to_owned(), Entry::new(session));
        }
    }

    fn sweep(&self) {
        let mut swept = self.swept.lock();
        if swept.elapsed() >= SWEEP_EVERY {
            *swept = Instant::now();
            self.open.retain(|_, it| {
                it.used.lock().elapsed() < IDLE_LIFETIME || Arc::strong_count(&it.session) > 1
            });
        }
    }
}

impl Entry {
    fn new(session: Arc<Session>) -> Self {
        Self { session, used: Mutex::new(Instant::now()).into() }
    }
}
