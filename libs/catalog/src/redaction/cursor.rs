//! Reads JSON text and edits it on the way. What is kept is copied in long runs, or not at all if nothing changes.

use doorward_json::{literal_length, plain_run, unicode_escape};

/// Clients' parsers give up at about 128 levels, the message around a result included.
pub const MAX_DEPTH: usize = 100;
/// Room for most outputs. A larger one may be a small part of its input, so it grows as it must.
const RESERVED_BYTES: usize = 128 << 10;

/// The output so far is `out`, followed by the input from `copied` to `at`.
pub struct Cursor<'a> {
    text: &'a str,
    at: usize,
    out: Vec<u8>,
    copied: usize,
}

/// A string as it was written, with its quotes.
#[derive(Clone, Copy)]
pub struct Quoted<'a> {
    pub text: &'a [u8],
    pub is_escaped: bool,
    pub holds_quote: bool,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, out: Vec::new(), copied: 0 }
    }

    /// How much of the input has been read.
    pub fn offset(&self) -> usize {
        self.at
    }

    /// The output, unless it is the input as far as that was read.
    pub fn into_edited(mut self) -> Option<Vec<u8>> {
        (self.copied > 0).then(|| {
            self.out.extend_from_slice(&self.text.as_bytes()[self.copied..self.at]);
            self.out
        })
    }

    /// Reads a value that no path leads into, which is inside `depth` others.
    #[inline(always)]
    pub fn value(&mut self, depth: usize) -> Option<()> {
        match self.peek()? {
            b'"' => self.string().map(drop),
            b'{' if depth < MAX_DEPTH => self.children::<b'}'>(depth + 1),
            b'[' if depth < MAX_DEPTH => self.children::<b']'>(depth + 1),
            _ => literal_length(self.rest()).map(|length| self.at += length),
        }
    }

    #[inline(never)]
    fn children<const CLOSE: u8>(&mut self, depth: usize) -> Option<()> {
        if self.opens_empty(CLOSE) {
            return Some(());
        }
        loop {
            if CLOSE == b'}' {
                self.key()?;
            }
            self.value(depth)?;
            self.space();
            if !self.eat(b',') {
                return self.eat(CLOSE).then_some(());
            }
            self.space();
        }
    }

    /// Reads a key and its colon.
    #[inline(always)]
    pub fn key(&mut self) -> Option<Quoted<'a>> {
        (self.peek()? == b'"').then_some(())?;
        let key = self.string()?;
        self.space();
        self.eat(b':').then_some(())?;
        self.space();
        Some(key)
    }

    /// Reads a string, and writes out the characters that need no escape.
    #[inline(always)]
    pub fn string(&mut self) -> Option<Quoted<'a>> {
        let (start, mut is_escaped, mut holds_quote) = (self.at, false, false);
        let mut rest = &self.rest()[1..];
        loop {
            rest = match &rest[plain_run(rest)..] {
                [b'"', rest @ ..] => {
                    self.at = self.text.len() - rest.len();
                    return Some(Quoted {
                        text: &self.text.as_bytes()[start..self.at],
                        is_escaped,
                        holds_quote,
                    });
                }
                [b'\\', letter @ (b'"' | b'\\' | b'b' | b'f' | b'n' | b'r' | b't'), rest @ ..] => {
                    holds_quote |= *letter == b'"';
                    rest
                }
                escape => {
                    holds_quote |= self.unescape(escape)? == '"';
                    self.rest()
                }
            };
            is_escaped = true;
        }
    }

    #[inline(never)]
    fn unescape(&mut self, escape: &[u8]) -> Option<char> {
        let (character, length) = if escape.starts_with(b"\\/") { ('/', 2) } else { unicode_escape(escape)? };
        self.at = self.text.len() - escape.len();
        let start = self.position();
        self.at += length;
        if !stays_escaped(character) {
            self.replace_from(start, character.encode_utf8(&mut [0; 4]));
        }
        Some(character)
    }

    /// Reads an opening bracket, and says whether `close` follows at once.
    #[inline]
    pub fn opens_empty(&mut self, close: u8) -> bool {
        self.at += 1;
        self.space();
        self.eat(close)
    }

    /// Drops white space.
    #[inline]
    pub fn space(&mut self) {
        let is_space = |byte: &u8| matches!(byte, b' ' | b'\t' | b'\n' | b'\r');
        if self.peek().as_ref().is_some_and(is_space) {
            let start = self.position();
            self.at += self.rest().iter().take_while(|byte| is_space(byte)).count();
            self.cut_back_to(start);
        }
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    #[inline]
    pub fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// The length of the output so far.
    #[inline]
    pub fn position(&self) -> usize {
        self.out.len() + self.at - self.copied
    }

    /// Drops the output after `position`.
    pub fn cut_back_to(&mut self, position: usize) {
        if self.copied == 0 {
            self.out.reserve(self.text.len().min(RESERVED_BYTES));
        }
        match position.checked_sub(self.out.len()) {
            Some(kept) => self.out.extend_from_slice(&self.text.as_bytes()[self.copied..][..kept]),
            None => self.out.truncate(position),
        }
        self.copied = self.at;
    }

    /// Puts `text` in place of the output after `position`.
    pub fn replace_from(&mut self, position: usize, text: &str) {
        self.cut_back_to(position);
        self.out.extend_from_slice(text.as_bytes());
    }
}

/// Whether JSON needs the character escaped, or a reader could not see it otherwise.
fn stays_escaped(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '"' | '\\'
                | '\u{200b}'
                | '\u{2028}'..='\u{202e}'
                | '\u{2060}'..='\u{206f}'
                | '\u{feff}'
                | '\u{e0000}'..='\u{e007f}'
        )
}
