//! The text of a personal token: `dw_pat_`, then in base64url a key id, 32 random bytes, and a MAC of both.
//!
//! The MAC only spares the database from junk. What admits a token is the row that holds its hash.

use aws_lc_rs::{constant_time, hmac};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

pub use doorward_proto::PERSONAL_TOKEN_PREFIX as PREFIX;
use doorward_support::KeyId;

use crate::keys::{self, Keys};

const RANDOM_BYTES: usize = 32;
const SIGNED_BYTES: usize = size_of::<KeyId>() + RANDOM_BYTES;
const MAC_BYTES: usize = 12;
const ENCODED_BYTES: usize = (SIGNED_BYTES + MAC_BYTES) / 3 * 4;

pub fn mint(keys: &Keys) -> String {
    let (key_id, key) = &keys.personal_tokens[0];
    let mut bytes = [key_id.as_slice(), &keys::random::<RANDOM_BYTES>()].concat();
    let mac = hmac::sign(key, &bytes);
    bytes.extend(&mac.as_ref()[..MAC_BYTES]);
    format!("{PREFIX}{}", BASE64_URL_SAFE_NO_PAD.encode(bytes))
}

/// The token's hash, if these keys minted it.
pub fn verify(keys: &Keys, token: &str) -> Option<Vec<u8>> {
    let encoded = token.strip_prefix(PREFIX).filter(|encoded| encoded.len() == ENCODED_BYTES)?;
    let bytes = BASE64_URL_SAFE_NO_PAD.decode(encoded).ok()?;
    let (signed, mac) = bytes.split_at_checked(SIGNED_BYTES)?;
    let (_, key) = keys.personal_tokens.iter().find(|(id, _)| signed.starts_with(id))?;
    let expected = hmac::sign(key, signed);
    constant_time::verify_slices_are_equal(&expected.as_ref()[..MAC_BYTES], mac).ok()?;
    Some(keys::hash(token))
}
