//! ES256 keys, alone and as the set that is in force.

use std::sync::Arc;

use aws_lc_rs::{
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use quick_cache::sync::Cache;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::keys;

const MAX_REMEMBERED: usize = 10_000;

pub struct Key {
    /// Its thumbprint (RFC 7638), so the same key has the same id wherever it is loaded.
    pub id: String,
    pub retires_at: Option<i64>,
    pair: EcdsaKeyPair,
    public: DecodingKey,
    jwk: Value,
    /// The hashes of what it has lately signed here. Checking a signature costs more than the rest of a token's first use.
    signed: Cache<Vec<u8>, ()>,
}

impl Key {
    /// A new key, and its PKCS#8 form.
    pub fn generate() -> (Self, Vec<u8>) {
        let pkcs8 = EcdsaKeyPair::generate_pkcs8(&ES256, &SystemRandom::new()).ok();
        let key = pkcs8.and_then(|pkcs8| Some((Self::read(pkcs8.as_ref(), None)?, pkcs8.as_ref().to_vec())));
        key.expect("the system supplies random bytes")
    }

    pub fn read(pkcs8: &[u8], retires_at: Option<i64>) -> Option<Self> {
        let pair = EcdsaKeyPair::from_pkcs8(&ES256, pkcs8).ok()?;
        let point = pair.public_key().as_ref();
        let (x, y) = point.get(1..)?.split_at_checked(32)?;
        let mut jwk = json!({"crv": "P-256", "kty": "EC", "x": BASE64.encode(x), "y": BASE64.encode(y)});
        let id = BASE64.encode(keys::hash(jwk.to_string()));
        (jwk["kid"], jwk["use"], jwk["alg"]) = (json!(id), json!("sig"), json!("ES256"));
        let (public, signed) = (DecodingKey::from_ec_der(point), Cache::new(MAX_REMEMBERED));
        Some(Self { id, retires_at, public, pair, jwk, signed })
    }

    /// A JWT whose `typ` is `kind`. `jsonwebtoken::encode` would parse and check the key again for each one.
    pub fn sign(&self, kind: &str, claims: &impl Serialize) -> String {
        let header = json!({"alg": "ES256", "typ": kind, "kid": self.id}).to_string();
        let claims = serde_json::to_vec(claims).expect("claims are plain data");
        let signed = format!("{}.{}", BASE64.encode(header), BASE64.encode(claims));
        let signature = self.pair.sign(&SystemRandom::new(), signed.as_bytes());
        let jwt = format!("{signed}.{}", BASE64.encode(signature.expect("a valid key can sign")));
        self.signed.insert(keys::hash(&jwt), ());
        jwt
    }
}

/// The keys that could be read. The first that is not retiring signs.
pub struct KeySet(pub Vec<Arc<Key>>);

impl KeySet {
    pub fn signer(&self) -> Option<&Arc<Key>> {
        self.0.iter().find(|key| key.retires_at.is_none())
    }

    pub fn in_force(&self, now: i64) -> impl Iterator<Item = &Arc<Key>> {
        self.0.iter().filter(move |key| key.retires_at.is_none_or(|end| now < end))
    }

    pub fn to_json(&self, now: i64) -> Value {
        json!({"keys": self.in_force(now).map(|key| &key.jwk).collect::<Vec<_>>()})
    }

    /// The claims of a JWT of this `kind` that one of these keys signed. What they say is not checked.
    pub fn verify<Claims: DeserializeOwned>(&self, kind: &str, jwt: &str, now: i64) -> Option<Claims> {
        let header =
            jsonwebtoken::decode_header(jwt).ok().filter(|header| header.typ.as_deref() == Some(kind))?;
        let key = self.in_force(now).find(|key| header.kid.as_ref() == Some(&key.id))?;
        if key.signed.contains_key(&keys::hash(jwt)) {
            return serde_json::from_slice(&BASE64.decode(jwt.split('.').nth(1)?).ok()?).ok();
        }
        let mut validation = Validation::new(Algorithm::ES256);
        (validation.validate_exp, validation.validate_aud) = (false, false);
        Some(jsonwebtoken::decode(jwt, &key.public, &validation).ok()?.claims)
    }
}
