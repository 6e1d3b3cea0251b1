//! The text of a refresh token: `dw_rt_`, the secret that all tokens of its grant share, a dot, and then its
//! generation, its own secret and a checksum.
//!
//! The shared secret shows that a spent token really was one of the grant's, so no row is kept for each.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_support::Keyring;

use crate::keys;

const PREFIX: &str = "dw_rt_";
const SEAL_CONTEXT: &str = "successor";

pub struct Token {
    pub text: String,
    pub generation: i64,
}

impl Token {
    pub fn first() -> Self {
        Self::mint(&format!("{PREFIX}{}", BASE64_URL_SAFE_NO_PAD.encode(keys::random::<18>())), 0)
    }

    pub fn successor(&self) -> Self {
        Self::mint(self.family(), self.generation + 1)
    }

    fn mint(family: &str, generation: i64) -> Self {
        let mut own = [generation.to_be_bytes().as_slice(), &keys::random::<30>()].concat();
        own.extend(checksum(&own));
        Self { text: format!("{family}.{}", BASE64_URL_SAFE_NO_PAD.encode(own)), generation }
    }

    /// The checksum keeps a mangled token from passing for a spent one, which would end its grant.
    pub fn parse(text: &str) -> Option<Self> {
        let own = BASE64_URL_SAFE_NO_PAD.decode(text.strip_prefix(PREFIX)?.split_once('.')?.1).ok()?;
        let (own, _) = own.split_last_chunk().filter(|(own, sum)| checksum(own) == **sum)?;
        let generation = Some(i64::from_be_bytes(*own.first_chunk()?)).filter(|number| *number >= 0)?;
        Some(Self { text: text.to_owned(), generation })
    }

    fn family(&self) -> &str {
        self.text.split('.').next().unwrap_or_default()
    }

    pub fn family_hash(&self) -> Vec<u8> {
        keys::hash(self.family())
    }

    pub fn hash(&self) -> Vec<u8> {
        keys::hash(&self.text)
    }

    /// Only this token's text opens the result.
    pub fn seal(&self, successor: &Self) -> Vec<u8> {
        self.keyring().seal(SEAL_CONTEXT, successor.text.as_bytes())
    }

    pub fn open(&self, seal: &[u8]) -> Option<String> {
        String::from_utf8(self.keyring().open(SEAL_CONTEXT, seal)?).ok()
    }

    fn keyring(&self) -> Keyring {
        Keyring::new(&self.text.as_str().into(), &[])
    }
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    keys::hash(bytes).first_chunk().copied().unwrap_or_default()
}
