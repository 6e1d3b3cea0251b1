//! The `[limits]` table.

use std::collections::BTreeMap;

use doorward_quota::{PartialRate, Rate};
use schemars::JsonSchema;
use serde::Deserialize;

use super::address::Network;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct LimitSettings {
    /// MCP messages, per grant or personal token; per address without a valid one. By default `{ per_minute =
    /// 120, burst = 60 }`.
    pub mcp: PartialRate,
    /// Token requests, per grant on refresh, else per client and address. By default `{ per_minute = 60,
    /// burst = 20 }`.
    pub token: PartialRate,
    /// Client registrations, per address. By default `{ per_hour = 20, burst = 10 }`.
    pub register: PartialRate,
    /// Calls made from scripts, per grant or personal token. By default `{ per_minute = 1200, burst = 300 }`.
    pub scripts: PartialRate,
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
    pub mcp: PartialRate,
    /// In place of `limits.token`.
    #[serde(default)]
    pub token: PartialRate,
    /// In place of `limits.register`.
    #[serde(default)]
    pub register: PartialRate,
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
            Limit::Mcp => self.mcp.or(Rate::per_minute(120, 60)),
            Limit::Token => self.token.or(Rate::per_minute(60, 20)),
            Limit::Register => self.register.or(Rate::per_hour(20, 10)),
        };
        let matches = self.ranges.iter().flat_map(|(name, range)| {
            let networks = range.addresses.iter().filter(move |network| network.contains(address));
            networks.map(move |network| (network.prefix_len(), name, range))
        });
        let Some((_, name, range)) = matches.max_by_key(|(narrowness, ..)| *narrowness) else {
            return (usual, "");
        };
        let rate = match limit {
            Limit::Mcp => range.mcp.or(usual),
            Limit::Token => range.token.or(usual),
            Limit::Register => range.register.or(usual),
        };
        (rate, if rate == usual { "" } else { name })
    }
}
