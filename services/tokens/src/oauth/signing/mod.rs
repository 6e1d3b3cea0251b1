//! The keys that sign JWTs. Every change to them bumps the revocation counter, so a replica that has read the counter
//! knows whether its copy is current.

mod key;
pub mod rotation;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use doorward_proto::tokens::v1::OauthErrorCode::ServerError;
use doorward_support::Secret;
use jsonwebtoken::EncodingKey;
use parking_lot::Mutex;
use sea_orm::{DbErr, EntityTrait, QueryOrder};
use secrecy::ExposeSecret;
use serde_json::Value;

pub use self::key::{Key, KeySet};
use super::error::{self, EndpointError, refuse};
use crate::{Settings, SetupError, Tokens, entity::signing_key, revocations};

/// How long a replica signs without looking for a newer key.
const SIGNING_LAG: Duration = Duration::from_millis(250);

pub struct SigningKeys {
    /// From the configuration, in which case the database's are not used.
    supplied: Option<Arc<KeySet>>,
    copy: Mutex<Option<Loaded>>,
}

struct Loaded {
    keys: Arc<KeySet>,
    revision: u64,
    confirmed: Instant,
}

impl SigningKeys {
    pub fn new(settings: &Settings) -> Result<Self, SetupError> {
        let read = |name: &str, secret: &Secret, retires_at| {
            let pem =
                secret.read(&settings.dir).map_err(|cause| SetupError(format!("oauth.{name}: {cause}")))?;
            let pkcs8 = EncodingKey::from_ec_pem(pem.expose_secret().as_bytes()).ok();
            pkcs8.and_then(|pkcs8| Key::read(pkcs8.as_bytes(), retires_at)).map(Arc::new).ok_or_else(|| {
                SetupError(format!(
                    "oauth.{name}: expected a P-256 private key in PKCS#8 PEM; make one with \
                     `openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256`"
                ))
            })
        };
        let previous = &settings.oauth.previous_signing_keys;
        let supplied = match &settings.oauth.signing_key {
            Some(current) => {
                let previous = previous.iter().map(|key| read("previous_signing_keys", key, Some(i64::MAX)));
                let keys = [read("signing_key", current, None)].into_iter().chain(previous);
                Some(Arc::new(KeySet(keys.collect::<Result<_, _>>()?)))
            }
            None if previous.is_empty() => None,
            None => return Err(SetupError("oauth.previous_signing_keys needs oauth.signing_key".to_owned())),
        };
        Ok(Self { supplied, copy: Mutex::default() })
    }
}

/// The key to sign with. Give each kind of JWT its own `typ`, so that none can pass for an access token.
pub async fn signer(tokens: &Tokens) -> error::Result<Arc<Key>> {
    let recent = |copy: &Loaded| (copy.confirmed.elapsed() < SIGNING_LAG).then(|| copy.keys.clone());
    let recent = tokens.oauth.signing_keys.copy.lock().as_ref().and_then(recent);
    let keys = match recent {
        Some(keys) => keys,
        None => latest(tokens).await?,
    };
    keys.signer().cloned().ok_or_else(no_key)
}

/// The JWK Set.
pub async fn published(tokens: &Tokens) -> error::Result<Value> {
    let keys = latest(tokens).await?;
    keys.signer().map(|_| keys.to_json(tokens.clock.now())).ok_or_else(no_key)
}

fn no_key() -> EndpointError {
    refuse(ServerError, "The server has no usable signing key. Ask whoever runs it to restore one.")
}

async fn latest(tokens: &Tokens) -> Result<Arc<KeySet>, DbErr> {
    match &tokens.oauth.signing_keys.supplied {
        Some(keys) => Ok(keys.clone()),
        None => at(tokens, revocations::current(&tokens.db).await?).await,
    }
}

/// The keys as of a revision that has just been read. The first key is made when it is first needed.
pub async fn at(tokens: &Tokens, revision: u64) -> Result<Arc<KeySet>, DbErr> {
    let cache = &tokens.oauth.signing_keys;
    let confirmed = Instant::now();
    if let Some(keys) = &cache.supplied {
        return Ok(keys.clone());
    }
    if let Some(copy) = cache.copy.lock().as_mut().filter(|copy| copy.revision == revision) {
        copy.confirmed = confirmed;
        return Ok(copy.keys.clone());
    }
    let mut rows = stored(tokens).await?;
    if rows.is_empty() {
        rotation::create_first(tokens).await?;
        rows = stored(tokens).await?;
    }
    // A key that has not changed keeps its memory of what it has signed.
    let known = cache.copy.lock().as_ref().map(|copy| copy.keys.0.clone()).unwrap_or_default();
    let keys = rows.iter().filter_map(|row| {
        let same = known.iter().find(|key| key.id == row.id && key.retires_at == row.retires_at);
        same.cloned().or_else(|| Key::read(&open(tokens, row)?, row.retires_at).map(Arc::new))
    });
    let keys = Arc::new(KeySet(keys.collect()));
    if keys.signer().is_none() {
        tracing::error!(
            "secrets.key cannot open the signing key, so no access token is issued; put the earlier secret in \
             secrets.previous_keys, or run `doorward key rotate`"
        );
    }
    *cache.copy.lock() = Some(Loaded { keys: keys.clone(), revision, confirmed });
    Ok(keys)
}

/// Newest first.
async fn stored(tokens: &Tokens) -> Result<Vec<signing_key::Model>, DbErr> {
    signing_key::Entity::find().order_by_desc(signing_key::Column::CreatedAt).all(&tokens.db).await
}

fn seal(tokens: &Tokens, id: &str, pkcs8: &[u8]) -> Vec<u8> {
    tokens.keys.ring.seal(&format!("signing key {id}"), pkcs8)
}

fn open(tokens: &Tokens, row: &signing_key::Model) -> Option<Vec<u8>> {
    tokens.keys.ring.open(&format!("signing key {}", row.id), &row.sealed)
}
