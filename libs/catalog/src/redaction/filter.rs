//! Checks, compacts, redacts and narrows JSON in one pass, without parsing it into values, so that every digit is
//! kept.

use bytes::Bytes;
use doorward_json::{Spelling, is_container};

use super::cursor::{Cursor, MAX_DEPTH, Quoted};
use super::{Path, Paths, Step, advance, embedded, follow};

/// What one pass made of some JSON.
pub(crate) struct Filtered {
    pub json: Bytes,
    /// Whether a field was left out for not being among those to keep.
    pub is_narrowed: bool,
    /// For each path to keep, whether a field was found there.
    pub found: Vec<bool>,
}

impl Paths {
    /// The same JSON without these fields, white space or needless escapes. `None` if it is not JSON that every
    /// client can parse, or if it is a lone value that could be one of these fields.
    pub fn strip(&self, json: &Bytes) -> Option<Bytes> {
        self.filter(json, &[]).map(|filtered| filtered.json)
    }

    /// As [`strip`](Self::strip). If there are paths to `keep`, all other fields go too.
    pub(crate) fn filter(&self, json: &Bytes, keep: &[Path]) -> Option<Filtered> {
        let text = doorward_json::utf8(json)?;
        if self.is_empty()
            && keep.is_empty()
            && is_container(text.trim_end_matches('\n'), Spelling::Compact, MAX_DEPTH)
        {
            let json = json.slice_ref(json.trim_ascii_end());
            return Some(Filtered { json, is_narrowed: false, found: Vec::new() });
        }
        let mut filter = Filter::new(text, self.rests(), 0);
        filter.keeping = keep.iter().map(Path::steps).enumerate().collect();
        filter.found = vec![false; keep.len()];
        filter.cursor.space();
        if !self.is_empty() && matches!(filter.cursor.peek()?, b'"' | b'-' | b'0'..=b'9') {
            return None;
        }
        filter.value(0, 0, (!keep.is_empty()).then_some(0))?;
        filter.cursor.space();
        let Filter { cursor, is_narrowed, found, .. } = filter;
        (cursor.offset() == json.len()).then(|| Filtered {
            json: cursor.into_edited().map_or_else(|| json.clone(), Bytes::from),
            is_narrowed,
            found,
        })
    }
}

pub(super) struct Filter<'a> {
    pub cursor: Cursor<'a>,
    /// What remains of each path to remove: a stack with a run for each open object. See [`advance`].
    removing: Vec<&'a [Step]>,
    pub has_removed: bool,
    /// Likewise for the paths to keep, each with its index in `found`.
    keeping: Vec<(usize, &'a [Step])>,
    found: Vec<bool>,
    /// How many fields have been found, over all paths.
    finds: usize,
    is_narrowed: bool,
    /// How many strings the text was inside.
    encodings: usize,
}

/// What becomes of an object's member.
#[derive(Clone, Copy, PartialEq)]
enum Member {
    Dropped,
    Whole,
    /// A path names it, and goes on inside it.
    Entered,
    /// Only a wildcard leads into it, so it stays only if something is found there.
    Searched,
}

impl<'a> Filter<'a> {
    pub fn new(text: &'a str, removing: Vec<&'a [Step]>, encodings: usize) -> Self {
        let (keeping, found, finds, has_removed, is_narrowed) = Default::default();
        let cursor = Cursor::new(text);
        Self { cursor, removing, has_removed, keeping, found, finds, is_narrowed, encodings }
    }

    /// `removing[remove..]` and `keeping[keep..]` apply to the value. With no `keep`, all of it is kept.
    #[inline(always)]
    pub fn value(&mut self, depth: usize, remove: usize, keep: Option<usize>) -> Option<()> {
        let removes = remove < self.removing.len();
        match self.cursor.peek()? {
            b'"' if removes => self.string(remove),
            b'{' if (removes || keep.is_some()) && depth < MAX_DEPTH => self.object(depth + 1, remove, keep),
            b'[' if (removes || keep.is_some()) && depth < MAX_DEPTH => self.array(depth + 1, remove, keep),
            _ => self.cursor.value(depth),
        }
    }

