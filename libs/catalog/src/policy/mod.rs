//! What an operator decides about tools, whatever kind of source they come from.

mod access;
mod bind;
mod bound;
mod caller;
mod endpoint;
mod exposure;
mod expression;
mod filter;
mod overrides;
mod rule;
mod selector;

use std::collections::BTreeMap;

pub use self::access::{Access, PolicyError};
pub(crate) use self::bind::{ArgumentInfo, Bindings, fold, reaches};
pub use self::bound::BoundValue;
pub use self::caller::{Caller, CallerAttribute, Role};
pub use self::endpoint::{Audience, EndpointSpec, Mode};
pub use self::exposure::Exposure;
pub use self::filter::Excluded;
pub(crate) use self::filter::{OperationFilter, excludes_resource};
pub use self::overrides::ArgumentOverride;
pub(crate) use self::overrides::Overrides;
pub use self::rule::Rule;
pub(crate) use self::rule::{Condition, Conditions};
pub use self::selector::Selector;
pub use self::selector::glob;
use crate::operation::OperationInfo;
use crate::text::suggestion;
use crate::{CatalogError, PromptSpec, ResourceSpec, ScriptSpec, SourceSpec, ToolRules, Validation};

/// Stands for the endpoint that every deployment has, wherever this one mounts it.
const MAIN_ENDPOINT: &str = "/mcp";

/// The configuration that spans sources.
#[derive(Debug, Default, Clone)]
pub struct Policy {
    /// By published name.
    pub tools: BTreeMap<String, ToolRules>,
    pub rules: Vec<Rule>,
    pub endpoints: BTreeMap<String, EndpointSpec>,
    pub prompts: BTreeMap<String, PromptSpec>,
    pub resources: BTreeMap<String, ResourceSpec>,
    /// Reads documents without their examples and `x-ms-skip-url-encoding`. A lock in format 1 does not cover those,
    /// so nobody has reviewed what they would change.
    pub ignores_hints: bool,
    pub scripts: BTreeMap<String, ScriptSpec>,
}

/// What a `[sources.NAME]` table says about all its tools.
#[derive(Debug, Default, Clone)]
pub struct SourcePolicy {
    pub include: Vec<Selector>,
    pub exclude: Vec<Selector>,
    pub rename: BTreeMap<String, String>,
    pub role: Role,
    pub scopes: Vec<String>,
    pub bind: BTreeMap<String, BoundValue>,
    pub redact: Vec<String>,
    pub output_schema: bool,
    pub audit_arguments: bool,
    pub validation: Validation,
    /// The headers and base URL that are filled from the caller, in words, for [`Exposure`].
    pub from_caller: Vec<String>,
    /// The list is one person's, so a setting that matches nothing in it is no mistake.
    pub is_partial: bool,
}

/// A [`Policy`] being applied to one tool after another. It notes which of its parts found a tool.
pub(crate) struct PolicyResolver<'p> {
    pub policy: &'p Policy,
    conditions: Conditions<'p>,
    endpoint_tools: Vec<selector::Selection<'p>>,
}

impl<'p> PolicyResolver<'p> {
    pub fn new(policy: &'p Policy, sources: &[SourceSpec]) -> Result<Self, CatalogError> {
        let scopes = sources.iter().map(|source| (source.key("scopes"), &source.policy.scopes));
        let mut scopes =
            scopes.chain(policy.tools.iter().map(|(name, it)| (format!("tools.{name}.scopes"), &it.scopes)));
        scopes.try_for_each(|(key, scopes)| access::check_scopes(key, scopes))?;
        let names = || sources.iter().map(|source| source.name.as_str());
        let endpoint_tools = policy.endpoints.iter().map(|(name, endpoint)| {
            let key = format!("endpoints.{name}");
            if !crate::names::is_tool_name(name) {
                return Err(CatalogError::config(key, "a name has only letters, digits, `_` and `-`"));
            }
            if endpoint.sources.is_empty() && endpoint.tools.is_empty() {
                return Err(CatalogError::config(
                    key,
                    "it would serve nothing; give it `sources` or `tools`",
                ));
            }
            if let Some(unknown) = endpoint.sources.iter().find(|it| !names().any(|name| name == *it)) {
                let cause = format!("there is no source `{unknown}`{}", suggestion(unknown, names()));
                return Err(CatalogError::config(format!("{key}.sources"), cause));
            }
            selector::Selection::new(format!("{key}.tools"), &endpoint.tools)
        });
        let endpoint_tools = endpoint_tools.collect::<Result<_, _>>()?;
        Ok(Self { policy, conditions: Conditions::new(&policy.rules)?, endpoint_tools })
    }

    /// The paths of the endpoints that serve a tool.
    pub fn endpoints(&mut self, tool: &OperationInfo) -> Vec<String> {
        let mut paths = vec![MAIN_ENDPOINT.to_owned()];
        for ((name, endpoint), tools) in self.policy.endpoints.iter().zip(&mut self.endpoint_tools) {
            if tools.find(tool).is_some() || endpoint.sources.contains(&tool.source) {
                paths.retain(|path| !endpoint.exclusive || path != MAIN_ENDPOINT);
                paths.push(format!("{MAIN_ENDPOINT}/{name}"));
            }
        }
        paths
    }

    /// By name, whom those of `paths` that are limited are limited to.
    pub fn audiences(&self, paths: &[String]) -> BTreeMap<String, Audience> {
        let names =
            paths.iter().filter_map(|path| Some(path.strip_prefix(MAIN_ENDPOINT)?.trim_start_matches('/')));
        names
            .filter_map(|name| Some((name.to_owned(), self.policy.endpoints.get(name)?.audience()?)))
            .collect()
    }

    pub fn reads_arguments_of(&self, tool: &OperationInfo) -> bool {
        self.conditions.read_arguments_of(tool)
    }

    pub fn conditions(
        &mut self,
        tool: &OperationInfo,
        infos: &[ArgumentInfo],
    ) -> Vec<std::sync::Arc<Condition>> {
        self.conditions.on(tool, infos)
    }

    /// Fails if anything named a tool or an argument that does not exist.
    pub fn finish(self, tools: &[&str]) -> Result<(), CatalogError> {
        self.endpoint_tools.iter().try_for_each(|selection| selection.finish(tools))?;
        self.conditions.finish(tools)
    }
}
