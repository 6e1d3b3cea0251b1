//! Checks, compacts and redacts JSON in one pass, without parsing it into values: what is kept keeps every
//! digit and escape, and is copied in long runs, or not at all if nothing changes.

use bytes::Bytes;
use serde::de::IgnoredAny;

use super::{Paths, Step, advance};

/// Clients' parsers give up at about 128 levels, the message around a result included.
const MAX_DEPTH: usize = 100;

impl Paths {
    /// The same JSON without these fields or white space. `None` if it is not JSON that every client can
    /// parse, or if it may hold a field where this cannot reach it.
    pub fn strip(&self, json: &Bytes) -> Option<Bytes> {
        let text = str::from_utf8(json).ok()?;
        let mut filter = Filter { text, at: 0, out: Vec::new(), copied: 0, rests: self.rests() };
        filter.space();
        // A lone string or number has no fields to tell what it is.
        if !self.is_empty() && matches!(filter.peek()?, b'"' | b'-' | b'0'..=b'9') {
            return None;
        }
        filter.value(0, 0)?;
        filter.space();
        match filter {
            Filter { at, .. } if at < text.len() => None,
            Filter { copied: 0, .. } => Some(json.clone()),
            Filter { mut out, copied, .. } => {
                out.extend_from_slice(&json[copied..]);
                Some(out.into())
            }
        }
    }
}

/// The output so far is `out`, followed by the input from `copied` to `at`.
struct Filter<'a> {
    text: &'a str,
    at: usize,
    out: Vec<u8>,
    copied: usize,
    /// A stack with a run for each open object; see [`advance`].
    rests: Vec<&'a [Step]>,
}

impl<'a> Filter<'a> {
    /// `rests[from..]` apply to the value.
    #[inline(always)]
    fn value(&mut self, depth: usize, from: usize) -> Option<()> {
        match self.peek()? {
            b'"' => {
                let start = self.at;
                self.string()?;
                let is_on_a_path = |rest: &&[Step]| rest[0] != Step::AnyDepth;
                let hides_fields =
                    self.rests[from..].iter().any(is_on_a_path) && holds_json(&self.text[start..self.at]);
                (!hides_fields).then_some(())
            }
            b'{' if depth < MAX_DEPTH => self.object(depth + 1, from),
            b'[' if depth < MAX_DEPTH => self.array(depth + 1, from),
            b't' => self.word(b"true"),
            b'f' => self.word(b"false"),
            b'n' => self.word(b"null"),
            _ => self.number(),
        }
    }

    #[inline(never)]
    fn object(&mut self, depth: usize, from: usize) -> Option<()> {
        if self.opens_empty(b'}') {
            return Some(());
        }
        let outer = self.rests.len();
        // Where the next member begins in the output, with the comma before it.
        let mut start = self.position();
        let mut has_kept = false;
        loop {
            let is_removed = self.key(from)?;
            if is_removed {
                self.rests.truncate(outer);
            }
            self.value(depth, outer)?;
            self.rests.truncate(outer);
            self.space();
            if is_removed {
                self.cut_back_to(start);
            }
            has_kept |= !is_removed;
            start = self.position();
            if !self.eat(b',') {
                return self.eat(b'}').then_some(());
            }
            if !has_kept {
                self.cut_back_to(start);
            }
            self.space();
        }
    }

    /// Reads a key and its colon, and says whether its member is to be removed.
    #[inline(always)]
    fn key(&mut self, from: usize) -> Option<bool> {
        let start = self.at;
        (self.peek()? == b'"').then_some(())?;
        let is_escaped = self.string()?;
        let is_removed = match &self.text[start..self.at] {
            _ if from == self.rests.len() => false,
            quoted if is_escaped => {
                advance(&mut self.rests, from, &serde_json::from_str::<String>(quoted).ok()?)
            }
            quoted => advance(&mut self.rests, from, &quoted[1..quoted.len() - 1]),
        };
        self.space();
        self.eat(b':').then_some(())?;
        self.space();
        Some(is_removed)
    }

    #[inline(never)]
    fn array(&mut self, depth: usize, from: usize) -> Option<()> {
        if self.opens_empty(b']') {
            return Some(());
        }
        loop {
            self.value(depth, from)?;
            self.space();
            if !self.eat(b',') {
                return self.eat(b']').then_some(());
            }
            self.space();
        }
    }

