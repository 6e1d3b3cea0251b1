//! Finds the structure of JSON text 64 bytes at a time, without reading its values. It checks nothing.

use wide::u8x16;

const BLOCK_BYTES: usize = 64;
const EVEN_BITS: u64 = u64::MAX / 3;

/// The brackets, commas and colons that are outside strings, each with its offset.
pub struct Punctuation<'a> {
    json: &'a [u8],
    /// The offset of the block after the current one.
    next_block: usize,
    /// One bit for each byte of the current block. `unread` has the marks that are still to come.
    unread: u64,
    openers: u64,
    closers: u64,
    /// Whether the next block begins inside a string, and with an escaped byte.
    is_quoted: bool,
    is_escaped: bool,
}

impl<'a> Punctuation<'a> {
    pub fn of(json: &'a [u8]) -> Self {
        Self { json, next_block: 0, unread: 0, openers: 0, closers: 0, is_quoted: false, is_escaped: false }
    }

    /// Passes the rest of the innermost array or object, with its closing bracket.
    pub fn skip_container(&mut self) {
        let mut depth = 1_usize;
        loop {
            let mut brackets = self.unread & (self.openers | self.closers);
            while brackets != 0 {
                let bracket = brackets & brackets.wrapping_neg();
                brackets ^= bracket;
                depth = depth + 2 * usize::from(bracket & self.openers != 0) - 1;
                if depth == 0 {
                    self.unread &= !(bracket | (bracket - 1));
                    return;
                }
            }
            if !self.read_block() {
                return;
            }
        }
    }

    /// How deeply arrays and objects nest.
    pub fn depth(mut self) -> usize {
        let (mut depth, mut deepest) = (0_usize, 0);
        while self.read_block() {
            let mut brackets = self.unread & (self.openers | self.closers);
            while brackets != 0 {
                let bracket = brackets & brackets.wrapping_neg();
                brackets ^= bracket;
                depth = (depth + 2 * usize::from(bracket & self.openers != 0)).saturating_sub(1);
                deepest = deepest.max(depth);
            }
        }
        deepest
    }

    /// False at the end of the text.
    fn read_block(&mut self) -> bool {
        self.unread = 0;
        let Some(rest @ [_, ..]) = self.json.get(self.next_block..) else { return false };
        let block = rest.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [b' '; BLOCK_BYTES];
            padded[..rest.len()].copy_from_slice(rest);
            padded
        });
        let is = |bytes: u8x16, byte| bytes.simd_eq(u8x16::splat(byte));
        let escaped = self.escaped(bits(&block, |bytes| is(bytes, b'\\')));
        // Each quote flips every bit from its own on.
        let quotes = bits(&block, |bytes| is(bytes, b'"')) & !escaped;
        let quoted = [1, 2, 4, 8, 16, 32].into_iter().fold(quotes, |bits, shift| bits ^ (bits << shift));
        let quoted = if self.is_quoted { !quoted } else { quoted };
        self.is_quoted = quoted >> 63 == 1;
        // A square bracket differs from a curly one in one bit.
        self.openers = bits(&block, |bytes| is(bytes | u8x16::splat(0x20), b'{'));
        self.closers = bits(&block, |bytes| is(bytes | u8x16::splat(0x20), b'}'));
        let separators = bits(&block, |bytes| is(bytes, b',') | is(bytes, b':'));
        self.unread = (self.openers | self.closers | separators) & !quoted;
        self.next_block += BLOCK_BYTES;
        true
    }

    /// The bytes that follow an odd number of backslashes. Adding a run's first bit to it carries to the byte after it.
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

#[inline(always)]
fn bits(block: &[u8; BLOCK_BYTES], test: impl Fn(u8x16) -> u8x16) -> u64 {
    let lane = |index: usize| {
        u64::from(test(u8x16::from_array(block.as_chunks().0[index])).to_bitmask()) << (16 * index)
    };
    lane(0) | lane(1) | lane(2) | lane(3)
}

impl Iterator for Punctuation<'_> {
    type Item = (usize, u8);

    #[inline(always)]
    fn next(&mut self) -> Option<(usize, u8)> {
        while self.unread == 0 {
            self.read_block().then_some(())?;
        }
        let at = self.next_block - BLOCK_BYTES + self.unread.trailing_zeros() as usize;
        self.unread &= self.unread - 1;
        Some((at, *self.json.get(at)?))
    }
}
