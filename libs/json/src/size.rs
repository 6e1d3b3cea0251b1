//! How much memory JSON needs once it is parsed, which may be a hundred times its length.

use crate::Punctuation;

/// The least that a list or an object allocates.
const CONTAINER_BYTES: usize = 320;
/// With the spare room in its container.
const VALUE_BYTES: usize = 112;
const KEY_BYTES: usize = 48;

/// An estimate of what [`parse`](crate::parse) allocates, besides the text of strings and numbers.
pub fn tree_bytes(json: &[u8]) -> usize {
    let bytes = |(at, mark): (usize, u8)| match mark {
        b'[' | b'{' if !matches!(json.get(at + 1), Some(b']' | b'}')) => CONTAINER_BYTES,
        b',' => VALUE_BYTES,
        b':' => KEY_BYTES,
        _ => 0,
    };
    Punctuation::of(json).map(bytes).sum()
}
