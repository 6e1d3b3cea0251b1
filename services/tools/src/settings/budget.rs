//! A `[budgets.NAME]` table.

use std::num::NonZeroU64;

use schemars::JsonSchema;
use serde::Deserialize;

/// A `[budgets.NAME]` table.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "WrittenBudget")]
pub struct BudgetSettings {
    pub rate: u64,
    pub period_seconds: u32,
    pub burst: u64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct WrittenBudget {
    /// How many calls a person regains in a minute.
    per_minute: Option<NonZeroU64>,
    /// How many in an hour, in place of `per_minute`.
    per_hour: Option<NonZeroU64>,
    /// How many in a day, in place of `per_minute`.
    per_day: Option<NonZeroU64>,
    /// How many a rested person may make at once. By default, a whole period's worth.
    burst: Option<NonZeroU64>,
}

impl TryFrom<WrittenBudget> for BudgetSettings {
    type Error = &'static str;

    fn try_from(
        WrittenBudget { per_minute, per_hour, per_day, burst }: WrittenBudget,
    ) -> Result<Self, Self::Error> {
        let (rate, period_seconds) = match (per_minute, per_hour, per_day) {
            (Some(rate), None, None) => (rate, 60),
            (None, Some(rate), None) => (rate, 3_600),
            (None, None, Some(rate)) => (rate, 86_400),
            _ => return Err("give one of per_minute, per_hour and per_day"),
        };
        Ok(Self { rate: rate.get(), period_seconds, burst: burst.unwrap_or(rate).get() })
    }
}
