//! Reading and escaping agree with `serde_json`.

use doorward_json::{Json, escape_into, parse};
use proptest::{prelude::*, test_runner::RngSeed};

/// Mostly JSON, in every spelling, and now and then not quite.
fn near_json() -> impl Strategy<Value = String> {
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
    fn escaped_text_reads_back(text in "[a\"\\\\\n\u{0}\u{1f}\u{7f} é😀]{0,100}", repeats in 1_usize..40) {
        let (text, mut quoted) = (text.repeat(repeats), b"\"".to_vec());
        escape_into(&text, &mut quoted);
        quoted.push(b'"');
        prop_assert_eq!(serde_json::from_slice::<String>(&quoted).ok(), Some(text));
    }
}

#[test]
fn the_longest_escapes_fit_wherever_they_fall() {
    for plain in 0..4200 {
        let (text, mut escaped) = ("a".repeat(plain) + &"\0".repeat(64) + "\"}", Vec::new());
        escape_into(&text, &mut escaped);
        assert!(
            escaped == ("a".repeat(plain) + &r"\u0000".repeat(64) + r#"\"}"#).as_bytes(),
            "after {plain} bytes"
        );
    }
}

#[test]
fn nesting_is_limited_as_serde_limits_it() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(parse(nested(127)).is_ok() && parse(nested(128)).is_err() && parse(nested(100_000)).is_err());
}
