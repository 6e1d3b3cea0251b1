//! Sorts JSON text into kinds of bytes, 64 at a time. It checks nothing.
//!
//! Whatever takes a SIMD vector must be inlined into the `dispatch!` that chose the processor's instructions.

use fearless_simd::{prelude::*, u8x64};

pub const BLOCK_BYTES: usize = 64;
const EVEN_BITS: u64 = u64::MAX / 3;

/// Each mask has one bit for each byte, the first byte's lowest. Punctuation counts only outside strings.
#[derive(Default)]
pub struct Block {
    pub openers: u64,
    pub closers: u64,
    pub commas: u64,
    pub colons: u64,
    /// Those that open or close a string.
    pub quotes: u64,
    /// Each string, with its opening quote but not its closing one.
    pub quoted: u64,
    /// What follows the backslash of an escape, unless that is a quote or a backslash.
    pub escape_letters: u64,
}

/// What one block passes on to the next.
#[derive(Default)]
pub struct Classifier {
    is_quoted: bool,
    is_escaped: bool,
}

/// The first bytes of `text`. If there are too few, spaces follow them.
#[inline(always)]
pub fn load<S: Simd>(simd: S, text: &[u8]) -> u8x64<S> {
    if let Some(whole) = text.first_chunk() {
        return u8x64::load_array_ref(simd, whole);
    }
    let mut padded = [b' '; BLOCK_BYTES];
    padded[..text.len()].copy_from_slice(text);
    u8x64::load_array(simd, padded)
}

#[inline(always)]
pub fn equal<S: Simd>(bytes: u8x64<S>, byte: u8) -> u64 {
    bytes.simd_eq(byte).to_bitmask()
}

/// The offset of each bit that is set, lowest first.
#[inline(always)]
pub fn offsets(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let offset = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(offset)
    })
}

impl Classifier {
    #[inline(always)]
    pub fn next<S: Simd>(&mut self, bytes: u8x64<S>) -> Block {
        let (backslashes, any_quotes) = (equal(bytes, b'\\'), equal(bytes, b'"'));
        let escaped = self.escaped(backslashes);
        let quotes = any_quotes & !escaped;
        // Each quote flips every bit from its own on.
        let quoted = [1, 2, 4, 8, 16, 32].into_iter().fold(quotes, |bits, shift| bits ^ (bits << shift));
        let quoted = if self.is_quoted { !quoted } else { quoted };
        self.is_quoted = quoted >> 63 == 1;
        // A square bracket differs from a curly one in one bit.
        let curly = bytes | 0x20;
        Block {
            openers: equal(curly, b'{') & !quoted,
            closers: equal(curly, b'}') & !quoted,
            commas: equal(bytes, b',') & !quoted,
            colons: equal(bytes, b':') & !quoted,
            quotes,
            quoted,
            escape_letters: escaped & !(backslashes | any_quotes),
        }
    }

    /// The bytes that follow an odd number of backslashes. Adding a run's first bit to it carries to the byte after it.
    #[inline(always)]
    fn escaped(&mut self, backslashes: u64) -> u64 {
        let first = u64::from(self.is_escaped);
        let runs = backslashes & !first;
        let starts = runs & !(runs << 1);
        let after_even_starts = runs.wrapping_add(starts & EVEN_BITS);
        let (after_odd_starts, goes_on) = runs.overflowing_add(starts & !EVEN_BITS);
        self.is_escaped = goes_on;
        first | (((after_even_starts & !EVEN_BITS) | (after_odd_starts & EVEN_BITS)) & !runs)
    }
}
