//! What one script may use.

use std::{num::NonZeroUsize, time::Duration};

use doorward_quota::{PartialRate, Rate};
use doorward_support::duration;
use schemars::JsonSchema;
use serde::Deserialize;

/// The `[script_limits]` table.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ScriptLimits {
    /// How long a script may run, its calls and sleeps included.
    #[serde(with = "duration::AboveZero")]
    pub timeout: Duration,
    /// How long it may compute.
    #[serde(with = "duration::AboveZero")]
    pub cpu_time: Duration,
    /// How much memory its values may take.
    pub max_memory_bytes: NonZeroUsize,
    /// How many calls it may make.
    pub max_calls: NonZeroUsize,
    /// How many of them run side by side. The others wait.
    pub max_concurrent_calls: NonZeroUsize,
    /// How many scripts a process runs at once. One person gets a quarter of them.
    pub max_workers: NonZeroUsize,
    /// `limits.scripts`.
    #[serde(skip)]
    pub rate: PartialRate,
}

impl Default for ScriptLimits {
    fn default() -> Self {
        let count = |count| NonZeroUsize::new(count).unwrap_or(NonZeroUsize::MIN);
        Self {
            timeout: Duration::from_secs(30),
            cpu_time: Duration::from_secs(5),
            max_memory_bytes: count(64 << 20),
            max_calls: count(1000),
            max_concurrent_calls: count(8),
            max_workers: count(16),
            rate: PartialRate::default(),
        }
    }
}

impl ScriptLimits {
    pub(crate) fn rate(&self) -> Rate {
        self.rate.or(Rate::per_minute(1200, 300))
    }
}
