//! Named endpoints: which tools each one serves, to whom, and how it lists them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Caller, Role, Selector};

/// An `[endpoints.NAME]` table: the tools that `/mcp/NAME` serves.
#[derive(Debug, Default, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct EndpointSpec {
    /// Every tool of these sources.
    pub sources: Vec<String>,
    /// These tools too.
    pub tools: Vec<Selector>,
    /// Takes the endpoint's tools off `/mcp`, which otherwise serves them all.
    pub exclusive: bool,
    /// Told to the model when it connects, in place of `surface.instructions`.
    pub instructions: Option<String>,
    /// How it lists its tools. By default, as `surface.mode` says.
    pub mode: Option<Mode>,
    /// The least role that gets any tool here.
    pub role: Role,
    /// If given, only members of one of these groups get any tool here.
    pub groups: Vec<String>,
}

#[derive(Debug, Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// `search` on an endpoint with over 100 tools, else `list`.
    Auto,
    /// Every tool.
    List,
    /// The tools that search and call the others.
    Search,
}

/// Whom an endpoint is limited to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Audience {
    role: Role,
    groups: Vec<String>,
}

impl EndpointSpec {
    /// `None` if it is open to all.
    pub(super) fn audience(&self) -> Option<Audience> {
        let mut groups = self.groups.clone();
        groups.sort();
        (self.role != Role::Viewer || !groups.is_empty()).then_some(Audience { role: self.role, groups })
    }
}

impl Audience {
    pub(super) fn includes(&self, caller: &Caller<'_>) -> bool {
        let is_member =
            self.groups.is_empty() || self.groups.iter().any(|group| caller.groups.contains(group));
        is_member && caller.role >= Some(self.role)
    }
}
