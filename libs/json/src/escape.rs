//! Escapes text for a JSON string (RFC 8259, section 7). A result is mostly JSON inside a string, where quotes come
//! so often that an escaper which stops at each one takes several times as long as this.

use wide::u8x16;

const BLOCK_BYTES: usize = 32;
/// A power of two, so that no index needs a check.
const BUFFER_BYTES: usize = 2048;
/// What a block may become: an escape has up to six bytes.
const MAX_ESCAPED_BYTES: usize = 6 * BLOCK_BYTES;

pub fn escape_into(text: &str, out: &mut Vec<u8>) {
    let (mut buffer, mut length) = ([0; BUFFER_BYTES + BLOCK_BYTES], 0);
    let (mut rest, mut padded) = (text.as_bytes(), [b' '; 2 * BLOCK_BYTES]);
    while !rest.is_empty() {
        let taken = rest.len().min(BLOCK_BYTES);
        let window = rest.first_chunk().unwrap_or_else(|| {
            padded[..rest.len()].copy_from_slice(rest);
            padded[rest.len()..].fill(b' ');
            &padded
        });
        length = escape_block(window, &mut buffer, length) - (BLOCK_BYTES - taken);
        rest = &rest[taken..];
        if length + MAX_ESCAPED_BYTES >= BUFFER_BYTES || rest.is_empty() {
            out.extend_from_slice(&buffer[..std::mem::take(&mut length)]);
        }
    }
}

/// Escapes the first half of `window` into `buffer` at `length`, and returns the new length. Each run of plain bytes is
/// copied as a whole block, whose surplus the next run overwrites.
#[inline(always)]
fn escape_block(
    window: &[u8; 2 * BLOCK_BYTES],
    buffer: &mut [u8; BUFFER_BYTES + BLOCK_BYTES],
    mut length: usize,
) -> usize {
    let lanes = window.as_chunks().0;
    let mut specials = special_bits(&lanes[0]) | (special_bits(&lanes[1]) << 16);
    let mut start = 0;
    loop {
        buffer[length % BUFFER_BYTES..][..BLOCK_BYTES]
            .copy_from_slice(&window[start.min(BLOCK_BYTES)..][..BLOCK_BYTES]);
        let at = specials.trailing_zeros() as usize;
        length += at - start;
        if specials == 0 {
            return length;
        }
        specials &= specials - 1;
        if window[at] >= b' ' {
            // The quote or backslash itself begins the next run.
            buffer[length % BUFFER_BYTES] = b'\\';
            (length, start) = (length + 1, at);
        } else {
            let (escape, escape_length) = escape_control(window[at]);
            buffer[length % BUFFER_BYTES..][..escape.len()].copy_from_slice(&escape);
            (length, start) = (length + escape_length, at + 1);
        }
    }
}

/// One bit for each quote, backslash and control character.
#[inline(always)]
pub fn special_bits(lane: &[u8; 16]) -> u32 {
    let (bytes, each) = (u8x16::from_array(*lane), u8x16::splat);
    (bytes.simd_eq(each(b'"')) | bytes.simd_eq(each(b'\\')) | (bytes & each(!0x1f)).simd_eq(each(0)))
        .to_bitmask()
}

/// The escape, and how much of it counts.
fn escape_control(byte: u8) -> ([u8; 6], usize) {
    let hex = |digit: u8| b"0123456789abcdef"[usize::from(digit & 15)];
    match byte {
        b'\n' => (*b"\\n    ", 2),
        b'\r' => (*b"\\r    ", 2),
        b'\t' => (*b"\\t    ", 2),
        _ => ([b'\\', b'u', b'0', b'0', hex(byte >> 4), hex(byte)], 6),
    }
}
