//! Allowances for costly tools, which each person spends across all tokens and replicas.

use std::{collections::HashMap, num::NonZeroU64};

use doorward_catalog::{Catalog, CatalogError, Tool};
use doorward_channel::Channel;
use doorward_proto::{identity::v1::Caller, limits::v1::TakeRequest};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::Settings;

/// A `[budgets.NAME]` table.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "WrittenBudget")]
pub struct BudgetSettings {
    rate: u64,
    period_seconds: u32,
    burst: u64,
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

/// A tool's claim on a budget.
pub struct Budget {
    pub name: String,
    settings: BudgetSettings,
    /// The arguments with which a call goes ahead once the budget is spent.
    pub fallback: Option<Map<String, Value>>,
}

impl Budget {
    /// By tool name.
    pub fn all(settings: &Settings, catalog: &Catalog) -> Result<HashMap<String, Self>, CatalogError> {
        let mut budgets = HashMap::new();
        for (tool, rules) in &settings.policy.tools {
            let fault = |key, cause| CatalogError::config(format!("tools.{tool}.{key}"), cause);
            let fallback = rules.over_budget.clone();
            let Some(name) = rules.budget.clone() else {
                fallback.map_or(Ok(()), |_| Err(fault("over_budget", "it needs a `budget`".to_owned())))?;
                continue;
            };
            if catalog.features().named(tool).is_some() {
                return Err(fault("budget", "only a tool can have one".to_owned()));
            }
            let found = settings.budgets.get(&name).copied();
            let settings = found.ok_or_else(|| fault("budget", format!("there is no `[budgets.{name}]`")))?;
            if let Some((tool, fallback)) = catalog.get(tool).zip(fallback.as_ref()) {
                check_fallback(tool, fallback).map_err(|cause| fault("over_budget", cause))?;
            }
            budgets.insert(tool.clone(), Self { name, settings, fallback });
        }
        Ok(budgets)
    }

    /// Takes one call. Once the budget is spent, says in how many seconds to retry.
    pub async fn spend(&self, limits: &Channel, caller: &Caller) -> Result<(), u64> {
        let BudgetSettings { rate, period_seconds, burst } = self.settings;
        let (bucket, key) = (format!("budget {}", self.name), caller.subject.clone());
        match limits
            .clone()
            .limits()
            .take(TakeRequest { bucket, key, count: 1, rate, period_seconds, burst })
            .await
        {
            Ok(reply) if reply.get_ref().taken => Ok(()),
            Ok(reply) => Err(reply.get_ref().retry_after_seconds.max(1)),
            // As with rate limits, calls go on without the service: the cheap way, where there is one.
            Err(cause) => {
                tracing::warn!(budget = self.name, %cause, "a budget could not be checked");
                if self.fallback.is_some() { Err(1) } else { Ok(()) }
            }
        }
    }
}

/// Finds a mistake now, rather than when somebody has spent the budget.
fn check_fallback(tool: &Tool, fallback: &Map<String, Value>) -> Result<(), String> {
    let definition: Value = serde_json::from_slice(tool.definition()).unwrap_or_default();
    for (name, value) in fallback {
        let schema = definition["inputSchema"]["properties"].get(name);
        let schema = schema.ok_or_else(|| format!("the tool has no argument `{name}`"))?;
        if jsonschema::validator_for(schema).is_ok_and(|validator| !validator.is_valid(value)) {
            return Err(format!("the tool does not accept {value} for `{name}`"));
        }
    }
    Ok(())
}
