//! Checks the syntax of an array or object (RFC 8259), 64 bytes at a time. It explains nothing: what it declines goes to a
//! parser that does.

use fearless_simd::{Level, dispatch, prelude::*, u8x64};

use crate::{
    block::{self, BLOCK_BYTES, Block, Classifier, equal, offsets},
    token::{code_unit, literal_length},
};

/// As deep as [`is_container`] can follow.
pub const MAX_DEPTH: usize = u128::BITS as usize;

#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    Any,
    /// With no white space between tokens, and no escape but `\"`, `\\`, `\b`, `\f`, `\n`, `\r` and `\t`.
    Compact,
}

/// Whether `json` is one array or object, with nothing around it.
pub fn is_container(json: &str, spelling: Spelling, max_depth: usize) -> bool {
    let (json, max_depth) = (json.as_bytes(), max_depth.min(MAX_DEPTH));
    matches!(json.first(), Some(b'[' | b'{'))
        && dispatch!(Level::new(), simd => Checker { json, spelling, max_depth, state: State::default() }.check(simd)).is_some()
}

struct Checker<'a> {
    json: &'a [u8],
    spelling: Spelling,
    max_depth: usize,
    state: State,
}

/// What one block passes on to the next.
#[derive(Default)]
struct State {
    classifier: Classifier,
    depth: usize,
    /// One bit for each open container, the innermost lowest. It is set for an object.
    objects: u128,
    is_in_literal: bool,
    is_in_key: bool,
    after_value: NextToken,
    after_separator: NextToken,
    after_object_mark: NextToken,
    after_key: NextToken,
}

/// Finds what follows tokens of some kind. It holds whether that is in a later block.
#[derive(Default)]
struct NextToken(bool);

impl NextToken {
    /// For each of `bytes`, the next byte that is not white space. Adding a bit to a run carries it past the run.
    #[inline(always)]
    fn find(&mut self, bytes: u64, space: u64) -> u64 {
        let (next, goes_on) = space.overflowing_add(bytes << 1 | u64::from(self.0));
        self.0 = goes_on | (bytes >> 63 == 1);
        next & !space
    }
}

impl Checker<'_> {
    #[inline(always)]
    fn check<S: Simd>(mut self, simd: S) -> Option<()> {
        for (index, text) in self.json.chunks(BLOCK_BYTES).enumerate() {
            let bytes = block::load(simd, text);
            let (block, start) = (self.state.classifier.next(bytes), index * BLOCK_BYTES);
            let space = self.space(bytes, block.quoted, u64::MAX >> (BLOCK_BYTES - text.len()))?;
            self.escapes(block.escape_letters, start)?;
            let in_objects = self.brackets(&block, start)?;
            self.tokens(&block, space, in_objects, start)?;
        }
        (self.state.depth == 0).then_some(())
    }

    /// The white space between tokens. `own` are the bytes that are not padding.
    #[inline(always)]
    fn space<S: Simd>(&self, bytes: u8x64<S>, quoted: u64, own: u64) -> Option<u64> {
        let (controls, spaces) = (bytes.simd_lt(b' ').to_bitmask(), equal(bytes, b' ') & !quoted);
        if (controls | spaces) & own == 0 {
            return Some(spaces);
        }
        let allowed = (equal(bytes, b'\n') | equal(bytes, b'\r') | equal(bytes, b'\t')) & !quoted;
        (self.spelling == Spelling::Any && controls == allowed).then_some(spaces | controls)
    }

    #[inline(always)]
    fn escapes(&self, letters: u64, start: usize) -> Option<()> {
        for at in offsets(letters).map(|offset| start + offset) {
            match (self.json.get(at)?, self.spelling) {
                (b'b' | b'f' | b'n' | b'r' | b't', _) | (b'/', Spelling::Any) => {}
                (b'u', Spelling::Any) => _ = code_unit(&self.json[at - 1..])?,
                _ => return None,
            }
        }
        Some(())
    }

    /// Matches the brackets, and returns the bytes after which the innermost container is an object.
    #[inline(always)]
    fn brackets(&mut self, block: &Block, start: usize) -> Option<u64> {
        let State { depth, objects, .. } = &mut self.state;
        let mut in_objects = ((*objects & 1) as u64).wrapping_neg();
        for offset in offsets(block.openers | block.closers) {
            let (is_curly, was_object) = (self.json.get(start + offset)? & 0x20 != 0, *objects & 1 == 1);
            if block.openers >> offset & 1 == 1 {
                (*depth < self.max_depth).then_some(())?;
                (*depth, *objects) = (*depth + 1, *objects << 1 | u128::from(is_curly));
            } else {
                let is_last = start + offset + 1 == self.json.len();
                (is_curly == was_object && (*depth > 1 || is_last)).then_some(())?;
                (*depth, *objects) = (*depth - 1, *objects >> 1);
            }
            in_objects ^= u64::from(was_object != (*objects & 1 == 1)).wrapping_neg() << offset;
        }
        Some(in_objects)
    }

    /// Checks each token against the one before it, and the spelling of numbers, booleans and nulls.
    #[inline(always)]
    fn tokens(&mut self, block: &Block, space: u64, in_objects: u64, start: usize) -> Option<()> {
        let (&Block { openers, closers, commas, colons, quotes, quoted, .. }, state) =
            (block, &mut self.state);
        let (separators, opening_quotes, closing_quotes) =
            (commas | colons, quotes & quoted, quotes & !quoted);
        let literals = !(quotes | quoted | space | openers | closers | separators);
        let literal_tails = literals & (literals << 1 | u64::from(state.is_in_literal));
        state.is_in_literal = literals >> 63 == 1;

        let after_value = state.after_value.find(closing_quotes | closers | literals, space) & !literal_tails;
        let keys = state.after_object_mark.find((openers | commas) & in_objects, space) & !closers;
        let past_keys;
        (past_keys, state.is_in_key) = quoted.overflowing_add(keys | u64::from(state.is_in_key));
        let faults = ((after_value & !closers) ^ separators)
            | (state.after_separator.find(separators, space) & closers)
            | (keys & !opening_quotes)
            | (state.after_key.find(past_keys & closing_quotes, space) ^ colons);
        (faults == 0).then_some(())?;

        for at in offsets(literals & !literal_tails).map(|offset| start + offset) {
            let rest = &self.json[at..];
            let next = rest.get(literal_length(rest)?)?;
            matches!(next, b',' | b']' | b'}' | ..=b' ').then_some(())?;
        }
        Some(())
    }
}
