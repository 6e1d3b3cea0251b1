//! Finds the structure of JSON text without reading its values. It checks nothing.

use fearless_simd::{Level, dispatch};

use crate::block::{self, BLOCK_BYTES, Block, Classifier};

/// The brackets, commas and colons that are outside strings, each with its offset.
pub struct Punctuation<'a> {
    json: &'a [u8],
    classifier: Classifier,
    /// The offset of the block after the current one.
    next_block: usize,
    /// One bit for each byte of the current block. `unread` has the marks that are still to come.
    unread: u64,
    openers: u64,
    closers: u64,
}

impl<'a> Punctuation<'a> {
    pub fn of(json: &'a [u8]) -> Self {
        Self { json, classifier: Classifier::default(), next_block: 0, unread: 0, openers: 0, closers: 0 }
    }

    /// Passes the rest of the innermost array or object, with its closing bracket.
    #[inline]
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
    pub fn depth(self) -> usize {
        let depths = self.scan(0_usize, |depth, (_, mark)| {
            match mark {
                b'[' | b'{' => *depth += 1,
                b']' | b'}' => *depth = depth.saturating_sub(1),
                _ => {}
            }
            Some(*depth)
        });
        depths.max().unwrap_or_default()
    }

    /// False at the end of the text.
    fn read_block(&mut self) -> bool {
        self.unread = 0;
        let Some(rest @ [_, ..]) = self.json.get(self.next_block..) else { return false };
        dispatch!(Level::new(), simd => {
            let Block { openers, closers, commas, colons, .. } = self.classifier.next(block::load(simd, rest));
            (self.openers, self.closers, self.unread) = (openers, closers, openers | closers | commas | colons);
        });
        self.next_block += BLOCK_BYTES;
        true
    }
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

/// An array's element, or an object's member, as it was written.
#[derive(Clone, Copy)]
pub struct Child<'a> {
    /// With its quotes and colon. Empty in an array.
    pub key: &'a str,
    pub value: &'a str,
}

impl Child<'_> {
    /// With the comma that parts it from a neighbour.
    pub fn size(&self) -> usize {
        self.key.len() + self.value.len() + 1
    }
}

/// The children of an array or object that is valid, and begins with its bracket.
#[inline]
pub fn children(container: &str) -> impl Iterator<Item = Child<'_>> {
    let (mut marks, mut start) = (Punctuation::of(container.as_bytes()), 1);
    marks.next();
    std::iter::from_fn(move || {
        let mut value_start = start;
        loop {
            match marks.next()? {
                (colon, b':') => value_start = colon + 1,
                (_, b'[' | b'{') => marks.skip_container(),
                (end, _) => {
                    let (key, value) = (container.get(start..value_start)?, container.get(value_start..end)?);
                    start = end + 1;
                    return Some(Child { key, value: value.trim_ascii() }).filter(|it| !it.value.is_empty());
                }
            }
        }
    })
}
