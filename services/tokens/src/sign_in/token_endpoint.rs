//! Doorward as the client of someone else's token endpoint.

use std::time::Duration;

use doorward_support::{Clock, Keyring};
use reqwest::Client;
use serde::{Deserialize, Serialize};
use url::form_urlencoded;

use super::{ProviderError, after, claims, http, token_response::TokenResponse};

/// How long before its end a token is renewed, at most, so that it does not expire on its way to an API.
const MARGIN: Duration = Duration::from_secs(30);

/// What a token endpoint issued. It is stored sealed.
#[derive(Default, Serialize, Deserialize)]
pub struct TokenSet {
    pub access_token: String,
    pub expires_at: Option<i64>,
    pub renew_at: Option<i64>,
    pub refresh_token: Option<String>,
    pub id_token: Option<String>,
    /// Where they came from, if that was discovered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub authorization: Option<Box<crate::upstream::Authorization>>,
}

impl TokenSet {
    pub fn seal_for(&self, ring: &Keyring, context: &str) -> Vec<u8> {
        ring.seal(context, &serde_json::to_vec(self).expect("tokens are plain data"))
    }

    pub fn open_for(ring: &Keyring, context: &str, sealed: &[u8]) -> Option<Self> {
        serde_json::from_slice(&ring.open(context, sealed)?).ok()
    }

    /// Whether it needs no renewal, given a token that an API has `rejected`.
    pub fn is_fresh(&self, rejected: &str, now: i64) -> bool {
        self.access_token != rejected && self.renew_at.is_none_or(|due| now < due)
    }

    pub fn is_unexpired(&self, now: i64) -> bool {
        self.expires_at.is_none_or(|end| now < end)
    }

    /// Whether it works, or can be made to without its person.
    pub fn is_usable(&self, now: i64) -> bool {
        self.is_unexpired(now) || self.refresh_token.is_some()
    }
}

pub struct TokenEndpoint<'a> {
    pub http: &'a Client,
    pub clock: &'a Clock,
    pub url: &'a str,
    pub client_id: &'a str,
    pub secret: Option<&'a str>,
    pub takes_basic: bool,
    /// RFC 8707, section 2.2.
    pub resource: Option<&'a str>,
}

impl TokenEndpoint<'_> {
    pub async fn redeem(
        &self,
        code: &str,
        callback: &str,
        verifier: &str,
    ) -> Result<TokenSet, ProviderError> {
        let grant = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", callback),
            ("code_verifier", verifier),
        ];
        self.ask(&grant).await
    }

    /// RFC 6749, section 6: the old refresh token stays good unless there is a new one.
    pub async fn refresh(&self, refresh_token: &str) -> Result<TokenSet, ProviderError> {
        let mut issued =
            self.ask(&[("grant_type", "refresh_token"), ("refresh_token", refresh_token)]).await?;
        issued.refresh_token.get_or_insert_with(|| refresh_token.to_owned());
        Ok(issued)
    }

    pub async fn ask(&self, grant: &[(&str, &str)]) -> Result<TokenSet, ProviderError> {
        let mut form = grant.to_vec();
        form.extend(self.resource.map(|resource| ("resource", resource)));
        let mut request = self.http.post(self.url);
        match self.secret {
            Some(secret) if self.takes_basic => {
                // RFC 6749, section 2.3.1.
                let encode =
                    |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
                request = request.basic_auth(encode(self.client_id), Some(encode(secret)));
            }
            Some(secret) => form.extend([("client_id", self.client_id), ("client_secret", secret)]),
            None => form.push(("client_id", self.client_id)),
        }
        let reply = http::ask("the token endpoint", request.form(&form)).await?;
        let is_refresh = grant.contains(&("grant_type", "refresh_token"));
        let TokenResponse { access_token, expires_in, refresh_token, id_token, .. } =
            TokenResponse::read(&reply, is_refresh)?;
        let access_token = access_token.filter(|token| !token.is_empty());
        let access_token = access_token
            .ok_or_else(|| ProviderError::Failed("the token endpoint issued no access_token".to_owned()))?;
        let refresh_token = refresh_token.filter(|token| !token.is_empty());
        let seconds = claims::text(&expires_in).and_then(|seconds| seconds.parse::<f64>().ok());
        // Zero, with no way to renew, can only mean "never".
        let seconds = seconds.filter(|seconds| *seconds > 0.0 || refresh_token.is_some());
        let lifetime = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let after = |duration| after(self.clock.now(), duration);
        let renew_at = lifetime.map(|lifetime| after(lifetime - MARGIN.min(lifetime / 5)));
        Ok(TokenSet {
            access_token,
            expires_at: lifetime.map(after),
            renew_at,
            refresh_token,
            id_token,
            authorization: None,
        })
    }
}
