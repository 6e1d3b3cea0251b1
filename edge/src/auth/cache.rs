//! A cache whose entries are gone within a second of being revoked.

use std::{collections::HashSet, sync::Arc, time::Duration};

use aws_lc_rs::digest;
use doorward_proto::tokens::v1::WatchRevocationsResponse;
use parking_lot::RwLock;
use quick_cache::sync::Cache;
use tokio::{sync::OnceCell, time::Instant};

/// How long word from the tokens service counts as current. The rest of the second is for its journey.
const FRESH_FOR: Duration = Duration::from_millis(750);
const MAX_ENTRIES: usize = 50_000;
const MAX_SHARED_LOOKUPS: usize = 1024;

/// A hash, so that the cache holds no token and every key has one size.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub struct Key([u8; digest::SHA256_OUTPUT_LEN]);

impl Key {
    pub fn new(owner: &str, secret: impl AsRef<[u8]>) -> Self {
        let input = [&owner.len().to_le_bytes(), owner.as_bytes(), secret.as_ref()].concat();
        let mut key = [0; _];
        key.copy_from_slice(digest::digest(&digest::SHA256, &input).as_ref());
        Self(key)
    }
}

pub trait Revocable {
    fn depends_on(&self, ids: &HashSet<&str>) -> bool;

    fn has_expired(&self) -> bool {
        false
    }
}

/// An answer, with the revocation counter as it stood before the answer was read.
pub struct Versioned<V> {
    pub value: V,
    pub revision: u64,
}

/// Fresh while messages from the revocation stream keep coming, and stale otherwise. A stale cache answers nothing
/// and keeps nothing; the next message empties it and makes it fresh. Errors are never kept, so invented tokens
/// cannot push out real ones.
pub struct RevocableCache<V, E> {
    entries: Cache<Key, Arc<V>>,
    lookups: Cache<Key, Arc<Lookup<V, E>>>,
    /// Held while `entries` is used, so that an insertion cannot slip past the message that revokes it.
    heartbeat: RwLock<Option<Heartbeat>>,
}

#[derive(Clone, Copy)]
struct Heartbeat {
    revision: u64,
    at: Instant,
}

/// A question under way, whose answer all who ask meanwhile share.
struct Lookup<V, E> {
    started: Instant,
    answer: OnceCell<Result<Arc<V>, E>>,
}

fn fresh(heartbeat: Option<Heartbeat>) -> Option<Heartbeat> {
    heartbeat.filter(|heartbeat| heartbeat.at.elapsed() < FRESH_FOR)
}

impl<V: Revocable, E: Clone> RevocableCache<V, E> {
    pub fn new() -> Self {
        Self {
            entries: Cache::new(MAX_ENTRIES),
            lookups: Cache::new(MAX_SHARED_LOOKUPS),
            heartbeat: RwLock::new(None),
        }
    }

    pub fn is_fresh(&self) -> bool {
        fresh(*self.heartbeat.read()).is_some()
    }

    pub async fn get_or_fetch<F>(&self, key: Key, fetch: impl FnOnce() -> F) -> Result<Arc<V>, E>
    where
        F: Future<Output = Result<Versioned<V>, E>>,
    {
        match self.get(key) {
            Some(value) => Ok(value),
            // Boxed, so that a hit does not carry a gRPC call's state around.
            None => Box::pin(self.look_up(key, fetch())).await,
        }
    }

    fn get(&self, key: Key) -> Option<Arc<V>> {
        let heartbeat = self.heartbeat.read();
        fresh(*heartbeat)?;
        self.entries.get(&key).filter(|value| !value.has_expired())
    }

    async fn look_up(
        &self,
        key: Key,
        fetch: impl Future<Output = Result<Versioned<V>, E>>,
    ) -> Result<Arc<V>, E> {
        // An older question may have been answered before a revocation that is by now due.
        self.lookups.remove_if(&key, |lookup| lookup.started.elapsed() >= FRESH_FOR);
        let Ok(lookup) = self.lookups.get_or_insert_with(&key, || {
            Ok::<_, std::convert::Infallible>(Arc::new(Lookup {
                started: Instant::now(),
                answer: OnceCell::new(),
            }))
        });
        let ask = || async {
            let answer = fetch.await.map(|versioned| self.insert_if_current(key, versioned));
            self.lookups.remove_if(&key, |current| Arc::ptr_eq(current, &lookup));
            answer
        };
        lookup.answer.get_or_init(ask).await.clone()
    }

    /// Keeps the answer, unless it has expired or a revocation that it knows nothing of has already gone by.
    pub fn insert_if_current(&self, key: Key, Versioned { value, revision }: Versioned<V>) -> Arc<V> {
        let value = Arc::new(value);
        let heartbeat = self.heartbeat.read();
        if !value.has_expired() && fresh(*heartbeat).is_some_and(|heartbeat| revision >= heartbeat.revision) {
            self.entries.insert(key, value.clone());
        }
        value
    }

    pub fn remove(&self, key: Key) {
        self.entries.remove(&key);
        self.lookups.remove(&key);
    }

    /// Takes in the stream's next message, or `None` when the stream has broken.
    pub fn apply(&self, message: Option<&WatchRevocationsResponse>) {
        let mut heartbeat = self.heartbeat.write();
        if let Some(message) = message {
            if message.reset || fresh(*heartbeat).is_none() {
                self.entries.clear();
            } else if !message.ids.is_empty() {
                let ids = message.ids.iter().map(String::as_str).collect();
                self.entries.retain(|_, value| !value.depends_on(&ids));
            }
        }
        *heartbeat = message.map(|message| Heartbeat { revision: message.revision, at: Instant::now() });
    }
}
