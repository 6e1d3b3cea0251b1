//! Builds the tree of valid JSON in place, in under half the time that it takes through serde. It explains nothing: what
//! it declines goes to `serde_json`, which does.

use serde_json::{Map, Value};

use crate::token::{literal_length, plain_run, unicode_escape};

/// Less than `serde_json` takes, so that the limit is its own.
const MAX_DEPTH: usize = 100;
/// A longer key could be copied for many short objects that do not have it.
const MAX_EXPECTED_KEY_BYTES: usize = 64;

pub fn read(json: &[u8]) -> Option<Value> {
    let mut tree = Value::Null;
    (Text(crate::utf8(json)?).value(0, 0, &mut tree)? == json.len()).then_some(tree)
}

/// Each method reads from an offset, and returns it or moves it past what it has read.
#[derive(Clone, Copy)]
struct Text<'a>(&'a str);

impl Text<'_> {
    /// Reads one value, with the white space around it, into `slot`.
    #[inline(always)]
    fn value(self, at: usize, depth: usize, slot: &mut Value) -> Option<usize> {
        let (mut at, first) = self.token(at);
        match first {
            b'"' => *slot = Value::String(self.string(&mut at)?),
            b'[' if depth < MAX_DEPTH => at = self.array(at + 1, depth + 1, slot)?,
            b'{' if depth < MAX_DEPTH => at = self.object(at + 1, depth + 1, slot)?,
            _ => {
                let word = self.0.get(at..at + literal_length(self.rest(at))?)?;
                (*slot, at) = (literal(word)?, at + word.len());
            }
        }
        Some(self.token(at).0)
    }

    /// The objects of a list mostly have the same keys in the same order, and copying a map of those takes a third as
    /// long as filling a new one. So each starts as a blank copy of the first, until one has another number of keys.
    #[inline(never)]
    fn array(self, mut at: usize, depth: usize, slot: &mut Value) -> Option<usize> {
        let (mut items, mut blank) = (Vec::new(), Value::Null);
        let mut is_open = self.is_filled(&mut at, b']');
        while is_open {
            match items.as_slice() {
                [Value::Object(first)] if first.keys().all(|key| key.len() <= MAX_EXPECTED_KEY_BYTES) => {
                    blank = first.keys().map(|key| (key, Value::Null)).collect()
                }
                [.., last] if last.as_object().map(Map::len) != blank.as_object().map(Map::len) => {
                    blank = Value::Null
                }
                _ => {}
            }
            at = self.value(
                at,
                depth,
                items.push_mut(if blank.is_null() { Value::Null } else { blank.clone() }),
            )?;
            is_open = self.has_more(&mut at, b']')?;
        }
        *slot = Value::Array(items);
        Some(at)
    }

    /// `slot` may hold an object with the keys that are expected.
    #[inline(never)]
    fn object(self, mut at: usize, depth: usize, slot: &mut Value) -> Option<usize> {
        if !slot.is_object() {
            *slot = Value::Object(Map::new());
        }
        let (members, mut filled) = (slot.as_object_mut()?, 0);
        let mut is_open = self.is_filled(&mut at, b'}');
        for (key, member) in members.iter_mut() {
            let Some(after_key) = self.expected_key(at, key).filter(|_| is_open) else { break };
            (at, filled) = (self.value(self.colon(after_key)?, depth, member)?, filled + 1);
            is_open = self.has_more(&mut at, b'}')?;
        }
        if filled < members.len() {
            let mut places = 0..;
            members.retain(|_, _| places.next() < Some(filled));
        }
        while is_open {
            let (mut after_key, b'"') = self.token(at) else { return None };
            let key = self.string(&mut after_key)?;
            let member =
                members.entry(key).and_modify(|repeated| *repeated = Value::Null).or_insert(Value::Null);
            at = self.value(self.colon(after_key)?, depth, member)?;
            is_open = self.has_more(&mut at, b'}')?;
        }
        Some(at)
    }

    /// Whether a container has any child. If not, it passes the closer.
    #[inline(always)]
    fn is_filled(self, at: &mut usize, closer: u8) -> bool {
        let (next, byte) = self.token(*at);
        *at = next + usize::from(byte == closer);
        byte != closer
    }

    /// Passes the comma or the closer that must follow a child.
    #[inline(always)]
    fn has_more(self, at: &mut usize, closer: u8) -> Option<bool> {
        let byte = *self.rest(*at).first()?;
        *at += 1;
        (byte == b',' || byte == closer).then_some(byte == b',')
    }

    #[inline(always)]
    fn colon(self, at: usize) -> Option<usize> {
        let (colon, b':') = self.token(at) else { return None };
        Some(colon + 1)
    }

    /// `None` unless the next token is `key`, written with no escape.
    #[inline(always)]
    fn expected_key(self, at: usize, key: &str) -> Option<usize> {
        let (quote, b'"') = self.token(at) else { return None };
        let rest = self.rest(quote + 1);
        let (written, rest) = rest.split_at_checked(plain_run(rest))?;
        (written == key.as_bytes() && rest.starts_with(b"\"")).then_some(quote + key.len() + 2)
    }

    #[inline(always)]
    fn string(self, at: &mut usize) -> Option<String> {
        let start = *at + 1;
        let end = start + plain_run(self.rest(start));
        if self.rest(end).first() != Some(&b'"') {
            return self.escaped_string(start, end, at);
        }
        *at = end + 1;
        Some(self.0.get(start..end)?.to_owned())
    }

    /// `start..end` is what comes before the first escape.
    #[inline(never)]
    fn escaped_string(self, mut start: usize, mut end: usize, at: &mut usize) -> Option<String> {
        let mut string = String::with_capacity(2 * (end - start) + 48);
        loop {
            string.push_str(self.0.get(start..end)?);
            let from;
            (start, from) = match self.rest(end) {
                [b'"', ..] => break,
                // The character itself begins the next run.
                [b'\\', b'"' | b'\\' | b'/', ..] => (end + 1, end + 2),
                escape => {
                    let (character, length) = unescape(escape)?;
                    string.push(character);
                    (end + length, end + length)
                }
            };
            end = from + plain_run(self.rest(from));
        }
        *at = end + 1;
        Some(string)
    }

    /// The offset and the value of the next byte that is not white space. The end reads as zero.
    #[inline(always)]
    fn token(self, mut at: usize) -> (usize, u8) {
        loop {
            match self.0.as_bytes().get(at) {
                Some(b' ' | b'\t' | b'\n' | b'\r') => at += 1,
                byte => return (at, byte.copied().unwrap_or_default()),
            }
        }
    }

    #[inline(always)]
    fn rest(&self, at: usize) -> &[u8] {
        self.0.as_bytes().get(at..).unwrap_or_default()
    }
}

#[inline(always)]
fn literal(word: &str) -> Option<Value> {
    Some(match word {
        "null" => Value::Null,
        "true" => Value::Bool(true),
        "false" => Value::Bool(false),
        _ if matches!(word.as_bytes(), [b'1'..=b'9', ..])
            && let Ok(integer) = word.parse::<u64>() =>
        {
            integer.into()
        }
        _ => Value::Number(word.parse().ok()?),
    })
}

/// The character of the escape that `bytes` start with, and its length.
fn unescape(bytes: &[u8]) -> Option<(char, usize)> {
    let [b'\\', letter, ..] = bytes else { return None };
    let character = match letter {
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        _ => return unicode_escape(bytes),
    };
    Some((character, 2))
}
