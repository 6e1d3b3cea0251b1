//! Caps the calls under way at one source, so that a slow one cannot take every slot of the process.

use std::{num::NonZeroU32, time::Duration};

use tokio::sync::{Semaphore, SemaphorePermit};

/// Enough to ride out a burst. A call that waits holds one of the edge's slots, which all sources share.
const MAX_WAIT: Duration = Duration::from_secs(1);

pub struct Bulkhead {
    pub capacity: u32,
    permits: Semaphore,
}

impl Bulkhead {
    pub fn new(capacity: NonZeroU32) -> Self {
        Self { capacity: capacity.get(), permits: Semaphore::new(capacity.get() as usize) }
    }

    /// `None` if it stays full for too long.
    pub async fn acquire(&self) -> Option<SemaphorePermit<'_>> {
        match self.permits.try_acquire() {
            Ok(permit) => Some(permit),
            Err(_) => tokio::time::timeout(MAX_WAIT, self.permits.acquire()).await.ok()?.ok(),
        }
    }

    pub fn in_flight(&self) -> u32 {
        self.capacity - u32::try_from(self.permits.available_permits()).unwrap_or(self.capacity)
    }
}
