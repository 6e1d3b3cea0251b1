//! The keys that come from `secrets.key`, and the making and hashing of secrets.

use aws_lc_rs::{digest, hmac};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_support::{KeyId, Keyring};

pub struct Keys {
    pub ring: Keyring,
    /// One for each key of the ring, in its order.
    pub personal_tokens: Vec<(KeyId, hmac::Key)>,
}

impl Keys {
    pub fn new(ring: Keyring) -> Self {
        let macs = ring
            .keys()
            .iter()
            .map(|key| (key.id, hmac::Key::new(hmac::HMAC_SHA256, &key.derive("personal token mac"))));
        Self { personal_tokens: macs.collect(), ring }
    }
}

pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system supplies random bytes");
    bytes
}

/// 256 random bits in base64url, after a prefix by which secret scanners can know them.
pub fn new_secret(prefix: &str) -> String {
    format!("{prefix}{}", BASE64_URL_SAFE_NO_PAD.encode(random::<32>()))
}

/// A fast hash is enough for a secret that cannot be guessed.
pub fn hash(secret: impl AsRef<[u8]>) -> Vec<u8> {
    digest::digest(&digest::SHA256, secret.as_ref()).as_ref().to_vec()
}
