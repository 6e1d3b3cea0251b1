//! Memory that is reserved before it is used, from a share for each owner.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::{sync::Notify, time::timeout};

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
    /// A copy of the total in `accounts`, which can be read without the lock.
    reserved: AtomicUsize,
    changed: Notify,
}

#[derive(Debug, Default)]
struct Accounts {
    all: Usage,
    by_owner: HashMap<Arc<str>, Usage>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Usage {
    reserved: usize,
    /// The part that is held by reservations which are waiting for more.
    blocked: usize,
}

impl Usage {
    fn allows(self, more: usize, limit: usize) -> bool {
        self.reserved.saturating_add(more) <= limit || self.reserved == self.blocked
    }
}

impl MemoryBudget {
    pub fn new(total: usize, share: usize) -> Self {
        let (accounts, reserved, changed) = Default::default();
        Self(Arc::new(Shared { total, share, accounts, reserved, changed }))
    }

    /// A reservation of nothing yet.
    pub fn open(&self, owner: &str) -> Reservation {
        Reservation { budget: self.clone(), owner: owner.into(), bytes: 0 }
    }

    pub async fn reserve(
        &self,
        owner: &str,
        bytes: usize,
        wait: Duration,
    ) -> Result<Reservation, MemoryError> {
        let mut reservation = self.open(owner);
        timeout(wait, reservation.grow(bytes)).await.map_err(|_| MemoryError)?;
        Ok(reservation)
    }

    /// Whether `owner` holds more than a share. It takes no lock unless that much is reserved at all.
    pub fn is_overdrawn(&self, owner: &str) -> bool {
        let Shared { share, accounts, .. } = &*self.0;
        self.reserved() > *share && accounts.lock().by_owner.get(owner).is_some_and(|it| it.reserved > *share)
    }

    pub fn reserved(&self) -> usize {
        self.0.reserved.load(Relaxed)
    }

    /// Changes the owner's usage and the total alike, if `allowed` by what they are now.
    fn update_if(
        &self,
        owner: &Arc<str>,
        allowed: impl FnOnce(Usage, Usage) -> bool,
        change: impl Fn(&mut Usage),
    ) -> bool {
        let Accounts { all, by_owner } = &mut *self.0.accounts.lock();
        let mut own = by_owner.get(owner).copied().unwrap_or_default();
        if !allowed(own, *all) {
            return false;
        }
        change(&mut own);
        change(all);
        _ = if own == Usage::default() {
            by_owner.remove(owner)
        } else {
            by_owner.insert(owner.clone(), own)
        };
        self.0.reserved.store(all.reserved, Relaxed);
        true
    }

    fn update(&self, owner: &Arc<str>, change: impl Fn(&mut Usage)) {
        self.update_if(owner, |_, _| true, change);
        self.0.changed.notify_waiters();
    }
}

/// Bytes that go back to the budget when this is dropped.
#[derive(Debug)]
pub struct Reservation {
    budget: MemoryBudget,
    owner: Arc<str>,
    bytes: usize,
}

impl Reservation {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Waits for as long as it takes. If it is cancelled, the reservation stays as it was.
    pub async fn grow(&mut self, more: usize) {
        let Self { budget, owner, bytes } = self;
        let Shared { total, share, changed, .. } = &*budget.0;
        let mut blocked = Blocked::new(budget, owner, *bytes);
        loop {
            let change = changed.notified();
            let fits = |own: Usage, all: Usage| own.allows(more, *share) && all.allows(more, *total);
            let grant = |usage: &mut Usage| {
                usage.reserved += more;
                usage.blocked -= blocked.bytes;
            };
            if budget.update_if(owner, fits, grant) {
                (*bytes, blocked.bytes) = (*bytes + more, 0);
                return;
            }
            change.await;
        }
    }

    /// Gives back what was not needed, or accounts for memory that is already in use, even past the limits.
    pub fn resize(&mut self, bytes: usize) {
        let before = std::mem::replace(&mut self.bytes, bytes);
        if before != bytes {
            self.budget.update(&self.owner, |usage| usage.reserved = usage.reserved - before + bytes);
        }
    }

    /// The same data, which now holds the reservation until its last clone or slice is dropped.
    pub fn attach(self, data: Bytes) -> Bytes {
        struct Owner {
            data: Bytes,
            _reservation: Reservation,
        }
        impl AsRef<[u8]> for Owner {
            fn as_ref(&self) -> &[u8] {
                &self.data
            }
        }
        Bytes::from_owner(Owner { data, _reservation: self })
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.resize(0);
    }
}

/// Counts a reservation's bytes as blocked for as long as it waits.
struct Blocked<'a> {
    budget: &'a MemoryBudget,
    owner: &'a Arc<str>,
    bytes: usize,
}

impl<'a> Blocked<'a> {
    fn new(budget: &'a MemoryBudget, owner: &'a Arc<str>, bytes: usize) -> Self {
        if bytes > 0 {
            budget.update(owner, |usage| usage.blocked += bytes);
        }
        Self { budget, owner, bytes }
    }
}

impl Drop for Blocked<'_> {
    fn drop(&mut self) {
        if self.bytes > 0 {
            self.budget.update(self.owner, |usage| usage.blocked -= self.bytes);
        }
    }
}
