//! MCP's hints about what a tool does.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::OperationKind;

/// Hints from one authority: the document's `x-mcp-tool-annotations`, or the configuration.
#[derive(Debug, Default, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Annotations {
    /// The title that people see.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// Whether the tool changes nothing. This also decides whether a viewer or a read token may call it.
    #[serde(rename(serialize = "readOnlyHint"), alias = "readOnlyHint", alias = "readOnly")]
    pub read_only: Option<bool>,
    /// Whether it may change or remove what is there, and not only add.
    #[serde(rename(serialize = "destructiveHint"), alias = "destructiveHint")]
    pub destructive: Option<bool>,
    /// Whether repeating a call has no further effect.
    #[serde(rename(serialize = "idempotentHint"), alias = "idempotentHint")]
    pub idempotent: Option<bool>,
    /// Whether it reaches things outside a closed set, such as the web.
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
    pub(crate) fn or_implied_by(self, kind: &OperationKind) -> Self {
        let read_only = self.read_only.unwrap_or(kind.is_safe() && self.destructive != Some(true));
        self.or(Self {
            title: None,
            read_only: Some(read_only),
            destructive: Some(!read_only),
            idempotent: Some(read_only || kind.is_idempotent_write()),
            open_world: Some(true),
        })
    }
}
