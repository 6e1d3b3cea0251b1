//! Builds the tree of valid JSON in place, in about half the time that it takes through serde. It explains nothing: what it
//! declines goes to `serde_json`, which does.

use serde_json::{Map, Value};

use crate::escape::special_bits;

/// Less than `serde_json` takes, so that the limit is its own.
const MAX_DEPTH: usize = 100;

pub fn read(json: &[u8]) -> Option<Value> {
    let mut tree = Value::Null;
    value(str::from_utf8(json).ok()?, 0, &mut tree)?.is_empty().then_some(tree)
}

/// Reads one value, with the white space around it, into `slot`. Like the other functions, it returns what is left.
fn value<'a>(text: &'a str, depth: usize, slot: &mut Value) -> Option<&'a str> {
    let (text, rest) = (after_space(text), &mut "");
    *slot = match text.as_bytes().first()? {
        b'"' => Value::String(string(text, rest)?),
        b'[' if depth < MAX_DEPTH => {
            let mut items = Vec::new();
            *rest = children(text, ']', |text| value(text, depth + 1, items.push_mut(Value::Null)))?;
            Value::Array(items)
        }
        b'{' if depth < MAX_DEPTH => {
            let mut members = Map::new();
            *rest = children(text, '}', |mut text| {
                let slot = members.entry(string(after_space(text), &mut text)?).or_insert(Value::Null);
                value(after_space(text).strip_prefix(':')?, depth + 1, slot)
            })?;
            Value::Object(members)
        }
        _ => {
            let is_past = |byte: u8| !(byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.'));
            let word;
            (word, *rest) = text.split_at_checked(text.bytes().position(is_past).unwrap_or(text.len()))?;
            literal(word)?
        }
    };
    Some(after_space(rest))
}

#[inline(always)]
fn children<'a>(
    text: &'a str,
    closer: char,
    mut child: impl FnMut(&'a str) -> Option<&'a str>,
) -> Option<&'a str> {
    let mut rest = after_space(text.get(1..)?);
    if !rest.starts_with(closer) {
        rest = child(rest)?;
        while let Some(next) = rest.strip_prefix(',') {
            rest = child(next)?;
        }
    }
    rest.strip_prefix(closer)
}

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

/// What is left goes into `rest`.
#[inline(always)]
fn string<'a>(text: &'a str, rest: &mut &'a str) -> Option<String> {
    let (start, mut after) = plain_run(text.strip_prefix('"')?)?;
    let mut string =
        String::with_capacity(if after.starts_with('"') { start.len() } else { 2 * start.len() + 48 });
    string.push_str(start);
    while !after.starts_with('"') {
        let (character, length) = unescape(after.as_bytes())?;
        let run;
        (run, after) = plain_run(after.get(length..)?)?;
        string.push(character);
        string.push_str(run);
    }
    *rest = &after[1..];
    Some(string)
}

/// Splits before the first quote, backslash or control character.
#[inline(always)]
fn plain_run(text: &str) -> Option<(&str, &str)> {
    let (lanes, tail) = text.as_bytes().as_chunks();
    let mut offset = 0;
    for lane in lanes {
        match special_bits(lane) {
            0 => offset += lane.len(),
            bits => return text.split_at_checked(offset + bits.trailing_zeros() as usize),
        }
    }
    text.split_at_checked(offset + tail.iter().position(|byte| matches!(byte, b'"' | b'\\' | ..b' '))?)
}

/// The character of the escape that `bytes` start with, and its length.
#[inline(always)]
fn unescape(bytes: &[u8]) -> Option<(char, usize)> {
    let [b'\\', letter, ..] = bytes else { return None };
    let character = match letter {
        b'"' | b'\\' | b'/' => char::from(*letter),
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        _ => return unicode_escape(bytes),
    };
    Some((character, 2))
}

/// The character of the `\uXXXX` escape or surrogate pair that `bytes` start with, and its length. Half a pair is
/// refused, as strict parsers do.
#[inline]
pub fn unicode_escape(bytes: &[u8]) -> Option<(char, usize)> {
    match code_unit(bytes)? {
        high @ 0xd800..0xdc00 => {
            Some((char::decode_utf16([high, code_unit(&bytes[6..])?]).next()?.ok()?, 12))
        }
        unit => Some((char::from_u32(unit.into())?, 6)),
    }
}

fn code_unit(bytes: &[u8]) -> Option<u16> {
    let digits = bytes.strip_prefix(b"\\u")?.get(..4)?;
    digits.iter().try_fold(0, |unit, digit| Some(unit * 16 + char::from(*digit).to_digit(16)? as u16))
}

#[inline(always)]
fn after_space(text: &str) -> &str {
    match text.as_bytes().first() {
        Some(..=b' ') => text.trim_start_matches([' ', '\t', '\n', '\r']),
        _ => text,
    }
}
