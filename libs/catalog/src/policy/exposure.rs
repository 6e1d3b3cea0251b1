//! Everything that decides who may use a tool and what it gives away.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::{Audience, Role};
use crate::digest::Digest;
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub second_person: Option<bool>,
    pub validation: Validation,
    /// Path arguments that may be empty, which lets a call reach the route above its own.
    pub allow_empty_path: Vec<String>,
    pub redact: Vec<String>,
    pub audit_arguments: bool,
    pub redact_arguments: Vec<String>,
    // Approvals hold a digest of all this, so what follows is left out where it is not used.
    /// By name, the endpoints among `endpoints` that are limited to a role or to groups.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub audiences: BTreeMap<String, Audience>,
    /// By original name, the arguments that are renamed or hidden.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub arguments: BTreeMap<String, String>,
    /// Path arguments that the operator lets hold slashes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allow_slashes: Vec<String>,
    /// Of a script: the digest of its code, and the tools that it may call off the caller's endpoint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<Digest>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uses: Vec<String>,
}
