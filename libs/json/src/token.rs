//! The spelling of JSON's strings, numbers and words (RFC 8259), for everything that reads them.

/// The length of the number, `true`, `false` or `null` that `bytes` start with.
#[inline(always)]
pub fn literal_length(bytes: &[u8]) -> Option<usize> {
    let digits_end = |start: usize| {
        let count = bytes.get(start..)?.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(start + count)
    };
    let mut end = match bytes {
        [b'0', ..] => 1,
        [b'1'..=b'9', ..] => digits_end(0)?,
        [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => return Some(4),
        [b'f', b'a', b'l', b's', b'e', ..] => return Some(5),
        [b'-', b'0', ..] => 2,
        [b'-', ..] => digits_end(1)?,
        _ => return None,
    };
    if bytes.get(end) == Some(&b'.') {
        end = digits_end(end + 1)?;
    }
    match &bytes[end..] {
        [b'e' | b'E', b'+' | b'-', ..] => digits_end(end + 2),
        [b'e' | b'E', ..] => digits_end(end + 1),
        _ => Some(end),
    }
}

/// How many bytes come before a quote, a backslash or a control character. It looks at eight at a time.
#[inline]
pub fn plain_run(bytes: &[u8]) -> usize {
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

/// The number in the `\uXXXX` that `bytes` start with.
pub fn code_unit(bytes: &[u8]) -> Option<u16> {
    let digits = bytes.strip_prefix(b"\\u")?.get(..4)?;
    digits.iter().try_fold(0, |unit, digit| Some(unit * 16 + char::from(*digit).to_digit(16)? as u16))
}
