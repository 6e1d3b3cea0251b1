//! The pass that every JSON reply takes, with nothing to redact.

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use bytes::Bytes;
use doorward_catalog::{Page, Paths, Snapshots};
use doorward_json::{Json, RawJson};

use crate::support::Fixture;

fn compacted(json: &str) -> Option<String> {
    Paths::default()
        .strip(&Bytes::copy_from_slice(json.as_bytes()))
        .map(|json| String::from_utf8(json.into()).unwrap())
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

    #[test]
    fn damaged_json_is_accepted_only_if_serde_accepts_it(
        value in values(),
        place: prop::sample::Index,
        damage in r#"[]\[{}",:\\u0-9deE.+ \t\x01-]{0,3}"#,
        dropped in 0..2_usize,
    ) {
        let mut letters: Vec<_> = value.to_string().chars().collect();
        let at = place.index(letters.len());
        letters.splice(at..at + dropped, damage.chars());
        let text = String::from_iter(letters);
        let parse = |text: &str| serde_json::from_str::<Value>(text).ok();
        prop_assert_eq!(compacted(&text).map(|json| parse(&json).unwrap()), parse(&text));
    }
}

#[test]
fn numbers_are_kept_as_written() {
    assert_eq!(
        compacted("[ 12345678901234567890123, 1.10, 1E400, -0 ]\r\n").unwrap(),
        r#"[12345678901234567890123,1.10,1E400,-0]"#
    );
}

#[test]
fn an_escape_stays_only_where_json_needs_it_or_the_character_cannot_be_seen() {
    assert_eq!(
        compacted(r#"{"\u5317\u4EAC": "\ud83d\ude00 a\/b \u003c \\u5317"}"#).unwrap(),
        r#"{"北京":"😀 a/b < \\u5317"}"#
    );
    let kept = r#""\" \u0022 \u005c \n \u001b \u0085 \u202e \udb40\udc41""#;
    assert_eq!(compacted(kept).unwrap(), kept);
}

#[test]
fn serde_jsons_own_keys_are_ordinary_keys() {
    for key in ["$serde_json::private::Number", "$serde_json::private::RawValue"] {
        for value in [r#""1""#, r#""x""#, "[1e400,-123456789012345678901234567890.0]"] {
            let json = format!(r#"[{{"{key}":{value}}},{{"{key}":{value},"a":null}}]"#);
            let parsed = doorward_json::parse(&json).unwrap();
            assert_eq!(parsed.to_string().replace("e+", "e"), json);
            assert_eq!(serde_json::from_value::<Json>(parsed.clone()).unwrap().0, parsed);
            assert_eq!(RawJson::parse(&json).map(RawJson::get), Some(json.as_str()));
            let url = "https://api.example/openapi.json".parse().unwrap();
            let (source, mut snapshots) = (Fixture::paths(json!({})).spec, Snapshots::default());
            snapshots.insert(&source, &url, json.as_bytes());
            assert_eq!(doorward_json::parse(snapshots.get(&source, &url).unwrap()).unwrap(), parsed);
            assert!(Page::of_json(&format!("[{}]", [json.as_str(); 9].join(",")), 400)[0].is_json);
        }
    }
}

#[test]
fn what_a_client_could_not_parse_is_not_json() {
    let deep = format!("{}{}", "[".repeat(101), "]".repeat(101));
    for text in ["", "{", "1 2", "NaN", r#""\ud83d""#, r#""\uDE00""#, r#""\ud83d\u0041""#, &deep] {
        assert_eq!(compacted(text), None, "{text}");
    }
}
