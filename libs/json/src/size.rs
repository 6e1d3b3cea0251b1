//! How much memory JSON needs once it is parsed, which may be a hundred times its length.

/// The least that a list or an object allocates.
const CONTAINER_BYTES: usize = 320;
/// With the spare room in its container.
const VALUE_BYTES: usize = 112;
const KEY_BYTES: usize = 48;

/// An estimate of what [`parse`](crate::parse) allocates, besides the text of strings and numbers.
pub fn tree_bytes(json: &[u8]) -> usize {
    let (mut total, mut bytes) = (0, json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'[' | b'{' if !matches!(bytes.as_slice(), [b']' | b'}', ..]) => total += CONTAINER_BYTES,
            b',' => total += VALUE_BYTES,
            b':' => total += KEY_BYTES,
            b'"' => {
                while bytes.find(|byte| matches!(byte, b'"' | b'\\')) == Some(&b'\\') {
                    bytes.next();
                }
            }
            _ => {}
        }
    }
    total
}
