//! The headers of Standard Webhooks 1.0.0.

use aws_lc_rs::{digest, hmac};
use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD},
};

/// The specification recommends 24, and some senders' tools make 16.
const MIN_KEY_BYTES: usize = 16;

pub struct Signer(hmac::Key);

impl Signer {
    /// Receivers' libraries decode the secret, so one that is not base64 could never be verified.
    pub fn new(secret: &str) -> Option<Self> {
        let encoded = secret.trim().trim_start_matches("whsec_").trim_end_matches('=');
        let key = BASE64_STANDARD_NO_PAD.decode(encoded).ok().filter(|key| key.len() >= MIN_KEY_BYTES)?;
        Some(Self(hmac::Key::new(hmac::HMAC_SHA256, &key)))
    }

    /// The id is the body's digest: a retry has the same one, and no other message has.
    pub fn headers(&self, body: &[u8], unix_seconds: i64) -> [(&'static str, String); 3] {
        let digest = digest::digest(&digest::SHA256, body);
        let id = format!("msg_{}", BASE64_URL_SAFE_NO_PAD.encode(&digest.as_ref()[..18]));
        let mut mac = hmac::Context::with_key(&self.0);
        mac.update(format!("{id}.{unix_seconds}.").as_bytes());
        mac.update(body);
        [
            ("webhook-id", id),
            ("webhook-timestamp", unix_seconds.to_string()),
            ("webhook-signature", format!("v1,{}", BASE64_STANDARD.encode(mac.sign()))),
        ]
    }
}