    #[inline(never)]
    fn object(&mut self, depth: usize, remove: usize, keep: Option<usize>) -> Option<()> {
        if self.cursor.opens_empty(b'}') {
            return Some(());
        }
        let (inner_remove, inner_keep) = (self.removing.len(), self.keeping.len());
        // Where the next member begins in the output, with the comma before it.
        let mut start = self.cursor.position();
        let mut has_kept = false;
        loop {
            let (member, finds) = (self.key(remove, keep)?, self.finds);
            if member == Member::Dropped {
                self.removing.truncate(inner_remove);
            }
            let is_partial = matches!(member, Member::Entered | Member::Searched);
            self.value(depth, inner_remove, is_partial.then_some(inner_keep))?;
            self.removing.truncate(inner_remove);
            self.keeping.truncate(inner_keep);
            self.cursor.space();
            let is_fruitless = member == Member::Searched && finds == self.finds;
            if member == Member::Dropped || is_fruitless {
                self.is_narrowed |= is_fruitless;
                self.cursor.cut_back_to(start);
            } else {
                has_kept = true;
            }
            start = self.cursor.position();
            if !self.cursor.eat(b',') {
                return self.cursor.eat(b'}').then_some(());
            }
            if !has_kept {
                self.cursor.cut_back_to(start);
            }
            self.cursor.space();
        }
    }

    /// Reads a key and its colon.
    #[inline(always)]
    fn key(&mut self, remove: usize, keep: Option<usize>) -> Option<Member> {
        let Quoted { text, is_escaped, .. } = self.cursor.key()?;
        Some(match is_escaped {
            true => self.member(serde_json::from_slice::<String>(text).ok()?.as_bytes(), remove, keep),
            false => self.member(&text[1..text.len() - 1], remove, keep),
        })
    }

    /// Removal is decided first, so that no path to keep can bring a field back, or show that it exists.
    #[inline(always)]
    fn member(&mut self, key: &[u8], remove: usize, keep: Option<usize>) -> Member {
        if advance(&mut self.removing, remove, key) {
            self.has_removed = true;
            return Member::Dropped;
        }
        let Some(keep) = keep else { return Member::Whole };
        let (inner, mut is_end, mut is_named) = (self.keeping.len(), false, false);
        for at in keep..inner {
            let (index, rest) = self.keeping[at];
            is_named |= matches!(rest, [Step::Field(name), ..] if name.as_bytes() == key);
            if follow(rest, key, |deeper| self.keeping.push((index, deeper))) {
                (is_end, self.found[index]) = (true, true);
                self.finds += 1;
            }
        }
        if is_end {
            Member::Whole
        } else if is_named {
            Member::Entered
        } else if self.keeping.len() > inner {
            Member::Searched
        } else {
            self.is_narrowed = true;
            Member::Dropped
        }
    }

    #[inline(never)]
    fn array(&mut self, depth: usize, remove: usize, keep: Option<usize>) -> Option<()> {
        if self.cursor.opens_empty(b']') {
            return Some(());
        }
        loop {
            self.value(depth, remove, keep)?;
            self.cursor.space();
            if !self.cursor.eat(b',') {
                return self.cursor.eat(b']').then_some(());
            }
            self.cursor.space();
        }
    }

    fn string(&mut self, remove: usize) -> Option<()> {
        let (start, string) = (self.cursor.position(), self.cursor.string()?);
        if !string.holds_quote
            || !(string.text.contains(&b':') || string.text.windows(2).any(|it| it == b"\\u"))
        {
            return Some(());
        }
        // With a quote and a colon, however they are escaped, it may hold JSON.
        let text: String = serde_json::from_slice(string.text).ok()?;
        let redacted = embedded::redact(&text, &self.removing[remove..], self.encodings + 1);
        let redacted = redacted.as_deref().unwrap_or(embedded::WITHHELD);
        if redacted != text {
            self.has_removed = true;
            self.cursor.replace_from(start, &serde_json::to_string(redacted).ok()?);
        }
        Some(())
    }
}
