//! What a provider publishes about itself, and checking its tokens against that.

use doorward_json::Json;
use doorward_support::PrivateUrl;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation, jwk::Jwk};
use reqwest::Client;
use serde::Deserialize;
use serde_json::Value;

use crate::sign_in::{ProviderError, http, settings::OidcSettings};

/// Stands in the issuer that Entra publishes for its multi-tenant endpoints.
const TENANT: &str = "{tenantid}";
const SHARED_TENANTS: [&str; 2] = ["common", "organizations"];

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
    prompt_values_supported: Vec<String>,
    #[serde(default)]
    authorization_response_iss_parameter_supported: bool,
    #[serde(skip)]
    keys: Vec<Jwk>,
}

impl Metadata {
    pub async fn fetch(client: &Client, settings: &OidcSettings) -> Result<Self, ProviderError> {
        #[derive(Deserialize)]
        struct KeySet {
            #[serde(deserialize_with = "doorward_json::values")]
            keys: Vec<Value>,
        }

        let issuer = settings.issuer.0.as_str().trim_end_matches('/');
        let url = format!("{issuer}/.well-known/openid-configuration");
        let metadata: Self = http::ask("the provider's discovery document", client.get(url)).await?.json()?;
        // OpenID Connect Discovery, section 4.3.
        let published = metadata.issuer.trim_end_matches('/');
        if !SHARED_TENANTS.iter().any(|shared| published.replace(TENANT, shared) == issuer) {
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

    /// A provider may refuse `select_account`, and Google refuses `login`. Entra takes only one value.
    pub fn prompt_for_another_account(&self, configured: &str) -> String {
        let host = self.authorization_endpoint.0.host_str();
        let is_entra = host == Some("login.microsoftonline.com");
        let has_chooser = is_entra
            || host == Some("accounts.google.com")
            || self.prompt_values_supported.iter().any(|value| value == "select_account");
        let prompt = if has_chooser { "select_account" } else { "login" };
        let needs_consent = !is_entra && configured.split(' ').any(|value| value == "consent");
        if needs_consent { format!("{prompt} consent") } else { prompt.to_owned() }
    }

    /// RFC 9207, section 2.4: an answer from another provider must not be taken to this one.
    pub fn sent(&self, iss: &str) -> bool {
        match self.issuer.split_once(TENANT) {
            _ if iss.is_empty() => !self.authorization_response_iss_parameter_supported,
            Some((start, end)) => iss.starts_with(start) && iss.ends_with(end),
            None => iss == self.issuer,
        }
    }

    /// The claims of a JWT that one of the provider's keys has signed. What they say is not checked.
    pub fn verify(&self, jwt: &str) -> Option<Value> {
        let header = jsonwebtoken::decode_header(jwt).ok()?;
        let mut validation = Validation::new(header.alg);
        validation.required_spec_claims.clear();
        (validation.validate_exp, validation.validate_aud) = (false, false);
        let named = self.keys.iter().filter(|key| header.kid.is_none() || key.common.key_id == header.kid);
        let keys = named.filter_map(|key| DecodingKey::from_jwk(key).ok());
        let mut public = keys.filter(|key| key.family() != AlgorithmFamily::Hmac);
        public.find_map(|key| Some(jsonwebtoken::decode::<Json>(jwt, &key, &validation).ok()?.claims.0))
    }

    /// Whether the claims name this provider, and one of its tenants that may enter.
    pub fn check_issuer(&self, settings: &OidcSettings, claims: &Value) -> Result<(), ProviderError> {
        let tenant = claims["tid"].as_str().or(claims["tenant"].as_str()).unwrap_or_default();
        if claims["iss"] != self.issuer.replace(TENANT, tenant) {
            return Err(ProviderError::Failed("the token names another issuer".to_owned()));
        }
        let is_listed =
            settings.tenants.iter().any(|listed| listed == "*" || listed.eq_ignore_ascii_case(tenant));
        if !is_listed && (self.issuer.contains(TENANT) || !settings.tenants.is_empty()) {
            return Err(ProviderError::Refused(format!("the tenant {tenant:?} is not in `tenants`")));
        }
        Ok(())
    }
}

impl OidcSettings {
    /// Whether `iss` could be this provider, as far as can be told without asking it.
    pub fn matches_issuer(&self, iss: &str) -> bool {
        let (own, iss) = (self.issuer.0.as_str().trim_end_matches('/'), iss.trim_end_matches('/'));
        let is_shared = |(own, named): (&str, &str)| own == named || SHARED_TENANTS.contains(&own);
        own.split('/').count() == iss.split('/').count() && own.split('/').zip(iss.split('/')).all(is_shared)
    }
}
