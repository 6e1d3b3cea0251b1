//! A token bucket's rate as configuration writes it, such as `{ per_minute = 120, burst = 60 }`.

use std::{num::NonZeroU64, time::Duration};

use schemars::JsonSchema;
use serde::Deserialize;

/// Read from configuration, it needs one of the periods, and its burst is by default a whole period's worth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "RateTable")]
#[schemars(description = "")]
pub struct Rate {
    /// How many requests the bucket regains in each period.
    pub count: u64,
    pub period_seconds: u32,
    /// The most that the bucket holds.
    pub burst: u64,
}

impl Rate {
    pub const fn per_minute(count: u64, burst: u64) -> Self {
        Self { count, period_seconds: 60, burst }
    }

    pub const fn per_hour(count: u64, burst: u64) -> Self {
        Self { count, period_seconds: 3_600, burst }
    }

    /// The time in which the bucket regains this many requests.
    pub fn cost(self, requests: u64) -> Duration {
        let interval = u64::from(self.period_seconds) * 1_000_000_000 / self.count.max(1);
        Duration::from_nanos(interval.saturating_mul(requests))
    }

    /// The time in which an empty bucket fills.
    pub fn capacity(self) -> Duration {
        self.cost(self.burst)
    }
}

/// A rate that has a default for whatever it leaves out.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(try_from = "RateTable")]
#[schemars(description = "")]
pub struct PartialRate {
    /// The count, and the period in seconds.
    refill: Option<(u64, u32)>,
    burst: Option<u64>,
}

impl PartialRate {
    pub fn or(self, default: Rate) -> Rate {
        let (count, period_seconds) = self.refill.unwrap_or((default.count, default.period_seconds));
        Rate { count, period_seconds, burst: self.burst.unwrap_or(default.burst) }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct RateTable {
    /// How many a caller regains in a minute.
    per_minute: Option<NonZeroU64>,
    /// How many in an hour, in place of `per_minute`.
    per_hour: Option<NonZeroU64>,
    /// How many in a day, in place of `per_minute`.
    per_day: Option<NonZeroU64>,
    /// How many a rested caller may make at once. For a budget, by default a whole period's worth.
    burst: Option<NonZeroU64>,
}

impl TryFrom<RateTable> for PartialRate {
    type Error = &'static str;

    fn try_from(table: RateTable) -> Result<Self, Self::Error> {
        let periods = [(table.per_minute, 60), (table.per_hour, 3_600), (table.per_day, 86_400)];
        let mut given = periods.into_iter().filter_map(|(count, seconds)| Some((count?.get(), seconds)));
        match (given.next(), given.next()) {
            (refill, None) => Ok(Self { refill, burst: table.burst.map(NonZeroU64::get) }),
            _ => Err("give only one of per_minute, per_hour and per_day"),
        }
    }
}

impl TryFrom<RateTable> for Rate {
    type Error = &'static str;

    fn try_from(table: RateTable) -> Result<Self, Self::Error> {
        let PartialRate { refill, burst } = table.try_into()?;
        let (count, period_seconds) = refill.ok_or("give one of per_minute, per_hour and per_day")?;
        Ok(Self { count, period_seconds, burst: burst.unwrap_or(count) })
    }
}
