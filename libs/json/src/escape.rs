//! Escapes text for a JSON string (RFC 8259, section 7). A result is mostly JSON inside a string, where quotes come
//! so often that an escaper which stops at each one takes several times as long as this.

use fearless_simd::{Level, dispatch, prelude::*, u8x16, u8x64};

use crate::block::{self, BLOCK_BYTES, equal};

const GROUP_BYTES: usize = 8;
const GAP: u8 = 0x80;
const LETTERS: [(u8, u8); 5] = [(b'\n', b'n'), (b'\r', b'r'), (b'\t', b't'), (0x08, b'b'), (0x0c, b'f')];

/// By which bytes of a group need a backslash: the index of each byte, with a gap before those.
static SPREADS: [[u8; 2 * GROUP_BYTES]; 1 << GROUP_BYTES] = {
    let (mut spreads, mut mask) = ([[GAP; _]; _], 0);
    while mask < 1 << GROUP_BYTES {
        let (mut index, mut gaps) = (0, 0);
        while index < GROUP_BYTES {
            gaps += mask >> index & 1;
            spreads[mask][index + gaps] = index as u8;
            index += 1;
        }
        mask += 1;
    }
    spreads
};

pub fn escape_into(text: &str, out: &mut Vec<u8>) {
    dispatch!(Level::new(), simd => for text in text.as_bytes().chunks(BLOCK_BYTES) {
        let bytes = block::load(simd, text);
        let mut specials = equal(bytes, b'"') | equal(bytes, b'\\');
        let (controls, mut lettered) = (bytes.simd_lt(b' ').to_bitmask(), bytes);
        if controls != 0 {
            for (control, letter) in LETTERS {
                lettered = bytes.simd_eq(control).select(u8x64::splat(simd, letter), lettered);
            }
            if lettered.simd_lt(b' ').any_true() {
                text.iter().for_each(|byte| escape_byte(*byte, out));
                continue;
            }
            specials |= controls;
        }
        let end = out.len() + text.len() + specials.count_ones() as usize;
        add_backslashes(lettered, specials, out);
        out.truncate(end);
    });
}

/// It leaves a surplus after the block's own bytes.
#[inline(always)]
fn add_backslashes<S: Simd>(bytes: u8x64<S>, specials: u64, out: &mut Vec<u8>) {
    if specials == 0 {
        return out.extend_from_slice(bytes.as_slice());
    }
    let (start, mut length) = (out.len(), 0);
    out.extend_from_slice(&[0; 2 * BLOCK_BYTES]);
    // A shuffle fills gaps with zeros, which flipping the bits of a backslash before and after turns into backslashes.
    let (spread, flipped) = (&mut out[start..], bytes ^ b'\\');
    for (lane, masks) in
        flipped.as_slice().as_chunks().0.iter().zip(specials.to_le_bytes().as_chunks::<2>().0)
    {
        let lane = u8x16::load_array_ref(bytes.simd, lane);
        for (group, mask) in [lane, lane.slide::<GROUP_BYTES>(lane)].into_iter().zip(*masks) {
            let escaped = group.swizzle_dyn_precise(SPREADS[usize::from(mask)]) ^ b'\\';
            escaped.store_slice(&mut spread[length..][..2 * GROUP_BYTES]);
            length += GROUP_BYTES + mask.count_ones() as usize;
        }
    }
}

#[cold]
fn escape_byte(byte: u8, out: &mut Vec<u8>) {
    let hex = |digit: u8| b"0123456789abcdef"[usize::from(digit & 15)];
    match byte {
        b'"' | b'\\' => out.extend([b'\\', byte]),
        b' '.. => out.push(byte),
        _ if let Some((_, letter)) = LETTERS.iter().find(|(control, _)| *control == byte) => {
            out.extend([b'\\', *letter])
        }
        _ => out.extend([b'\\', b'u', b'0', b'0', hex(byte >> 4), hex(byte)]),
    }
}
