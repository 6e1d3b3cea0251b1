//! Doorward as the client of one OpenID provider.

use std::{path::Path, sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_support::{Clock, time};
use reqwest::{Client, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::{claim_set::ClaimSet, discovery::Discovery, metadata::Metadata};
use crate::sign_in::{
    ProviderError, claims, http,
    settings::OidcSettings,
    token_endpoint::{TokenEndpoint, TokenSet},
};
use crate::{
    entity::person::{self, ClaimSource},
    keys,
};

/// Allows for clocks that differ.
pub const LEEWAY: Duration = Duration::from_mins(1);

pub struct Provider {
    pub settings: OidcSettings,
    secret: Option<SecretString>,
    http: Client,
    pub discovery: Discovery,
}

/// The values that tie a provider's answer to one request from one browser.
pub struct Binding {
    pub state: String,
    pub nonce: String,
    pub verifier: String,
}

impl Provider {
    /// Makes no request, so that a provider that is down does not keep the server from starting.
    pub fn new(settings: &OidcSettings, dir: &Path, http: Client) -> Result<Self, String> {
        settings.check()?;
        let secret = settings.client_secret.as_ref().map(|secret| secret.read(dir)).transpose();
        let secret = secret.map_err(|cause| format!("client_secret: {cause}"))?;
        Ok(Self { settings: settings.clone(), secret, discovery: Discovery::new(http.clone()), http })
    }

    pub async fn metadata(&self) -> Result<Arc<Metadata>, ProviderError> {
        self.discovery.get(&self.settings).await
    }

    pub async fn authorization_url(
        &self,
        callback: &str,
        binding: &Binding,
        choose_account: bool,
    ) -> Result<String, ProviderError> {
        let metadata = self.metadata().await?;
        let mut scopes = vec!["openid"];
        match &self.settings.scopes {
            Some(chosen) => {
                scopes.extend(chosen.iter().map(String::as_str).filter(|scope| *scope != "openid"))
            }
            None => {
                scopes.extend(["email", "profile"]);
                scopes.extend(
                    metadata.scopes_supported.iter().map(String::as_str).find(|it| *it == "offline_access"),
                );
            }
        }
        for scope in &self.settings.api_scopes {
            if !scopes.contains(&scope.as_str()) {
                scopes.push(scope);
            }
        }
        let mut parameters = self.settings.authorize_params.clone();
        if choose_account {
            let configured = parameters.remove("prompt").unwrap_or_default();
            parameters.insert("prompt".to_owned(), metadata.prompt_for_another_account(&configured));
        }
        let mut url = metadata.authorization_endpoint.0.clone();
        url.query_pairs_mut().extend_pairs(parameters).extend_pairs([
            ("response_type", "code"),
            ("client_id", &self.settings.client_id),
            ("redirect_uri", callback),
            ("scope", &scopes.join(" ")),
            ("state", &binding.state),
            ("nonce", &binding.nonce),
            ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(keys::hash(&binding.verifier))),
            ("code_challenge_method", "S256"),
        ]);
        Ok(url.into())
    }

    pub async fn redeem(
        &self,
        clock: &Clock,
        code: &str,
        callback: &str,
        binding: &Binding,
    ) -> Result<(ClaimSet, TokenSet), ProviderError> {
        let metadata = self.metadata().await?;
        let issued = self.token_endpoint(clock, &metadata).redeem(code, callback, &binding.verifier).await?;
        let claims = self.verify(clock, issued.id_token.as_deref().unwrap_or_default()).await?;
        if claims["nonce"] != binding.nonce {
            return Err(ProviderError::Failed("the ID token answers another request".to_owned()));
        }
        Ok((self.with_user_info(ClaimSet::new(ClaimSource::IdToken, claims)?, &issued).await?, issued))
    }

    pub async fn refresh(&self, clock: &Clock, refresh_token: &str) -> Result<TokenSet, ProviderError> {
        let metadata = self.metadata().await?;
        self.token_endpoint(clock, &metadata).refresh(refresh_token).await
    }

    /// What refreshed tokens say about a person. They need not include an ID token.
    pub async fn recheck(
        &self,
        clock: &Clock,
        person: &person::Model,
        issued: &TokenSet,
    ) -> Result<ClaimSet, ProviderError> {
        let set = match &issued.id_token {
            Some(id_token) => ClaimSet::new(ClaimSource::IdToken, self.verify(clock, id_token).await?)?,
            None => {
                let (issuer, subject) = (person.issuer.clone(), person.subject.clone());
                ClaimSet { issuer, subject, workload: None, documents: Vec::new() }
            }
        };
        self.with_user_info(set, issued).await
    }

    /// The claims of an ID token (OpenID Connect Core, section 3.1.3.7).
    async fn verify(&self, clock: &Clock, id_token: &str) -> Result<Value, ProviderError> {
        let invalid = |cause| ProviderError::Failed(format!("the ID token is invalid: {cause}"));
        let mut metadata = self.metadata().await?;
        let mut claims = metadata.verify(id_token);
        if claims.is_none() {
            // The provider may have changed its keys.
            metadata = self.discovery.fetch(&self.settings).await?;
            claims = metadata.verify(id_token);
        }
        let claims = claims.ok_or_else(|| invalid("no key of the provider's has signed it"))?;
        let client_id = &self.settings.client_id;
        if !claims::list(&claims["aud"]).contains(client_id)
            || claims.get("azp").is_some_and(|party| party != client_id)
        {
            return Err(invalid("it was issued to another client"));
        }
        let (now, leeway) = (clock.now(), time::micros(LEEWAY));
        if claims::time(&claims["exp"]) < Some(now - leeway)
            || claims::time(&claims["nbf"]) > Some(now + leeway)
        {
            return Err(invalid("it has expired, or is not valid yet"));
        }
        metadata.check_issuer(&self.settings, &claims)?;
        Ok(claims)
    }

    /// Many providers leave everything but the subject to their UserInfo endpoint.
    async fn with_user_info(&self, mut set: ClaimSet, issued: &TokenSet) -> Result<ClaimSet, ProviderError> {
        let Some(url) = self.metadata().await?.userinfo_endpoint.clone() else { return Ok(set) };
        let request = self.http.get(url.0).bearer_auth(&issued.access_token);
        let reply = http::ask("the provider's UserInfo endpoint", request).await?;
        // An access token for an API's audience is not good there.
        if matches!(reply.status, StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
        {
            return Ok(set);
        }
        let doorward_json::JsonObject(mut more) = reply.json()?;
        // OpenID Connect Core, section 5.3.2.
        if more.get("sub").and_then(claims::text).as_ref() != Some(&set.subject) {
            return Err(ProviderError::Failed("the UserInfo endpoint spoke of someone else".to_owned()));
        }
        if !set.get("email").is_null() && more.get("email") != Some(set.get("email")) {
            more.remove("email_verified");
        }
        set.documents.push((ClaimSource::UserInfo, more.into()));
        Ok(set)
    }

    fn token_endpoint<'a>(&'a self, clock: &'a Clock, metadata: &'a Metadata) -> TokenEndpoint<'a> {
        let methods = &metadata.token_endpoint_auth_methods_supported;
        TokenEndpoint {
            http: &self.http,
            clock,
            url: metadata.token_endpoint.0.as_str(),
            client_id: &self.settings.client_id,
            secret: self.secret.as_ref().map(ExposeSecret::expose_secret),
            takes_basic: methods.is_empty() || methods.iter().any(|method| method == "client_secret_basic"),
            resource: self.settings.authorize_params.get("resource").map(String::as_str),
        }
    }
}
