//! `secrets.key` and the keys that came before it.

use aws_lc_rs::{
    aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey},
    hkdf,
};
use secrecy::{ExposeSecret, SecretString};

/// Names a secret without revealing it, so that what it protects can say which secret that was.
pub type KeyId = [u8; 4];

/// Protects with the current key, and reads what any of its keys has protected.
#[derive(Clone)]
pub struct Keyring(Vec<RootKey>);

#[derive(Clone)]
pub struct RootKey {
    pub id: KeyId,
    root: hkdf::Prk,
}

impl RootKey {
    fn new(secret: &SecretString) -> Self {
        let root = hkdf::Salt::new(hkdf::HKDF_SHA256, b"doorward").extract(secret.expose_secret().as_bytes());
        let unnamed = Self { id: KeyId::default(), root };
        let [a, b, c, d, ..] = unnamed.derive("key id");
        Self { id: [a, b, c, d], ..unnamed }
    }

    /// One key for each purpose (HKDF, RFC 5869), so that no use can weaken another.
    pub fn derive(&self, purpose: &str) -> [u8; 32] {
        let mut key = [0; 32];
        self.root
            .expand(&[purpose.as_bytes()], hkdf::HKDF_SHA256)
            .and_then(|material| material.fill(&mut key))
            .expect("one block is within HKDF's limit");
        key
    }

    fn cipher(&self, context: &str) -> RandomizedNonceKey {
        RandomizedNonceKey::new(&AES_256_GCM, &self.derive(&format!("seal {context}")))
            .expect("the key has AES-256's length")
    }
}

impl Keyring {
    pub fn new(current: &SecretString, previous: &[SecretString]) -> Self {
        Self(std::iter::once(current).chain(previous).map(RootKey::new).collect())
    }

    pub fn current(&self) -> &RootKey {
        &self.0[0]
    }

    /// The current key comes first.
    pub fn keys(&self) -> &[RootKey] {
        &self.0
    }

    /// The key's id, a nonce, and the AES-256-GCM ciphertext. It opens only with the same `context`, which should
    /// say what the bytes are and whose, so that a ciphertext is of no use in another row.
    pub fn seal(&self, context: &str, plaintext: &[u8]) -> Vec<u8> {
        let key = self.current();
        let mut sealed =
            Vec::with_capacity(key.id.len() + NONCE_LEN + plaintext.len() + AES_256_GCM.tag_len());
        sealed.extend_from_slice(&key.id);
        sealed.extend_from_slice(&[0; NONCE_LEN]);
        sealed.extend_from_slice(plaintext);
        let (room_for_nonce, data) = sealed[key.id.len()..].split_at_mut(NONCE_LEN);
        let (nonce, tag) = key
            .cipher(context)
            .seal_in_place_separate_tag(Aad::empty(), data)
            .expect("what fits in memory is within GCM's limit");
        room_for_nonce.copy_from_slice(nonce.as_ref());
        sealed.extend_from_slice(tag.as_ref());
        sealed
    }

    /// `None` if it was sealed with an unknown key or another context, or has been altered.
    pub fn open(&self, context: &str, sealed: &[u8]) -> Option<Vec<u8>> {
        let (id, rest) = sealed.split_first_chunk()?;
        let (nonce, ciphertext) = rest.split_first_chunk::<NONCE_LEN>()?;
        let cipher = self.0.iter().find(|key| key.id == *id)?.cipher(context);
        let mut bytes = ciphertext.to_vec();
        let length = cipher.open_in_place(Nonce::from(nonce), Aad::empty(), &mut bytes).ok()?.len();
        bytes.truncate(length);
        Some(bytes)
    }

    /// Whether it is sealed with the current key, and so will outlast the previous ones.
    pub fn is_current(&self, sealed: &[u8]) -> bool {
        sealed.starts_with(&self.current().id)
    }
}
