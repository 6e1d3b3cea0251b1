//! Reads claims in the shapes that providers and apps really send.

use std::collections::BTreeMap;

use doorward_proto::identity::v1::Role;
use serde_json::Value;

use super::provisioning::Assignment;
use crate::directory::workspaces;

/// The claim of that name, which may be a URL with dots in it, or else at that path, as in `realm_access.roles`.
pub fn find<'a>(claims: &'a Value, name: &str) -> &'a Value {
    claims.get(name).unwrap_or_else(|| name.split('.').fold(claims, |parent, key| &parent[key]))
}

pub fn text(claim: &Value) -> Option<String> {
    match claim {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(claim.to_string()),
        _ => None,
    }
}

/// A list of one often comes without its brackets.
pub fn list(claim: &Value) -> Vec<String> {
    claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice).iter().filter_map(text).collect()
}

/// The highest role that the claim names.
pub fn role(claim: &Value) -> Option<Role> {
    list(claim).iter().filter_map(|name| name.parse().ok()).max()
}

pub fn default_assignment(role: Role) -> BTreeMap<String, Assignment> {
    [(workspaces::DEFAULT.to_owned(), Assignment { name: None, role })].into()
}
