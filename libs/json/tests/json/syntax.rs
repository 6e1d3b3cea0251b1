//! The check of syntax accepts just what `serde_json` does, wherever the blocks of 64 bytes happen to end.

use doorward_json::{MAX_DEPTH, RawJson, Spelling, SyntaxError, is_container};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use serde::de::IgnoredAny;

use crate::text::near_json;

fn assert_agrees(json: &str) {
    let is_valid = serde_json::from_str::<IgnoredAny>(json).is_ok() && json.ends_with([']', '}']);
    assert_eq!(is_container(json, Spelling::Any, MAX_DEPTH), is_valid, "{json:?}");
    assert!(is_valid || !is_container(json, Spelling::Compact, MAX_DEPTH), "{json:?}");
}

#[test]
fn every_short_sequence_of_tokens_is_judged_alike() {
    const TOKENS: [&str; 9] = ["[", "]", "{", "}", ",", ":", " ", "1", "\"a\""];
    for number in 0..TOKENS.len().pow(6) {
        let middle =
            String::from_iter((0..6).map(|place| TOKENS[number / TOKENS.len().pow(place) % TOKENS.len()]));
        let padding = "a".repeat(49 + number % 13);
        assert_agrees(&format!("[\"{padding}\",{middle}]"));
        assert_agrees(&format!("{{\"{padding}\":{middle}}}"));
    }
}

#[test]
fn tokens_and_white_space_may_span_blocks() {
    for length in 0..200 {
        let (space, digits, key) = (" ".repeat(length), "1".repeat(length), r"\\".repeat(length));
        for json in [
            format!("{{{space}\"{key}\"{space}:{space}{digits}{space}}}"),
            format!("{{\"{key}\"{space},\"a\":1}}"),
            format!("{{\"a\":1,{space}2:3}}"),
            format!("[1{space}2]"),
            format!("[1,{space}]"),
            format!("[{digits}x]"),
            format!("[\"{key}\\\"]"),
            format!("[\"{key}\"{space}:1]"),
            format!("[]{space}[]"),
        ] {
            assert_agrees(&json);
        }
    }
}

#[test]
fn compact_json_has_no_white_space_and_only_short_escapes() {
    assert!(is_container(r#"{"a b":["\"\\\b\f\n\r\t é",-1.5e+3,null]}"#, Spelling::Compact, 2));
    for json in ["[ ]", "[1,\n2]", r#"["\/"]"#, r#"["\u00e9"]"#, "[[[]]]"] {
        assert!(!is_container(json, Spelling::Compact, 2) && is_container(json, Spelling::Any, 3), "{json}");
    }
}

#[test]
fn nesting_is_limited() {
    let nested = |depth: usize| "{\"a\":".to_owned() + &"[".repeat(depth - 1) + &"]".repeat(depth - 1) + "}";
    assert!(is_container(&nested(MAX_DEPTH), Spelling::Compact, usize::MAX));
    assert!(matches!(RawJson::parse_bounded(&nested(MAX_DEPTH + 1)), Err(SyntaxError::TooDeep)));
}

#[test]
fn members_and_elements_come_without_their_white_space() {
    let object = RawJson::parse_bounded(" { \"a:\" : [ 1 , { } ] ,\n\"\\u0062\":\"}\" } ").ok();
    let members = Vec::from_iter(object.and_then(RawJson::members).into_iter().flatten());
    let texts = members.iter().map(|(name, value)| (name.as_text().unwrap_or_default(), value.get()));
    assert_eq!(Vec::from_iter(texts), [("a:".into(), "[ 1 , { } ]"), ("b".into(), "\"}\"")]);
    assert_eq!(Vec::from_iter(members[0].1.elements().into_iter().flatten().map(RawJson::get)), ["1", "{ }"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), cases: 4000, failure_persistence: None, ..Default::default() })]

    #[test]
    fn json_with_a_slip_is_judged_alike(
        text in near_json(),
        place in any::<Index>(),
        slip in r#"[\[\]{},:"\\ \n\x00\x0b0e.u-]?"#,
        replaces in 0_usize..2,
    ) {
        let mut json = format!("[{text}]");
        assert_agrees(&json);
        let start = json.floor_char_boundary(1 + place.index(json.len() - 1));
        json.replace_range(start..json.ceil_char_boundary(start + replaces), &slip);
        assert_agrees(&json);
    }
}