    fn opens_empty(&mut self, close: u8) -> bool {
        self.at += 1;
        self.space();
        self.eat(close)
    }

    /// Says whether the string has escapes.
    #[inline(always)]
    fn string(&mut self) -> Option<bool> {
        let mut is_escaped = false;
        let mut rest = &self.rest()[1..];
        loop {
            rest = match &rest[plain_run(rest)..] {
                [b'"', rest @ ..] => {
                    self.at = self.text.len() - rest.len();
                    return Some(is_escaped);
                }
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', rest @ ..] => rest,
                escape => after_unicode(escape)?,
            };
            is_escaped = true;
        }
    }

    /// RFC 8259 section 6.
    fn number(&mut self) -> Option<()> {
        self.eat(b'-');
        if !self.eat(b'0') {
            self.digits()?;
        }
        if self.eat(b'.') {
            self.digits()?;
        }
        if self.eat(b'e') || self.eat(b'E') {
            _ = self.eat(b'+') || self.eat(b'-');
            self.digits()?;
        }
        Some(())
    }

    fn digits(&mut self) -> Option<()> {
        let count = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        (count > 0).then_some(())
    }

    fn word(&mut self, word: &[u8]) -> Option<()> {
        self.rest().starts_with(word).then(|| self.at += word.len())
    }

    #[inline]
    fn space(&mut self) {
        let is_space = |byte: &u8| matches!(byte, b' ' | b'\t' | b'\n' | b'\r');
        if self.peek().as_ref().is_some_and(is_space) {
            let start = self.position();
            self.at += self.rest().iter().take_while(|byte| is_space(byte)).count();
            self.cut_back_to(start);
        }
    }

    fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// The length of the output so far.
    fn position(&self) -> usize {
        self.out.len() + self.at - self.copied
    }

    /// Drops the output after `position`.
    fn cut_back_to(&mut self, position: usize) {
        if self.copied == 0 {
            self.out.reserve(self.text.len());
        }
        match position.checked_sub(self.out.len()) {
            Some(kept) => self.out.extend_from_slice(&self.text.as_bytes()[self.copied..][..kept]),
            None => self.out.truncate(position),
        }
        self.copied = self.at;
    }
}

/// How many bytes come before a quote, a backslash or a control character. It looks at eight at a time.
#[inline]
fn plain_run(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    // The lowest byte that is less than `limit` gets its high bit set; no lower byte does.
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let stops = below(word, b' ') | equal(word, b'"') | equal(word, b'\\');
        if stops != 0 {
            // Found by branches, which the processor can predict and run ahead of; a count of zeros would stall it.
            return 8 * index + plain_bytes(&word.to_le_bytes());
        }
    }
    8 * words.len() + plain_bytes(tail)
}

#[inline]
fn plain_bytes(bytes: &[u8]) -> usize {
    const IS_PLAIN: [bool; 256] = {
        let (mut table, mut byte) = ([true; 256], 0);
        while byte < b' ' as usize {
            table[byte] = false;
            byte += 1;
        }
        (table[b'"' as usize], table[b'\\' as usize]) = (false, false);
        table
    };
    bytes.iter().position(|byte| !IS_PLAIN[usize::from(*byte)]).unwrap_or(bytes.len())
}

/// What follows a `\uXXXX` escape. Half a surrogate pair is refused, as strict parsers do.
#[cold]
fn after_unicode(escape: &[u8]) -> Option<&[u8]> {
    match code_unit(escape)? {
        0xd800..0xdc00 if matches!(code_unit(&escape[6..])?, 0xdc00..0xe000) => escape.get(12..),
        0xd800..0xe000 => None,
        _ => escape.get(6..),
    }
}

/// The value of the `\uXXXX` that `bytes` start with.
fn code_unit(bytes: &[u8]) -> Option<u32> {
    let digits = bytes.strip_prefix(b"\\u")?.get(..4)?;
    digits.iter().try_fold(0, |unit, digit| Some(unit * 16 + char::from(*digit).to_digit(16)?))
}

/// Whether a string is an object or a list that was encoded twice.
fn holds_json(quoted: &str) -> bool {
    quoted.contains('\\')
        && serde_json::from_str::<String>(quoted).is_ok_and(|text| {
            text.trim_start().starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(&text).is_ok()
        })
}
