//! Cutting a result into pages, and selecting from it.

use doorward_catalog::{Excerpt, Page, Selection};
use doorward_json::Punctuation;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::{assert_has, parse};

/// `unfinished` counts the values, from `whole` inwards, that `page` carries on with.
fn join(whole: &mut Value, page: Value, unfinished: usize) {
    let inner = |at: usize| if at == 0 { unfinished.saturating_sub(1) } else { 0 };
    match (whole, page) {
        (Value::String(whole), Value::String(more)) => whole.push_str(&more),
        (Value::Array(whole), Value::Array(more)) => {
            for (at, element) in more.into_iter().enumerate() {
                match inner(at) {
                    0 => whole.push(element),
                    depth => join(whole.last_mut().unwrap(), element, depth),
                }
            }
        }
        (Value::Object(whole), Value::Object(more)) => {
            for (at, (key, value)) in more.into_iter().enumerate() {
                match whole.get_mut(&key) {
                    Some(begun) => join(begun, value, inner(at)),
                    None => _ = whole.insert(key, value),
                }
            }
        }
        (whole, page) => panic!("{page} repeats {whole}"),
    }
}

/// The pages, once they are known to fit and to add up to `value`.
#[track_caller]
fn cut(value: &Value, room: usize) -> Vec<Page> {
    let json = value.to_string();
    let pages = Page::of_json(&json, room);
    for page in &pages {
        assert!(page.text.len() <= room);
        for Excerpt { in_whole, in_page, length } in &page.excerpts {
            assert_eq!(page.text[*in_page..][..*length], json[*in_whole..][..*length]);
        }
    }
    if pages[0].is_json {
        let mut whole = parse(&pages[0].text);
        for (before, page) in pages.iter().zip(&pages[1..]) {
            join(&mut whole, parse(&page.text), before.unfinished);
        }
        assert_eq!(&whole, value);
        // A key that came twice would be lost in parsing.
        pages.iter().for_each(|page| assert_eq!(parse(&page.text).to_string(), page.text));
    } else {
        assert_eq!(pages.iter().map(|page| page.text.as_str()).collect::<String>(), value.to_string());
    }
    pages
}

fn rows(count: usize) -> Value {
    (0..count).map(|id| json!({ "id": id, "name": "é".repeat(10) })).collect()
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        "-?[1-9][0-9]{0,24}(\\.[0-9]{1,6})?".prop_map(|number| parse(&number)),
        "[a\"\\\\\n\u{1}é😀,:\\]}]{0,9}".prop_map(Value::from),
        "[a\"\\\\\u{1}😀]{60,200}".prop_map(Value::from),
    ];
    leaf.prop_recursive(5, 200, 12, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..14).prop_map(Value::from),
            prop::collection::vec(("[a-z\"]{0,4}", inner), 0..8).prop_map(Value::from_iter),
        ]
    })
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), cases: 600, failure_persistence: None, ..Default::default() })]

    #[test]
    fn pages_fit_and_give_everything_exactly_once(value in any_json(), room in 128_usize..900) {
        prop_assert!(cut(&value, room)[0].is_json);
    }

    #[test]
    fn punctuation_is_found_wherever_a_block_ends(value in any_json(), indent in 0_usize..64) {
        let json = " ".repeat(indent) + &value.to_string();
        let (mut expected, mut is_quoted, mut bytes) = (Vec::new(), false, json.bytes().enumerate());
        while let Some((at, byte)) = bytes.next() {
            match byte {
                b'\\' => _ = bytes.next(),
                b'"' => is_quoted = !is_quoted,
                b'[' | b']' | b'{' | b'}' | b',' | b':' if !is_quoted => expected.push((at, byte)),
                _ => {}
            }
        }
        prop_assert_eq!(Vec::from_iter(Punctuation::of(json.as_bytes())), expected);
        prop_assert_eq!(Punctuation::of(json.as_bytes()).depth(), depth(&value));
    }

    #[test]
    fn pages_of_text_fit_and_add_up(text in "[a😀\n]{1,600}", room in 4_usize..100) {
        let pages = Page::of_text(&text, room);
        prop_assert!(pages.iter().all(|page| page.text.len() <= room));
        prop_assert_eq!(pages.into_iter().map(|page| page.text).collect::<String>(), text);
    }
}

#[test]
fn an_array_is_cut_between_elements() {
    let pages = cut(&rows(1000), 1000);
    assert!(pages.iter().all(|page| page.unfinished <= 1) && pages.len() < 45);
    let shown = parse(&pages[0].text).as_array().unwrap().len();
    assert_eq!(pages[0].rest, format!("$ from element {shown} on"));
}

#[test]
fn the_first_page_has_every_member_of_a_wrapper() {
    let value = json!({ "a": rows(99), "b": { "items": rows(99), "total": 99 }, "c": rows(99), "next": "x" });
    let pages = cut(&value, 1000);
    let first = parse(&pages[0].text);
    assert_eq!(first["a"][0], value["a"][0]);
    assert_eq!(first["b"], json!({ "items": [], "total": 99 }));
    assert_eq!((&first["c"], &first["next"]), (&json!([]), &json!("x")));
    assert_has(&pages[0].rest, "on, then b, then c");
}

#[test]
fn a_map_is_cut_between_members() {
    let map: Value = (0..500).map(|key| (format!("k{key}"), rows(2))).collect();
    let members = |page: &Page| parse(&page.text).as_object().unwrap().len();
    assert_eq!(cut(&map, 1000).iter().map(members).sum::<usize>(), 500);
}

#[test]
fn an_element_larger_than_a_page_is_split_and_the_note_says_so() {
    let pages = cut(&json!([1, { "body": "x".repeat(5000), "id": 2 }, 3]), 1000);
    assert_eq!(parse(&pages[1].text)[0]["id"], 2);
    assert_has(&pages[1].rest, "the rest of $[1], which opens the next page");
}

#[test]
fn an_escaped_surrogate_pair_stays_together() {
    let pages = Page::of_json(&format!("\"{}\"", r"\ud83d\ude00".repeat(50)), 128);
    let text: String = pages.iter().map(|page| parse(&page.text).as_str().unwrap().to_owned()).collect();
    assert_eq!(text, "😀".repeat(50));
}

#[test]
fn what_no_page_can_hold_as_json_is_cut_as_text() {
    let deep = (0..100).fold(rows(99), |inner, _| json!([inner]));
    for value in [parse(&"9".repeat(3000)), json!({ "k".repeat(3000): 1 }), deep] {
        assert!(!cut(&value, 1000)[0].is_json);
    }
}

#[test]
fn a_selection_keeps_every_digit() {
    let json = br#"{"items":[{"n":12345678901234567890.10,"k":"$?..,"},{"n":2,"k":"b"}]}"#;
    let selection = Selection::parse("$.items[?@.k == '$?..,'].n").unwrap();
    assert_eq!(selection.apply(json).unwrap(), "[12345678901234567890.10]");
}

#[test]
fn costly_selections_are_refused() {
    let nested = format!("$[?{}@{}]", "(".repeat(30), ")".repeat(30));
    for path in ["$..*..*", "$[?$..a]", "$[?@[?@.a]]", "$[*,*,*][*,*,*][*,*,*]", "$[?match(@, 'a')]", &nested]
    {
        assert_has(&Selection::parse(path).err().unwrap().to_string(), "may not have");
    }
    let deep = (0..50).fold(rows(9), |inner, _| json!([inner])).to_string();
    assert_has(
        &Selection::parse("$..*").unwrap().apply(deep.as_bytes()).unwrap_err().to_string(),
        "select less",
    );
}
