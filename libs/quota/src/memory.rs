//! Memory that is reserved before it is used, from a share for each owner.

use std::{
    collections::HashMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::{sync::Notify, time::timeout};

/// Up to this size nothing is reserved. The limits on requests and connections bound how many such pieces there are.
pub const SMALL_BYTES: usize = 16 << 10;

/// An owner gets this part of a share however much the others hold.
const GUARANTEED_FRACTION: usize = 256;

/// Whose share a reservation is from. It is the hash of a name, so that making one allocates nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Owner(u64);

impl<T: AsRef<str> + ?Sized> From<&T> for Owner {
    fn from(name: &T) -> Self {
        Self(BuildHasherDefault::<DefaultHasher>::default().hash_one(name.as_ref()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("too much memory is in use by other large requests and replies")]
pub struct MemoryError;

/// A number of bytes, of which no owner gets more than a share. Its clones are the same budget.
///
/// A reservation that does not fit waits for others to end. If none could end, because all the others are waiting
/// too or there are none, it goes over the limit instead. So nothing deadlocks, and the largest job that other
/// limits allow can always run by itself.
#[derive(Clone, Debug)]
pub struct MemoryBudget(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    total: usize,
    share: usize,
    accounts: Mutex<Accounts>,
    /// Copies of the totals in `accounts`, which can be read without the lock.
    reserved: AtomicUsize,
    waiting: AtomicUsize,
    changed: Notify,
}

#[derive(Debug, Default)]
struct Accounts {
    all: Usage,
    by_owner: HashMap<Owner, Usage>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Usage {
    reserved: usize,
    /// The part that is held by reservations which are waiting for more.
    blocked: usize,
    /// How many are waiting.
    waiting: usize,
}

impl Usage {
    /// `own` is what the asker holds and is not counted as blocked.
    fn allows(self, more: usize, own: usize, limit: usize) -> bool {
        self.reserved.saturating_add(more) <= limit || self.reserved == self.blocked + own
    }
}

impl MemoryBudget {
    pub fn new(total: usize, share: usize) -> Self {
        let (accounts, reserved, waiting, changed) = Default::default();
        Self(Arc::new(Shared { total, share, accounts, reserved, waiting, changed }))
    }

    /// A reservation of nothing yet.
    pub fn open(&self, owner: impl Into<Owner>) -> Reservation {
        Reservation { budget: self.clone(), owner: owner.into(), bytes: 0 }
    }

    pub async fn reserve(
        &self,
        owner: impl Into<Owner>,
        bytes: usize,
        wait: Duration,
    ) -> Result<Reservation, MemoryError> {
        let mut reservation = self.open(owner);
        timeout(wait, reservation.grow(bytes)).await.map_err(|_| MemoryError)?;
        Ok(reservation)
    }

    /// Accounts for memory that is already in use, even past the limits.
    pub fn charge(&self, owner: impl Into<Owner>, bytes: usize) -> Reservation {
        let mut reservation = self.open(owner);
        reservation.resize(bytes);
        reservation
    }

    /// Returns once an eighth of the owner's share is free, and nothing of theirs is waiting for more.
    pub async fn wait_for_room(&self, owner: impl Into<Owner>, wait: Duration) -> Result<(), MemoryError> {
        let most = self.0.share - self.0.share / 8;
        if self.reserved() <= most && self.0.waiting.load(Relaxed) == 0 {
            return Ok(());
        }
        let owner = owner.into();
        let room = async {
            loop {
                let change = self.0.changed.notified();
                let usage = self.usage_of(owner);
                if usage.reserved <= most && usage.waiting == 0 {
                    return;
                }
                change.await;
            }
        };
        Box::pin(timeout(wait, room)).await.map_err(|_| MemoryError)
    }

    /// Whether what could not wait has taken the owner past twice a share.
    pub fn is_overdrawn(&self, owner: impl Into<Owner>) -> bool {
        self.reserved() > 2 * self.0.share && self.usage_of(owner.into()).reserved > 2 * self.0.share
    }

    fn usage_of(&self, owner: Owner) -> Usage {
        self.0.accounts.lock().by_owner.get(&owner).copied().unwrap_or_default()
    }

    /// For work that would go over the limit by itself, and whose size no other limit bounds: half of the total.
    pub fn largest_job(&self) -> usize {
        self.0.total / 2
    }

    pub fn reserved(&self) -> usize {
        self.0.reserved.load(Relaxed)
    }

    /// Changes the owner's usage and the total alike, if `allowed` by what they are now.
    fn update_if(
        &self,
        owner: Owner,
        allowed: impl FnOnce(Usage, Usage) -> bool,
        change: impl Fn(&mut Usage),
    ) -> bool {
        let Accounts { all, by_owner } = &mut *self.0.accounts.lock();
        let mut own = by_owner.get(&owner).copied().unwrap_or_default();
        if !allowed(own, *all) {
            return false;
        }
        change(&mut own);
        change(all);
        _ = if own == Usage::default() { by_owner.remove(&owner) } else { by_owner.insert(owner, own) };
        self.0.reserved.store(all.reserved, Relaxed);
        self.0.waiting.store(all.waiting, Relaxed);
        true
    }

    fn update(&self, owner: Owner, change: impl Fn(&mut Usage)) {
        self.update_if(owner, |_, _| true, change);
        self.0.changed.notify_waiters();
    }
}

/// Bytes that go back to the budget when this is dropped.
#[derive(Debug)]
pub struct Reservation {
    budget: MemoryBudget,
    owner: Owner,
    bytes: usize,
}

impl Reservation {
    pub fn budget(&self) -> &MemoryBudget {
        &self.budget
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Waits for as long as it takes. If it is cancelled, the reservation stays as it was.
    pub async fn grow(&mut self, more: usize) {
        let (budget, owner, held) = (&self.budget, self.owner, self.bytes);
        let Shared { total, share, changed, .. } = &*budget.0;
        let mut waiter = None;
        loop {
            let (change, running) = (changed.notified(), if waiter.is_some() { 0 } else { held });
            let fits = |own: Usage, all: Usage| {
                let is_modest = own.reserved.saturating_add(more) <= share / GUARANTEED_FRACTION;
                is_modest || (own.allows(more, running, *share) && all.allows(more, running, *total))
            };
            if budget.update_if(owner, fits, |usage| usage.reserved += more) {
                self.bytes += more;
                return;
            }
            // Only after a refusal, so that one which has gone over the limit keeps its lead until it ends.
            waiter.get_or_insert_with(|| Waiter::new(budget, owner, held));
            change.await;
        }
    }

    /// Never waits, and may go past the limits.
    pub fn resize(&mut self, bytes: usize) {
        let before = std::mem::replace(&mut self.bytes, bytes);
        if before != bytes {
            self.budget.update(self.owner, |usage| usage.reserved = usage.reserved - before + bytes);
        }
    }
}

/// The same data, which now keeps `guard` until its last clone or slice is dropped.
pub fn attach(data: Bytes, guard: impl Send + 'static) -> Bytes {
    struct Guarded<T>(Bytes, T);

    impl<T> AsRef<[u8]> for Guarded<T> {
        fn as_ref(&self) -> &[u8] {
            &self.0
        }
    }
    Bytes::from_owner(Guarded(data, guard))
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.resize(0);
    }
}

/// Counts a reservation as waiting, and its bytes as blocked.
struct Waiter<'a> {
    budget: &'a MemoryBudget,
    owner: Owner,
    bytes: usize,
}

impl<'a> Waiter<'a> {
    fn new(budget: &'a MemoryBudget, owner: Owner, bytes: usize) -> Self {
        budget.update(owner, |usage| {
            (usage.waiting, usage.blocked) = (usage.waiting + 1, usage.blocked + bytes)
        });
        Self { budget, owner, bytes }
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let bytes = self.bytes;
        self.budget.update(self.owner, |usage| {
            (usage.waiting, usage.blocked) = (usage.waiting - 1, usage.blocked - bytes)
        });
    }
}
