//! How much memory JSON needs once it is parsed, which may be a hundred times its length.

use fearless_simd::{Level, dispatch};

use crate::block::{self, BLOCK_BYTES, Block, Classifier};

/// The least that a list or an object allocates.
const CONTAINER_BYTES: usize = 320;
/// With the spare room in its container.
const VALUE_BYTES: usize = 112;
const KEY_BYTES: usize = 48;

/// An estimate of what [`parse`](crate::parse) allocates, besides the text of strings and numbers.
pub fn tree_bytes(json: &[u8]) -> usize {
    let (mut classifier, mut bytes) = (Classifier::default(), 0);
    dispatch!(Level::new(), simd => for text in json.chunks(BLOCK_BYTES) {
        let Block { openers, closers, commas, colons, .. } = classifier.next(block::load(simd, text));
        let containers = openers & !(closers >> 1);
        bytes += CONTAINER_BYTES * containers.count_ones() as usize
            + VALUE_BYTES * commas.count_ones() as usize
            + KEY_BYTES * colons.count_ones() as usize;
    });
    bytes
}
