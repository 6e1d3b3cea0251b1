//! What a provider publishes about itself, and checking its ID tokens against that.

use doorward_support::PrivateUrl;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation, jwk::Jwk};
use reqwest::Client;
use serde::Deserialize;
use serde_json::Value;

use crate::sign_in::{http, provisioning::ProviderError, settings::OidcSettings};

/// Stands in the issuer that Entra publishes for its multi-tenant endpoints.
const TENANT: &str = "{tenantid}";

#[derive(Deserialize)]
pub struct Metadata {
    pub issuer: String,
    pub authorization_endpoint: PrivateUrl,
    pub token_endpoint: PrivateUrl,
    pub userinfo_endpoint: Option<PrivateUrl>,
    jwks_uri: PrivateUrl,
    #[serde(default)]
    pub scopes_supported: Vec<String>,
    #[serde(default)]
    pub token_endpoint_auth_methods_supported: Vec<String>,
    #[serde(default)]
    authorization_response_iss_parameter_supported: bool,
    #[serde(skip)]
    keys: Vec<Jwk>,
}

impl Metadata {
    pub async fn fetch(client: &Client, settings: &OidcSettings) -> Result<Self, ProviderError> {
        #[derive(Deserialize)]
        struct KeySet {
            keys: Vec<Value>,
        }

        let issuer = settings.issuer.0.as_str().trim_end_matches('/');
        let url = format!("{issuer}/.well-known/openid-configuration");
        let metadata: Self = http::ask("the provider's discovery document", client.get(url)).await?.json()?;
        // OpenID Connect Discovery, section 4.3.
        let published = metadata.issuer.trim_end_matches('/');
        if !["common", "organizations"].iter().any(|shared| published.replace(TENANT, shared) == issuer) {
            return Err(ProviderError::Failed(format!(
                "the provider's issuer is {published:?}, not {issuer:?}"
            )));
        }
        let set: KeySet =
            http::ask("the provider's keys", client.get(metadata.jwks_uri.0.clone())).await?.json()?;
        // One key of an unknown kind must not spoil the others.
        let keys = set.keys.into_iter().filter_map(|key| serde_json::from_value(key).ok()).collect();
        Ok(Self { keys, ..metadata })
    }

    /// RFC 9207, section 2.4: an answer from another provider must not be taken to this one.
    pub fn sent(&self, iss: &str) -> bool {
        match self.issuer.split_once(TENANT) {
            _ if iss.is_empty() => !self.authorization_response_iss_parameter_supported,
            Some((start, end)) => iss.starts_with(start) && iss.ends_with(end),
            None => iss == self.issuer,
        }
    }

    /// The claims of an ID token (OpenID Connect Core, section 3.1.3.7).
    pub fn verify(&self, settings: &OidcSettings, id_token: &str) -> Result<Value, ProviderError> {
        let invalid = |cause: &dyn std::fmt::Display| {
            ProviderError::Failed(format!("the ID token is invalid: {cause}"))
        };
        let header = jsonwebtoken::decode_header(id_token).map_err(|cause| invalid(&cause))?;
        let mut validation = Validation::new(header.alg);
        validation.set_audience(&[&settings.client_id]);
        validation.set_required_spec_claims(&["exp", "aud", "iss", "sub"]);
        validation.validate_nbf = true;

        let named = self.keys.iter().filter(|key| header.kid.is_none() || key.common.key_id == header.kid);
        let keys = named.filter_map(|key| DecodingKey::from_jwk(key).ok());
        let outcome = keys
            .filter(|key| key.family() != AlgorithmFamily::Hmac)
            .map(|key| jsonwebtoken::decode::<Value>(id_token, &key, &validation))
            .reduce(|first, next| first.or(next))
            .ok_or_else(|| invalid(&"the provider publishes no key for it"))?;
        let claims = outcome.map_err(|cause| invalid(&cause))?.claims;

        let tenant = claims["tid"].as_str().unwrap_or_default();
        if claims["iss"] != self.issuer.replace(TENANT, tenant) {
            return Err(invalid(&"it names another issuer"));
        }
        if claims.get("azp").is_some_and(|party| *party != settings.client_id) {
            return Err(invalid(&"it was issued to another client"));
        }
        let is_listed =
            settings.tenants.iter().any(|listed| listed == "*" || listed.eq_ignore_ascii_case(tenant));
        if !is_listed && (self.issuer.contains(TENANT) || !settings.tenants.is_empty()) {
            return Err(ProviderError::Refused(format!("the tenant {tenant:?} is not in `tenants`")));
        }
        Ok(claims)
    }
}
