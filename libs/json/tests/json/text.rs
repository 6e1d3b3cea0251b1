//! Reading and writing agree with `serde_json`.

use doorward_json::{Json, parse, string_into, to_vec};
use proptest::{prelude::*, test_runner::RngSeed};

/// Mostly JSON, in every spelling, and now and then not quite.
pub fn near_json() -> impl Strategy<Value = String> {
    let string = r#""([a é😀,\]]|\\["\\/bfnrt]|\\u00[0-9a-fA-F]{2}|\\ud83d\\ude00){0,24}""#;
    let leaf = prop_oneof![
        20 => string,
        10 => r"-?(0|[1-9][0-9]{0,24})(\.[0-9]{1,3})?([eE][+-]?[0-9]{1,3})?|null|true|false",
        1 => r#"0[0-9]|\+1|1\.|\.1|-|1e|nul|True|1 2|\x0c1|"\\x"|"\\ud83d"|"\\ude00"|"\n"|"a|\[1,\]|\{1:2\}|\{"a"\}|"#,
    ];
    leaf.prop_recursive(4, 40, 6, move |inner| {
        let spaced = || ("[ \n\t\r]{0,2}", inner.clone(), " ?").prop_map(|(a, b, c)| a + &b + &c);
        let member = (r#" ?"[ab]{0,2}" ?:"#, spaced()).prop_map(|(key, value)| key + &value);
        prop_oneof![
            prop::collection::vec(spaced(), 0..6).prop_map(|items| format!("[{} ]", items.join(","))),
            prop::collection::vec(member, 0..6).prop_map(|members| format!("{{{}}}", members.join(","))),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), cases: 2000, failure_persistence: None, ..Default::default() })]

    #[test]
    fn reading_gives_the_same_tree_or_the_same_error(text in near_json()) {
        let expected = serde_json::from_str(&text).map(|Json(value)| value.to_string());
        let read = parse(&text).map(|value| value.to_string());
        prop_assert_eq!(read.map_err(|it| it.to_string()), expected.map_err(|it| it.to_string()));
    }

    #[test]
    fn writing_gives_the_same_text(text in near_json()) {
        let value = parse(&text).unwrap_or_default();
        prop_assert_eq!(String::from_utf8(to_vec(&value)).ok(), Some(value.to_string()));
    }

    #[test]
    fn escaping_gives_the_same_text(
        text in "[a\"\\\\\n\r\t\u{8}\u{c}\u{7f} é😀]{0,100}[\u{0}\u{1f}]?",
        repeats in 1_usize..40,
    ) {
        let (text, mut quoted) = (text.repeat(repeats), Vec::new());
        string_into(&text, &mut quoted);
        prop_assert_eq!(Some(quoted), serde_json::to_vec(&text).ok());
    }
}

#[test]
fn every_character_is_escaped_wherever_it_falls() {
    for (character, plain) in
        (0..=0x80_u8).map(char::from).flat_map(|it| (0..140).map(move |plain| (it, plain)))
    {
        for repeats in [1, 70] {
            let (text, mut quoted) = ("a".repeat(plain) + &character.to_string().repeat(repeats), Vec::new());
            string_into(&text, &mut quoted);
            assert!(Some(quoted) == serde_json::to_vec(&text).ok(), "{text:?}");
        }
    }
}

#[test]
fn an_object_in_a_list_takes_nothing_from_the_one_before() {
    let others = [
        r#"{"a":1,"b":{}}"#,
        r#"{ "a" : 1 , "b" : 2 }"#,
        r#"{"b":1,"a":2}"#,
        r#"{"a":1}"#,
        r#"{"a":1,"c":2}"#,
        r#"{"a":{"x":1},"b":2,"a":{"y":1}}"#,
        r#"{"\u0061":1,"b":2}"#,
        r#"{"ab":1}"#,
        "{}",
        "[]",
        "7",
        r#"{"a":1,}"#,
        r#"{"a":1 "b":2}"#,
        r#"{"a" 1}"#,
        r#"{"a":1,"b":2]"#,
    ];
    for (second, third) in others.iter().flat_map(|second| others.iter().map(move |third| (second, third))) {
        let text = format!(r#"[{{"a":{{"x":0}},"b":[0]}},{second},{third}]"#);
        let expected = serde_json::from_str(&text).ok().map(|Json(value)| value.to_string());
        assert_eq!(parse(&text).ok().map(|value| value.to_string()), expected, "{text}");
    }
}

#[test]
fn nesting_is_limited_as_serde_limits_it() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(parse(nested(127)).is_ok() && parse(nested(128)).is_err() && parse(nested(100_000)).is_err());
}
