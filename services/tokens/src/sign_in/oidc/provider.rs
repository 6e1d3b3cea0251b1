//! Doorward as the client of one OpenID provider.

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use arc_swap::ArcSwapOption;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_support::Clock;
use reqwest::{Client, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::metadata::Metadata;
use crate::keys;
use crate::sign_in::{
    http,
    provisioning::{ExternalIdentity, ProviderError},
    settings::OidcSettings,
    token_endpoint::{TokenEndpoint, TokenSet},
};

const METADATA_LIFETIME: Duration = Duration::from_mins(10);

pub struct Provider {
    pub settings: OidcSettings,
    secret: Option<SecretString>,
    http: Client,
    metadata: ArcSwapOption<(Instant, Arc<Metadata>)>,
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
        Ok(Self { settings: settings.clone(), secret, http, metadata: ArcSwapOption::empty() })
    }

    pub async fn metadata(&self) -> Result<Arc<Metadata>, ProviderError> {
        match self.metadata.load_full().as_deref() {
            Some((fetched, metadata)) if fetched.elapsed() < METADATA_LIFETIME => Ok(metadata.clone()),
            _ => self.fetch_metadata().await,
        }
    }

    async fn fetch_metadata(&self) -> Result<Arc<Metadata>, ProviderError> {
        let metadata = Arc::new(Metadata::fetch(&self.http, &self.settings).await?);
        self.metadata.store(Some(Arc::new((Instant::now(), metadata.clone()))));
        Ok(metadata)
    }

    pub async fn authorization_url(
        &self,
        callback: &str,
        binding: &Binding,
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
        let mut url = metadata.authorization_endpoint.0.clone();
        url.query_pairs_mut().extend_pairs(&self.settings.authorize_params).extend_pairs([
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
    ) -> Result<(ExternalIdentity, TokenSet), ProviderError> {
        let metadata = self.metadata().await?;
        let issued = self.token_endpoint(clock, &metadata).redeem(code, callback, &binding.verifier).await?;
        let claims = self.verify(issued.id_token.as_deref().unwrap_or_default()).await?;
        if claims["nonce"] != binding.nonce {
            return Err(ProviderError::Failed("the ID token answers another request".to_owned()));
        }
        Ok((self.identity(claims, &issued).await?, issued))
    }

    pub async fn refresh(&self, clock: &Clock, refresh_token: &str) -> Result<TokenSet, ProviderError> {
        let metadata = self.metadata().await?;
        self.token_endpoint(clock, &metadata).refresh(refresh_token).await
    }

    /// What refreshed tokens say about a person. They need not include an ID token.
    pub async fn recheck(
        &self,
        issuer: &str,
        subject: &str,
        issued: &TokenSet,
    ) -> Result<ExternalIdentity, ProviderError> {
        let claims = match &issued.id_token {
            Some(id_token) => self.verify(id_token).await?,
            None => serde_json::json!({ "iss": issuer, "sub": subject }),
        };
        self.identity(claims, issued).await
    }

    async fn verify(&self, id_token: &str) -> Result<Value, ProviderError> {
        match self.metadata().await?.verify(&self.settings, id_token) {
            // The provider may have changed its keys.
            Err(ProviderError::Failed(_)) => self.fetch_metadata().await?.verify(&self.settings, id_token),
            outcome => outcome,
        }
    }

    /// Many providers leave everything but the subject to their UserInfo endpoint.
    async fn identity(
        &self,
        mut claims: Value,
        issued: &TokenSet,
    ) -> Result<ExternalIdentity, ProviderError> {
        let Some(url) = self.metadata().await?.userinfo_endpoint.clone() else {
            return self.settings.identity(&claims);
        };
        let request = self.http.get(url.0).bearer_auth(&issued.access_token);
        let reply = http::ask("the provider's UserInfo endpoint", request).await?;
        // An access token for an API's audience is not good there.
        if !matches!(reply.status, StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
        {
            let mut more: serde_json::Map<String, Value> = reply.json()?;
            // OpenID Connect Core, section 5.3.2.
            if more.get("sub") != claims.get("sub") {
                return Err(ProviderError::Failed("the UserInfo endpoint spoke of someone else".to_owned()));
            }
            if claims.get("email").is_some_and(|email| more.get("email") != Some(email)) {
                more.remove("email_verified");
            }
            more.extend(claims.as_object().cloned().unwrap_or_default());
            claims = more.into();
        }
        self.settings.identity(&claims)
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
