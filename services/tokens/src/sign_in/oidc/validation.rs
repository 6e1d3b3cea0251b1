//! Finds the settings of a provider that cannot work, or that would let the wrong people in.

use crate::{
    directory::workspaces,
    sign_in::settings::{Allow, OidcSettings},
};

const OWN_PARAMS: [&str; 9] = [
    "client_id",
    "code_challenge",
    "code_challenge_method",
    "nonce",
    "redirect_uri",
    "response_mode",
    "response_type",
    "scope",
    "state",
];

impl OidcSettings {
    /// The error starts with the key that is wrong.
    pub(super) fn check(&self) -> Result<(), String> {
        let Allow { domains, groups, anyone, workloads } = &self.allow;
        if !workloads.is_empty() && !self.access_tokens.enabled {
            return Err("allow.workloads: set access_tokens.enabled = true".to_owned());
        }
        if !anyone && domains.is_empty() && groups.is_empty() && workloads.is_empty() {
            return Err("allow: say who may enter, with { domains = [\"example.com\"] }, \
                        { groups = [\"staff\"] } or { anyone = true }"
                .to_owned());
        }
        if let Some(name) = self.authorize_params.keys().find(|name| OWN_PARAMS.contains(&name.as_str())) {
            return Err(format!("authorize_params: Doorward sets `{name}` itself"));
        }
        let mut named = self.memberships.iter().filter_map(|rule| rule.workspace.as_deref());
        if let Some(id) = named.find(|id| !workspaces::is_id(id)) {
            return Err(format!(
                "memberships: {id:?} is not a workspace's id; see `doorward workspace list`"
            ));
        }
        let is_shared = matches!(self.issuer.0.path().split('/').nth(1), Some("common" | "organizations"));
        if is_shared && self.tenants.is_empty() {
            return Err(
                "tenants: this issuer serves every Entra tenant, so list those that may enter".to_owned()
            );
        }
        // Whoever creates a tenant chooses the names of its groups and roles.
        let trusts_groups =
            !self.allow.groups.is_empty() || !self.memberships.is_empty() || self.operator_group.is_some();
        let trusts_workspaces = self.workspaces_claim.as_ref().is_some_and(|claim| claim != "tid")
            || (self.workspaces_claim.is_none() && self.role_claim.is_some());
        if self.tenants.iter().any(|tenant| tenant == "*") && (trusts_groups || trusts_workspaces) {
            return Err(
                "tenants: with \"*\", anyone can make up groups and roles; list the tenants, or use \
                        only workspaces_claim = \"tid\" and role_claim"
                    .to_owned(),
            );
        }
        Ok(())
    }
}
