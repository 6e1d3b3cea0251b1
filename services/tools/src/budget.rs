//! Allowances for costly tools, which each person spends across all tokens and replicas.

use std::collections::HashMap;

use doorward_catalog::{Catalog, CatalogError, Tool};
use doorward_channel::Channel;
use doorward_proto::{
    identity::v1::Caller,
    limits::v1::{ReleaseRequest, TakeRequest},
};
use doorward_quota::Rate;
use serde_json::{Map, Value};

use crate::settings::Settings;

/// A tool's claim on a budget.
pub struct Budget {
    pub name: String,
    rate: Rate,
    /// The arguments with which a call goes ahead once the budget is spent.
    pub fallback: Option<Map<String, Value>>,
}

impl Budget {
    pub fn new(name: &str, rate: Rate) -> Self {
        Self { name: name.to_owned(), rate, fallback: None }
    }

    /// By tool name.
    pub fn all(settings: &Settings, catalog: &Catalog) -> Result<HashMap<String, Self>, CatalogError> {
        let mut budgets = HashMap::new();
        for (tool, rules) in &settings.policy.tools {
            let error = |key, cause| CatalogError::config(format!("tools.{tool}.{key}"), cause);
            let fallback = rules.over_budget.clone();
            let Some(name) = rules.budget.clone() else {
                fallback.map_or(Ok(()), |_| Err(error("over_budget", "it needs a `budget`".to_owned())))?;
                continue;
            };
            if catalog.features().named(tool).is_some() {
                return Err(error("budget", "only a tool can have one".to_owned()));
            }
            let found = settings.budgets.get(&name).copied();
            let rate = found.ok_or_else(|| error("budget", format!("there is no `[budgets.{name}]`")))?;
            if let Some((tool, fallback)) = catalog.get(tool).zip(fallback.as_ref()) {
                check_fallback(tool, fallback).map_err(|cause| error("over_budget", cause))?;
            }
            budgets.insert(tool.clone(), Self { name, rate, fallback });
        }
        Ok(budgets)
    }

    /// Takes one call from the budget. There is no charge if the budget cannot be reached.
    pub async fn charge(&self, limits: &Channel, caller: &Caller) -> Result<Option<Charge>, BudgetError> {
        let Rate { count: rate, period_seconds, burst } = self.rate;
        let (bucket, key) = (format!("budget {}", self.name), caller.subject.clone());
        let request = TakeRequest { bucket, key, count: 1, rate, period_seconds, burst };
        match limits.clone().limits().take(request.clone()).await.map(tonic::Response::into_inner) {
            Ok(reply) if reply.taken => Ok(Some(Charge { request, limits: limits.clone() })),
            Ok(reply) => Err(BudgetError { retry_after_seconds: reply.retry_after_seconds.max(1) }),
            // As with rate limits, calls go on without the service: the cheap way, where there is one.
            Err(cause) => {
                tracing::warn!(budget = self.name, %cause, "a budget could not be checked");
                if self.fallback.is_some() { Err(BudgetError { retry_after_seconds: 1 }) } else { Ok(None) }
            }
        }
    }
}

/// The budget is spent.
pub struct BudgetError {
    pub retry_after_seconds: u64,
}

/// One call's worth of a budget.
pub struct Charge {
    request: TakeRequest,
    limits: Channel,
}

impl Charge {
    pub async fn release(self) {
        if let Err(cause) = self.limits.limits().release(ReleaseRequest { taken: Some(self.request) }).await {
            tracing::warn!(%cause, "a call that was not sent has cost its budget");
        }
    }
}

/// Finds a mistake now, rather than when somebody has spent the budget.
fn check_fallback(tool: &Tool, fallback: &Map<String, Value>) -> Result<(), String> {
    let definition = tool.essential_definition();
    for (name, value) in fallback {
        let schema = definition["inputSchema"]["properties"].get(name);
        let schema = schema.ok_or_else(|| format!("the tool has no argument `{name}`"))?;
        if jsonschema::validator_for(schema).is_ok_and(|validator| !validator.is_valid(value)) {
            return Err(format!("the tool does not accept {value} for `{name}`"));
        }
    }
    Ok(())
}
