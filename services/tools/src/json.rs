//! Checks and compacts a reply without parsing it into values, so its numbers keep every digit.

use bytes::Bytes;
use serde::de::IgnoredAny;

/// Clients' parsers give up at about 128 levels, the message around a result included.
const MAX_DEPTH: usize = 100;

/// The same JSON without white space, or `None` if it is not JSON that every client can parse.
pub fn compact(json: &Bytes) -> Option<Bytes> {
    serde_json::from_str::<IgnoredAny>(str::from_utf8(json).ok()?).ok()?;
    let mut compacted = Vec::new();
    let (mut copied, mut at, mut depth) = (0, 0, 0_usize);
    while let Some(byte) = json.get(at) {
        at += 1;
        match byte {
            b'"' => at = end_of_string(json, at)?,
            b'{' | b'[' if depth == MAX_DEPTH => return None,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            b' ' | b'\t' | b'\n' | b'\r' => {
                compacted.extend_from_slice(&json[copied..at - 1]);
                copied = at;
            }
            _ => {}
        }
    }
    if copied == 0 {
        return Some(json.clone());
    }
    compacted.extend_from_slice(&json[copied..]);
    Some(compacted.into())
}

/// The offset after the string that `at` is in; `None` at half a surrogate pair, which strict parsers refuse.
fn end_of_string(json: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr::memchr2(b'"', b'\\', json.get(at..)?)?;
        at += match json[at..] {
            [b'"', ..] => return Some(at + 1),
            [
                _,
                b'u',
                b'd' | b'D',
                b'8' | b'9' | b'a' | b'b' | b'A' | b'B',
                _,
                _,
                b'\\',
                b'u',
                b'd' | b'D',
                b'c'..=b'f' | b'C'..=b'F',
                ..,
            ] => 12,
            [_, b'u', b'd' | b'D', b'8'..=b'f', ..] => return None,
            _ => 2,
        };
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::Value;

    use super::*;

    fn compacted(json: &str) -> Option<String> {
        compact(&Bytes::copy_from_slice(json.as_bytes())).map(|json| String::from_utf8(json.into()).unwrap())
    }

    fn values() -> impl Strategy<Value = Value> {
        let text = || proptest::collection::vec(any::<char>(), 0..8).prop_map(String::from_iter);
        let leaf =
            prop_oneof![Just(Value::Null), any::<i64>().prop_map(Value::from), text().prop_map(Value::from)];
        leaf.prop_recursive(4, 40, 5, move |inner| {
            prop_oneof![
                proptest::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
                proptest::collection::vec((text(), inner), 0..5).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn pretty_json_becomes_its_compact_form(value in values()) {
            prop_assert_eq!(compacted(&format!("{value:#}")), Some(value.to_string()));
        }
    }

    #[test]
    fn numbers_and_escapes_are_kept_as_written() {
        assert_eq!(
            compacted("[ 12345678901234567890123, 1.10, 1E400, -0, \"a \\\" \\ud83d\\ude00 \\ud7ff\" ]\r\n")
                .unwrap(),
            r#"[12345678901234567890123,1.10,1E400,-0,"a \" \ud83d\ude00 \ud7ff"]"#
        );
    }

    #[test]
    fn what_a_client_could_not_parse_is_not_json() {
        let deep = format!("{}{}", "[".repeat(101), "]".repeat(101));
        for text in ["", "{", "1 2", "NaN", r#""\ud83d""#, r#""\uDE00""#, r#""\ud83d\u0041""#, &deep] {
            assert_eq!(compacted(text), None, "{text}");
        }
    }
}
