//! What follows from the settings about sources, tools and endpoints, with no document being read.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use anyhow::{anyhow, ensure};
use doorward_catalog::{Policy, ResourceSpec, ScriptSpec, text::suggestion};
use doorward_tools::{ScriptLimits, SetupError, SourceSettings, SourceTable};

use super::{CALL_OVERHEAD, Config};

impl Config {
    pub fn tool_settings(&self) -> anyhow::Result<doorward_tools::Settings> {
        let checked = |(name, table): (&String, &SourceTable)| {
            let dir = self.files.dir_of("sources", name).filter(|_| !self.sources_are_given);
            let source = SourceSettings::new(name, table, dir.as_ref().unwrap_or(&self.dir));
            source.map(|source| (name.clone(), source)).map_err(|error| self.locate(error))
        };
        let placed = |(name, resource): (&String, &ResourceSpec)| {
            let dir = self.files.dir_of("resources", name).unwrap_or_else(|| self.dir.clone());
            (
                name.clone(),
                ResourceSpec { file: resource.file.as_ref().map(|file| dir.join(file)), ..resource.clone() },
            )
        };
        let script = |(name, script): (&String, &ScriptSpec)| {
            let dir = self.files.dir_of("scripts", name).unwrap_or_else(|| self.dir.clone());
            (name.clone(), ScriptSpec { file: dir.join(&script.file), ..script.clone() })
        };
        let sources = self.sources.iter().map(checked).collect::<Result<_, _>>()?;
        Ok(doorward_tools::Settings {
            dir: self.dir.clone(),
            main_endpoint: self.mcp.path().to_owned(),
            surface: self.surface.clone(),
            approvals: self.approvals,
            own_files: self.own_files(doorward_tools::definition_files(&sources)),
            sources,
            policy: Policy {
                tools: self.tools.clone(),
                rules: self.rules.clone(),
                endpoints: self.endpoints.clone(),
                prompts: self.prompts.clone(),
                resources: self.resources.iter().map(placed).collect(),
                ignores_hints: false,
                scripts: self.scripts.iter().map(script).collect(),
            },
            budgets: self.budgets.clone(),
            script_limits: ScriptLimits {
                timeout: self.script_timeout(),
                rate: self.limits.scripts,
                ..self.script_limits
            },
            outbound: self.outbound.clone(),
        })
    }

    /// An edge must not give up on a script before it has reported its writes.
    pub fn script_timeout(&self) -> Duration {
        self.script_limits.timeout.min(self.grpc.call_timeout.saturating_sub(CALL_OVERHEAD))
    }

    /// Serves `sources` in place of the file's, after a reload too.
    pub fn give_sources(&mut self, sources: BTreeMap<String, SourceTable>) {
        (self.sources, self.sources_are_given) = (sources, true);
    }

    /// This configuration, with what its files now say about the surface.
    pub fn reloaded(&self) -> anyhow::Result<Self> {
        let Some(file) = self.files.main() else { return Ok(self.clone()) };
        let new = Self::load(Some(file))?;
        Ok(Self {
            files: new.files,
            secret_files: [&self.secret_files[..], &new.secret_files]
                .into_iter()
                .flatten()
                .cloned()
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
            surface: new.surface,
            approvals: new.approvals,
            sources: if self.sources_are_given { self.sources.clone() } else { new.sources },
            tools: new.tools,
            scripts: new.scripts,
            budgets: new.budgets,
            rules: new.rules,
            prompts: new.prompts,
            resources: new.resources,
            endpoints: new.endpoints,
            ..self.clone()
        })
    }

    /// The path of each endpoint, the main one first.
    pub fn resources(&self) -> Vec<String> {
        let named = self.endpoints.keys().map(|name| format!("{}/{name}", self.mcp.path()));
        std::iter::once(self.mcp.path().to_owned()).chain(named).collect()
    }

    /// The path of the endpoint called `name`, or else of the main one.
    pub fn resource(&self, name: Option<&str>) -> anyhow::Result<String> {
        let Some(name) = name else { return Ok(self.mcp.path().to_owned()) };
        let advice = suggestion(name, self.endpoints.keys().map(String::as_str));
        ensure!(self.endpoints.contains_key(name), "there is no `[endpoints.{name}]`{advice}");
        Ok(format!("{}/{name}", self.mcp.path()))
    }

    /// By path, for the endpoints that have their own.
    pub fn endpoint_instructions(&self) -> BTreeMap<String, String> {
        let named = self.resources().into_iter().skip(1).zip(self.endpoints.values());
        named.filter_map(|(path, endpoint)| Some((path, endpoint.instructions.clone()?))).collect()
    }

    /// The scopes that can be granted: those of `oauth.scopes`, then those that tools ask for.
    pub fn scopes(&self) -> Vec<String> {
        let sources = self.sources.values().flat_map(|source| &source.scopes);
        let asked: BTreeSet<_> = sources.chain(self.tools.values().flat_map(|tool| &tool.scopes)).collect();
        let more = asked.into_iter().filter(|scope| !self.oauth.scopes.contains(scope));
        self.oauth.scopes.iter().chain(more).cloned().collect()
    }

    /// Adds the variable, or the file and line, of the setting at fault.
    pub fn locate(&self, error: SetupError) -> anyhow::Error {
        let Some(key) = error.key() else { return error.into() };
        let path = Vec::from_iter(key.split('.'));
        let is_from_flags = self.sources_are_given && key.starts_with("sources.");
        if is_from_flags || (self.files.main().is_none() && self.files.variable(&path).is_none()) {
            return error.into();
        }
        anyhow!("{}: {error}", self.files.place(&path))
    }
}
