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

/// Entra sends `"1"` and Cognito `"true"`, as well as `true`.
pub fn is_true(claim: &Value) -> bool {
    text(claim).is_some_and(|text| text == "1" || text.eq_ignore_ascii_case("true"))
}

/// Scopes come as a list, or as one string with spaces.
pub fn words(claim: &Value) -> Vec<String> {
    list(claim).iter().flat_map(|text| text.split_whitespace()).map(String::from).collect()
}

/// A date in a JWT, in microseconds.
pub fn time(claim: &Value) -> Option<i64> {
    claim.as_f64().map(|seconds| (seconds * 1e6) as i64)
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
