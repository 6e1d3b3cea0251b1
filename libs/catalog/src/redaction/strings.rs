//! Reads the inside of a JSON string.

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

/// Whether JSON needs the character escaped, or a reader could not see it otherwise.
pub fn stays_escaped(character: char) -> bool {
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
