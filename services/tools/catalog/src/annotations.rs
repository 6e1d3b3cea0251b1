//! MCP's hints about what a tool does.

use serde::{Deserialize, Serialize};

/// Hints from one authority: the document's `x-mcp-tool-annotations`, or the configuration.
#[derive(Debug, Default, Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields, default)]
pub struct Annotations {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(rename(serialize = "readOnlyHint"), alias = "readOnlyHint", alias = "readOnly")]
    pub read_only: Option<bool>,
    #[serde(rename(serialize = "destructiveHint"), alias = "destructiveHint")]
    pub destructive: Option<bool>,
    #[serde(rename(serialize = "idempotentHint"), alias = "idempotentHint")]
    pub idempotent: Option<bool>,
    #[serde(rename(serialize = "openWorldHint"), alias = "openWorldHint", alias = "openWorld")]
    pub open_world: Option<bool>,
}

impl Annotations {
    /// These hints, with gaps filled from `weaker`.
    pub(crate) fn or(self, weaker: Self) -> Self {
        Self {
            title: self.title.or(weaker.title),
            read_only: self.read_only.or(weaker.read_only),
            destructive: self.destructive.or(weaker.destructive),
            idempotent: self.idempotent.or(weaker.idempotent),
            open_world: self.open_world.or(weaker.open_world),
        }
    }

    /// Fills every remaining gap from the method (RFC 9110 §9.2). Nothing in a method promises that a
    /// write only adds, so every write counts as destructive until someone says otherwise.
    pub(crate) fn or_implied_by(self, method: &str) -> Self {
        let is_safe = matches!(method, "GET" | "HEAD" | "OPTIONS" | "QUERY");
        let read_only = self.read_only.unwrap_or(is_safe && self.destructive != Some(true));
        self.or(Self {
            title: None,
            read_only: Some(read_only),
            destructive: Some(!read_only),
            idempotent: Some(read_only || matches!(method, "PUT" | "DELETE")),
            open_world: Some(true),
        })
    }
}
