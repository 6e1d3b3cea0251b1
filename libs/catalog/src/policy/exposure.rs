//! Everything that decides who may use a tool and what it gives away.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::Role;
use crate::{OperationKind, Validation};

/// A tool's policy, with every default and every source-wide setting worked in. Lists are sorted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Exposure {
    pub source: String,
    #[serde(rename = "method")]
    pub kind: OperationKind,
    /// The path, name or URI by which the source knows the operation.
    pub path: String,
    pub tags: Vec<String>,
    pub read_only: bool,
    /// The least role that may use it.
    pub role: Role,
    /// A token needs them all.
    pub scopes: Vec<String>,
    /// The paths of the endpoints that serve it.
    pub endpoints: Vec<String>,
    /// By name: `"caller.…"`, or `{"value": …}` for a constant.
    pub bind: BTreeMap<String, Value>,
    pub unbound: Vec<String>,
    /// What its source fills from the caller.
    pub from_caller: Vec<String>,
    /// Each is `allow`, `deny` or `approval`, then an expression.
    pub rules: Vec<String>,
    pub approval: bool,
    pub validation: Validation,
    /// Path arguments that may be empty, which lets a call reach the route above its own.
    pub allow_empty_path: Vec<String>,
    pub redact: Vec<String>,
    pub audit_arguments: bool,
    pub redact_arguments: Vec<String>,
}
