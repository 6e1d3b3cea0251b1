//! Escapes text for a JSON string (RFC 8259, section 7). A result is mostly JSON inside a string, where quotes come
//! so often that escapers which branch on each one can take over twice as long as this table.

const BLOCK_BYTES: usize = 64;
/// A power of two with room for a block of six-byte escapes, so that no index needs a check.
const ROOM: usize = 512;

/// What to write for each byte, with its length in the highest byte.
const ESCAPES: [u64; 256] = {
    let mut escapes = [0; 256];
    let mut index = 0;
    while index < 256 {
        escapes[index] = u64::from_le_bytes(escape(index as u8));
        index += 1;
    }
    escapes
};

const fn escape(byte: u8) -> [u8; 8] {
    const HEX: &[u8] = b"0123456789abcdef";
    let short = match byte {
        b'"' | b'\\' => byte,
        b'\n' => b'n',
        b'\r' => b'r',
        b'\t' => b't',
        ..b' ' => return [b'\\', b'u', b'0', b'0', HEX[byte as usize >> 4], HEX[byte as usize & 15], 0, 6],
        _ => return [byte, 0, 0, 0, 0, 0, 0, 1],
    };
    [b'\\', short, 0, 0, 0, 0, 0, 2]
}

pub fn escape_into(text: &str, out: &mut Vec<u8>) {
    let mut room = [0; ROOM + 8];
    let (blocks, tail) = text.as_bytes().as_chunks::<BLOCK_BYTES>();
    for block in blocks {
        // No early exit, so that the compiler can test many bytes at once.
        let special =
            block.iter().fold(0, |any, &byte| any | u8::from(matches!(byte, ..b' ' | b'"' | b'\\')));
        out.extend_from_slice(if special == 0 { block } else { escaped(block, &mut room) });
    }
    out.extend_from_slice(escaped(tail, &mut room));
}

#[inline(always)]
fn escaped<'a>(block: &[u8], room: &'a mut [u8; ROOM + 8]) -> &'a [u8] {
    let mut length = 0;
    for &byte in block {
        let escape = ESCAPES[usize::from(byte)];
        room[length % ROOM..][..8].copy_from_slice(&escape.to_le_bytes());
        length += (escape >> 56) as usize;
    }
    &room[..length]
}
