//! The provider's own access tokens, presented at an MCP endpoint.

use doorward_proto::{
    identity::v1::{Caller, CredentialKind},
    scope,
};
use serde_json::Value;

use super::{Assertion, Result, Unverified};
use crate::{
    Tokens,
    directory::members::Member,
    entity::person::ClaimSource,
    keys,
    resolve::{ResolvedToken, TokenError},
    revocations,
    sign_in::{claims, oidc::ClaimSet, provisioning},
    text,
};

/// Where RFC 9068, Okta, Entra's version 1 and then everyone else name the client.
const CLIENT_CLAIMS: [&str; 4] = ["client_id", "cid", "appid", "azp"];

/// Of a token that does not state its type, these mark an ID token, a logout token or the like.
const OTHER_MARKS: [&str; 6] = ["nonce", "at_hash", "c_hash", "events", "token_use", "typ"];
/// And these an access token. The last three are Auth0's and Entra's, whose workloads may have no scope.
const ACCESS_MARKS: [&str; 7] = ["scope", "scp", "client_id", "cid", "gty", "idtyp", "azpacr"];

/// `None` unless the token's issuer is a provider whose access tokens are accepted.
pub fn recognise<'a>(tokens: &'a Tokens, jwt: &'a str) -> Option<Unverified<'a>> {
    Unverified::new(tokens, jwt, |settings| settings.access_tokens.enabled)
}

/// Decides on a token that was presented at the endpoint `resource`, as of the revision that is returned.
pub async fn validate(
    tokens: &Tokens,
    token: Unverified<'_>,
    resource: &str,
) -> Result<(u64, ResolvedToken)> {
    let assertion = token.verify(tokens).await?;
    if !assertion.is_access_token() {
        return Err(TokenError::NotAnAccessToken.into());
    }
    if !assertion.is_for(tokens, resource) {
        return Err(TokenError::WrongResource.into());
    }
    let set = assertion.claim_set().ok_or(TokenError::Invalid)?;
    let person = assertion.provision(tokens, &set).await?;

    let revision = revocations::current(&tokens.db).await?;
    let member = Member::load_usual(&tokens.db, tokens.clock.now(), &person).await??;
    // The prefix keeps the provider's clients from passing for those registered here.
    let client_id = format!("{}:{}", assertion.token.provider_id, assertion.client());
    // Successive tokens share an id, so that sessions, approvals and rate limits carry over.
    let id = keys::hash([&person.id, &member.workspace.id, &client_id, resource].join(" "));
    let caller = Caller {
        scopes: assertion.scopes(tokens, set.workload.is_some()),
        credential_id: format!("idp_{}", hex::encode(&id[..12])),
        credential_kind: CredentialKind::ProviderToken.into(),
        client_id,
        resource: resource.to_owned(),
        ..member.into_caller()
    };
    Ok((revision, ResolvedToken { caller, expires_at: Some(assertion.expires_at) }))
}

impl Assertion<'_> {
    /// Few providers set the `typ` of RFC 9068. Keycloak and Cognito state the type in a claim.
    fn is_access_token(&self) -> bool {
        let has_any = |names: &[&str]| names.iter().any(|name| self.claims.get(name).is_some());
        match self.token.kind.as_str() {
            "at+jwt" => true,
            "" | "jwt" if self.claims["typ"] == "Bearer" || self.claims["token_use"] == "access" => true,
            "" | "jwt" => !has_any(&OTHER_MARKS) && has_any(&ACCESS_MARKS),
            _ => false,
        }
    }

    fn is_for(&self, tokens: &Tokens, resource: &str) -> bool {
        let alias = self.token.provider.settings.access_tokens.audiences.get(resource);
        let is_url = |audience: &str| {
            tokens.site.bases().iter().any(|base| base.url(resource) == audience.trim_end_matches('/'))
        };
        claims::list(&self.claims["aud"]).iter().any(|audience| Some(audience) == alias || is_url(audience))
    }

    fn client(&self) -> String {
        text::clip(
            &CLIENT_CLAIMS.iter().find_map(|name| claims::text(&self.claims[name])).unwrap_or_default(),
        )
    }

    fn claim_set(&self) -> Option<ClaimSet> {
        let mut set = ClaimSet::new(ClaimSource::AccessToken, self.claims.clone()).ok()?;
        // Okta's `sub` is the person's login name here. What its ID tokens call `sub` is in `uid`.
        if self.claims.get("cid").is_some() && self.claims.get("uid").is_some() {
            set.subject = provisioning::read_subject(&self.claims["uid"]).ok()?;
        }
        let client = self.client();
        set.workload = if self.token.provider.settings.allow.workloads.contains(&set.subject) {
            Some(set.subject.clone())
        } else {
            acts_for_itself(&self.claims, &client).then_some(client)
        };
        Some(set)
    }

    fn scopes(&self, tokens: &Tokens, is_workload: bool) -> Vec<String> {
        // A person's roles are theirs, not their client's. Entra gives a workload roles in place of scopes.
        let names: &[_] = if is_workload { &["scope", "scp", "roles"] } else { &["scope", "scp"] };
        let theirs = names.iter().flat_map(|name| claims::words(&self.claims[name]));
        let mapping = &self.token.provider.settings.access_tokens.scopes;
        let mapped: Vec<_> = theirs.filter_map(|scope| mapping.get(&scope)).collect();
        tokens.site.scopes().iter().filter(|it| *it == scope::READ || mapped.contains(it)).cloned().collect()
    }
}

/// Whether the client got the token with its own credentials, as each provider shows that.
fn acts_for_itself(claims: &Value, client: &str) -> bool {
    let is_service_account = |name: &str| name.eq_ignore_ascii_case(&format!("service-account-{client}"));
    // RFC 9068, Okta and Cognito
    claims["sub"] == client
        // Auth0
        || claims["sub"] == format!("{client}@clients")
        // Entra
        || claims["idtyp"] == "app"
        || (claims["oid"] == claims["sub"] && claims["scp"].is_null())
        // Keycloak, where a person could choose such a name, but would then have a session
        || (claims["preferred_username"].as_str().is_some_and(is_service_account) && claims["sid"].is_null())
}
