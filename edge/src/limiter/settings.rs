//! The `[limits]` table.

use std::{collections::BTreeMap, num::NonZeroU64, time::Duration};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{address::Network, bucket::Rate};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct LimitSettings {
    /// MCP messages, per grant or personal token; per address without a valid one. By default `{ per_minute =
    /// 120, burst = 60 }`.
    pub mcp: RateSettings,
    /// Token requests, per grant on refresh, else per client and address. By default `{ per_minute = 60,
    /// burst = 20 }`.
    pub token: RateSettings,
    /// Client registrations, per address. By default `{ per_hour = 20, burst = 10 }`.
    pub register: RateSettings,
    /// The addresses or CIDR ranges of the proxies whose `X-Forwarded-For` is believed.
    pub trusted_proxies: Vec<Network>,
    /// Other limits for requests from certain addresses, such as a hosted assistant's.
    pub ranges: BTreeMap<String, RangeSettings>,
}

/// What it leaves out is as in `[limits]`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RangeSettings {
    /// Addresses or CIDR ranges. Where ranges overlap, the narrowest applies.
    pub addresses: Vec<Network>,
    /// In place of `limits.mcp`.
    #[serde(default)]
    pub mcp: RateSettings,
    /// In place of `limits.token`.
    #[serde(default)]
    pub token: RateSettings,
    /// In place of `limits.register`.
    #[serde(default)]
    pub register: RateSettings,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(try_from = "WrittenRate")]
pub struct RateSettings {
    each: Option<Duration>,
    burst: Option<NonZeroU64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct WrittenRate {
    /// How many requests a caller regains in a minute.
    per_minute: Option<NonZeroU64>,
    /// How many in an hour, in place of `per_minute`.
    per_hour: Option<NonZeroU64>,
    /// How many a rested caller may send at once.
    burst: Option<NonZeroU64>,
}

impl TryFrom<WrittenRate> for RateSettings {
    type Error = &'static str;

    fn try_from(WrittenRate { per_minute, per_hour, burst }: WrittenRate) -> Result<Self, Self::Error> {
        let share = |seconds: u64, count| Duration::from_nanos(seconds * 1_000_000_000 / count);
        let each = match (per_minute, per_hour) {
            (Some(_), Some(_)) => return Err("give per_minute or per_hour, not both"),
            (Some(count), None) => Some(share(60, count)),
            (None, count) => count.map(|count: NonZeroU64| share(3_600, count)),
        };
        Ok(Self { each, burst })
    }
}

impl RateSettings {
    fn over(self, base: Rate) -> Rate {
        Rate { each: self.each.unwrap_or(base.each), burst: self.burst.map_or(base.burst, NonZeroU64::get) }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Limit {
    Mcp,
    Token,
    Register,
}

impl Limit {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Mcp => "mcp",
            Self::Token => "token",
            Self::Register => "register",
        }
    }
}

impl LimitSettings {
    /// The rate for a request from `address`, and the name of the range that gives it, if one does.
    pub(super) fn rate(&self, limit: Limit, address: std::net::IpAddr) -> (Rate, &str) {
        let usual = match limit {
            Limit::Mcp => self.mcp.over(Rate { each: Duration::from_mins(1) / 120, burst: 60 }),
            Limit::Token => self.token.over(Rate { each: Duration::from_mins(1) / 60, burst: 20 }),
            Limit::Register => self.register.over(Rate { each: Duration::from_hours(1) / 20, burst: 10 }),
        };
        let matches = self.ranges.iter().flat_map(|(name, range)| {
            let networks = range.addresses.iter().filter(move |network| network.contains(address));
            networks.map(move |network| (network.prefix_len(), name, range))
        });
        let Some((_, name, range)) = matches.max_by_key(|(narrowness, ..)| *narrowness) else {
            return (usual, "");
        };
        let rate = match limit {
            Limit::Mcp => range.mcp.over(usual),
            Limit::Token => range.token.over(usual),
            Limit::Register => range.register.over(usual),
        };
        (rate, if rate == usual { "" } else { name })
    }
}
