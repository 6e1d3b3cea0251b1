//! The `[housekeeping]` table.

use std::{
    num::{NonZeroU16, NonZeroU32},
    time::Duration,
};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::duration;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(rename = "Housekeeping")]
pub struct Settings {
    /// The most rows that one statement removes.
    pub batch_size: NonZeroU16,
    /// How often expired tokens, grants and codes are removed, and the revocation log is trimmed.
    #[serde(with = "duration::AboveZero")]
    pub expired_every: Duration,
    /// How long an expired personal token stays, so that whoever uses it is told that it has expired.
    #[serde(with = "duration::AboveZero")]
    pub keep_expired: Duration,
    /// How many entries the revocation log keeps. An edge that falls further behind empties its cache.
    pub keep_revocations: NonZeroU32,
    /// How often old audit rows are removed.
    #[serde(with = "duration::AboveZero")]
    pub audit_every: Duration,
    /// How long an audit row is kept. For "always", write `"100years"`.
    #[serde(with = "duration::AboveZero")]
    pub keep_audit: Duration,
    /// How often idle MCP sessions are ended.
    #[serde(with = "duration::AboveZero")]
    pub sessions_every: Duration,
    /// How long an MCP session may go unused. Use is recorded up to two minutes late.
    #[serde(with = "duration::AboveZero")]
    pub keep_idle_sessions: Duration,
    /// How often the rate-limit buckets that have refilled are removed.
    #[serde(with = "duration::AboveZero")]
    pub buckets_every: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            batch_size: const { NonZeroU16::new(1_000).expect("it is not zero") },
            expired_every: Duration::from_hours(1),
            keep_expired: Duration::from_hours(24),
            keep_revocations: const { NonZeroU32::new(1_000).expect("it is not zero") },
            audit_every: Duration::from_hours(1),
            keep_audit: Duration::from_hours(30 * 24),
            sessions_every: Duration::from_hours(6),
            keep_idle_sessions: Duration::from_hours(24),
            buckets_every: Duration::from_mins(1),
        }
    }
}
