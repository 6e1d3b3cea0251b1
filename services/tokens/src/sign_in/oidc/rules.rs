//! The operator's rules for a provider: who may enter, and as what.

use std::collections::BTreeMap;

use doorward_proto::identity::v1::Role;
use serde_json::Value;

use crate::{
    directory::workspaces,
    entity::person::Profile,
    sign_in::{
        claims,
        provisioning::{Assignment, ExternalIdentity, Memberships, ProviderError},
        settings::OidcSettings,
    },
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
    /// The problem starts with the key that has it.
    pub(super) fn check(&self) -> Result<(), String> {
        if !self.allow.anyone && self.allow.domains.is_empty() && self.allow.groups.is_empty() {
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

    /// What verified claims amount to.
    pub(super) fn identity(&self, all: &Value) -> Result<ExternalIdentity, ProviderError> {
        let claim = |name: &str| claims::find(all, name);
        let subject = claims::text(&all["sub"]).unwrap_or_default();
        let email_claim = self.email_claim.as_deref().unwrap_or("email");
        let email = claims::text(claim(email_claim))
            .ok_or_else(|| ProviderError::Failed(format!("the provider sent no `{email_claim}` claim")))?;
        let groups = claims::list(claim(self.groups_claim.as_deref().unwrap_or("groups")));

        // Entra has `xms_edov` instead. Either speaks only of the `email` claim.
        let verified = ["email_verified", "xms_edov"].iter().find_map(|name| claims::text(&all[name]));
        let verified =
            verified.filter(|_| all["email"] == email).map(|said| said.eq_ignore_ascii_case("true"));
        if verified == Some(false) {
            return Err(ProviderError::Refused(format!(
                "the provider has not verified the email of {subject:?}"
            )));
        }
        let domain = email.rsplit_once('@').filter(|_| verified == Some(true)).map(|(_, domain)| domain);
        let is_own = |allowed: &String| {
            domain.is_some_and(|domain| domain.eq_ignore_ascii_case(allowed.trim_start_matches('@')))
        };
        let allow = &self.allow;
        if !(allow.anyone
            || allow.domains.iter().any(is_own)
            || allow.groups.iter().any(|it| groups.contains(it)))
        {
            return Err(ProviderError::Refused(format!(
                "{subject:?} has no allowed group or verified email domain"
            )));
        }

        let kept =
            self.claims.iter().filter_map(|(name, from)| Some((name.clone(), claims::text(claim(from))?)));
        let identity = ExternalIdentity {
            issuer: claims::text(&all["iss"]).unwrap_or_default(),
            subject,
            email,
            operator: self.operator_group.as_ref().map(|group| groups.contains(group)),
            memberships: self.memberships(all, &groups),
            profile: Profile { groups, claims: kept.collect() },
        };
        identity.checked()
    }

    fn memberships(&self, all: &Value, groups: &[String]) -> Memberships {
        let claimed = self.role_claim.as_ref().map(|name| claims::role(claims::find(all, name)));
        let fallback = if claimed.is_some() { Role::Viewer } else { Role::Editor };
        let role = claimed.flatten().or(self.default_role.map(|name| name.0)).unwrap_or(fallback);
        let mut memberships = match &self.workspaces_claim {
            Some(name) => {
                let ids = claims::list(claims::find(all, name));
                ids.into_iter().map(|id| (id, Assignment { name: None, role })).collect()
            }
            None if self.memberships.is_empty() && claimed.is_none() => return Memberships::Local(role),
            None if claimed.is_some() || self.default_role.is_some() => claims::default_assignment(role),
            None => BTreeMap::new(),
        };
        for rule in self.memberships.iter().filter(|rule| groups.contains(&rule.group)) {
            let id = rule.workspace.as_deref().unwrap_or(workspaces::DEFAULT);
            let assignment =
                memberships.entry(id.to_owned()).or_insert(Assignment { name: None, role: rule.role.0 });
            assignment.role = assignment.role.max(rule.role.0);
        }
        Memberships::Exactly(memberships)
    }
}
