//! Everything that is derived from `secrets.key`, and the source of randomness.

use aws_lc_rs::{hkdf, hmac};
use secrecy::{ExposeSecret, SecretString};

/// Names a secret without revealing it, so that what it protects can say which secret that was.
pub type KeyId = [u8; 4];

/// One key for each purpose (HKDF, RFC 5869), so that no use can weaken another.
pub struct Keys {
    pub id: KeyId,
    pub personal_tokens: hmac::Key,
}

impl Keys {
    pub fn derive(secret: &SecretString) -> Self {
        let root = hkdf::Salt::new(hkdf::HKDF_SHA256, b"doorward").extract(secret.expose_secret().as_bytes());
        let derive = |purpose: &str| {
            let mut key = [0; 32];
            root.expand(&[purpose.as_bytes()], hkdf::HKDF_SHA256)
                .and_then(|material| material.fill(&mut key))
                .expect("one block is within HKDF's limit");
            key
        };
        let [a, b, c, d, ..] = derive("key id");
        Self {
            id: [a, b, c, d],
            personal_tokens: hmac::Key::new(hmac::HMAC_SHA256, &derive("personal token mac")),
        }
    }
}

pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system supplies random bytes");
    bytes
}
