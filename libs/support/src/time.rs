//! Instants as the database holds them: microseconds since the Unix epoch, which both databases compare alike.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::{Duration, SystemTime},
};

use doorward_proto::Timestamp;

/// The wall clock of a service. Its clones move together, so a test can pass an expiry without waiting.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    /// How far it is ahead of the system's, in microseconds.
    offset: Arc<AtomicI64>,
}

impl Clock {
    pub fn now(&self) -> i64 {
        from_timestamp(SystemTime::now().into()).saturating_add(self.offset.load(Ordering::Relaxed))
    }

    pub fn timestamp(&self) -> Timestamp {
        to_timestamp(self.now())
    }

    #[cfg(feature = "testing")]
    pub fn advance(&self, by: Duration) {
        self.offset.fetch_add(micros(by), Ordering::Relaxed);
    }

    #[cfg(feature = "testing")]
    pub fn rewind(&self, by: Duration) {
        self.offset.fetch_sub(micros(by), Ordering::Relaxed);
    }
}

pub fn micros(duration: Duration) -> i64 {
    duration.as_micros().try_into().unwrap_or(i64::MAX)
}

pub fn from_timestamp(time: Timestamp) -> i64 {
    time.seconds.saturating_mul(1_000_000).saturating_add(i64::from(time.nanos / 1_000))
}

pub fn to_timestamp(micros: i64) -> Timestamp {
    Timestamp { seconds: micros.div_euclid(1_000_000), nanos: (micros.rem_euclid(1_000_000) * 1_000) as i32 }
}
