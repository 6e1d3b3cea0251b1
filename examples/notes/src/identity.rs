//! Learns who is calling from Doorward's identity token. Any API can do the same with its usual JWT library.

use std::sync::OnceLock;
use std::time::Duration;

use jsonwebtoken::jwk::JwkSet;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde::Deserialize;
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::error::Error;

/// How long a key that Doorward has withdrawn may still be believed.
const KEYS_LIFETIME: Duration = Duration::from_secs(60);
/// Keeps tokens with invented key ids from flooding Doorward with requests.
const FETCH_GAP: Duration = Duration::from_millis(250);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
pub struct Identity {
    pub workspace: String,
    role: String,
    scope: String,
}

impl Identity {
    pub fn may_write(&self) -> bool {
        matches!(self.role.as_str(), "editor" | "admin") && self.scope.split(' ').any(|it| it == "mcp:write")
    }
}

/// Believes nobody until it is told whom to [`trust`](Self::trust).
#[derive(Default)]
pub struct Verifier {
    trusted: OnceLock<(Validation, String)>,
    keys: Mutex<Option<(Instant, JwkSet)>>,
}

impl Verifier {
    /// Accepts tokens for `audience` from the Doorward whose public URL is `issuer`, and which answers at `url`.
    pub fn trust(&self, issuer: &str, url: &str, audience: &str) {
        let mut validation = Validation::new(Algorithm::ES256);
        validation.set_issuer(&[issuer]);
        validation.set_audience(&[audience]);
        validation.set_required_spec_claims(&["iss", "aud", "exp"]);
        self.trusted.get_or_init(|| (validation, format!("{url}/.well-known/jwks.json")));
    }

    pub(crate) async fn verify(&self, token: &str) -> Result<Identity, Error> {
        let (validation, keys_url) = self.trusted.get().ok_or(Error::Unauthorized)?;
        let id = jsonwebtoken::decode_header(token).ok().and_then(|header| header.kid);
        let key = self.key(&id.ok_or(Error::Unauthorized)?, keys_url).await?;
        Ok(jsonwebtoken::decode(token, &key, validation).map_err(|_| Error::Unauthorized)?.claims)
    }

    async fn key(&self, id: &str, url: &str) -> Result<DecodingKey, Error> {
        let find = |keys: &JwkSet| DecodingKey::from_jwk(keys.find(id)?).ok();
        let (asked, mut known) = (Instant::now(), self.keys.lock().await);
        if let Some((fetched, keys)) = &*known {
            match find(keys) {
                Some(key) if fetched.elapsed() < KEYS_LIFETIME => return Ok(key),
                None if *fetched > asked => return Err(Error::Unauthorized),
                _ => tokio::time::sleep_until(*fetched + FETCH_GAP).await,
            }
        }
        let (started, keys) = (Instant::now(), fetch(url).await.map_err(|_| Error::NoKeys)?);
        find(&known.insert((started, keys)).1).ok_or(Error::Unauthorized)
    }
}

async fn fetch(url: &str) -> reqwest::Result<JwkSet> {
    let client = reqwest::Client::builder().no_proxy().timeout(FETCH_TIMEOUT).build()?;
    client.get(url).send().await?.error_for_status()?.json().await
}
