//! Instants as the database holds them: microseconds since the Unix epoch, which both databases compare alike.

use std::time::{Duration, SystemTime};

use doorward_proto::Timestamp;

pub fn now() -> i64 {
    from_timestamp(SystemTime::now().into())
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
