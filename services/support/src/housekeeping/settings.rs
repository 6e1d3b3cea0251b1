//! The `[housekeeping]` table.

use std::{
    num::{NonZeroU16, NonZeroU32},
    time::Duration,
};

use serde::{Deserialize, Deserializer, de::Error};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Settings {
    /// The most rows that one statement removes.
    pub batch_size: NonZeroU16,
    /// How often expired tokens, grants and codes are removed, and the revocation log is trimmed.
    #[serde(deserialize_with = "above_zero")]
    pub expired_every: Duration,
    /// How long an expired personal token stays, so that whoever uses it is told that it has expired.
    #[serde(deserialize_with = "above_zero")]
    pub keep_expired: Duration,
    /// How many entries the revocation log keeps. An edge that falls further behind empties its cache.
    pub keep_revocations: NonZeroU32,
    /// How often old audit rows are removed.
    #[serde(deserialize_with = "above_zero")]
    pub audit_every: Duration,
    /// How long an audit row is kept.
    #[serde(deserialize_with = "above_zero")]
    pub keep_audit: Duration,
    /// How often idle MCP sessions are ended.
    #[serde(deserialize_with = "above_zero")]
    pub sessions_every: Duration,
    /// How long an MCP session may go unused. Use is recorded up to two minutes late.
    #[serde(deserialize_with = "above_zero")]
    pub keep_idle_sessions: Duration,
    /// How often the rate-limit buckets that have refilled are removed.
    #[serde(deserialize_with = "above_zero")]
    pub buckets_every: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            batch_size: const { NonZeroU16::new(1_000).expect("it is not zero") },
            expired_every: Duration::from_hours(1),
            keep_expired: Duration::from_hours(24),
            keep_revocations: const { NonZeroU32::new(1_000).expect("it is not zero") },
            audit_every: Duration::from_hours(6),
            keep_audit: Duration::from_hours(30 * 24),
            sessions_every: Duration::from_hours(6),
            keep_idle_sessions: Duration::from_hours(24),
            buckets_every: Duration::from_mins(1),
        }
    }
}

/// Other programs read zero as "for ever", and here it would remove everything.
fn above_zero<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    match humantime_serde::deserialize(deserializer)? {
        Duration::ZERO => Err(D::Error::custom(r#"it must be above zero; for "never", write "100years""#)),
        duration => Ok(duration),
    }
}
