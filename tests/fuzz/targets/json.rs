//! Our readers and writers of JSON, against `serde_json`.

use bytes::Bytes;
use doorward_catalog::{Page, Paths, Selection};
use doorward_json::{Punctuation, RawJson, SyntaxError};
use serde_json::Value;

use crate::head_and_body;

pub fn parse(input: &[u8]) -> Option<()> {
    let ours = doorward_json::parse(input).ok();
    // `serde_json` misreads its own private keys, which is why we have a reader.
    if !ours.as_ref().is_some_and(|value| value.to_string().contains("$serde_json::private"))
        && !String::from_utf8_lossy(input).contains("$serde_json::private")
    {
        assert_eq!(ours, serde_json::from_slice::<Value>(input).ok());
    }
    assert_eq!(doorward_json::parse_object(input).ok().as_ref(), ours.as_ref().and_then(Value::as_object));
    assert_eq!(str::from_utf8(input).ok().and_then(RawJson::parse).and_then(RawJson::to_value), ours);

    // The redactor has a reader of its own, which refuses very deep values sooner.
    match Paths::default().strip(&Bytes::copy_from_slice(input)) {
        Some(compact) => assert_eq!(Some(doorward_json::parse(compact).unwrap()), ours),
        None => assert!(ours.is_none() || input.iter().filter(|it| b"[{".contains(it)).count() >= 100),
    }

    let (text, mut escaped) = (str::from_utf8(input).ok()?, Vec::new());
    doorward_json::string_into(text, &mut escaped);
    assert_eq!(doorward_json::parse(escaped).unwrap(), text);
    match RawJson::parse_bounded(text) {
        Err(SyntaxError::TooDeep) => assert!(ours.is_none()),
        checked => assert_eq!(checked.ok(), RawJson::parse(text)),
    }

    let ours = ours?;
    assert_eq!(doorward_json::to_vec(&ours), ours.to_string().as_bytes());
    assert_eq!(Vec::from_iter(Punctuation::of(input)), punctuation(input));
    Some(())
}

/// What stands outside the strings of valid JSON, found a byte at a time.
fn punctuation(json: &[u8]) -> Vec<(usize, u8)> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let marks = json.iter().copied().enumerate().filter(|(_, byte)| {
        is_quoted ^= *byte == b'"' && !is_escaped;
        is_escaped = *byte == b'\\' && !is_escaped;
        !is_quoted && b"[]{},:".contains(byte)
    });
    marks.collect()
}

/// The head is a JSONPath, and the body a result. The body's length decides that of a page.
pub fn pages(input: &[u8]) -> Option<()> {
    let (path, body) = head_and_body(input);
    let (whole, room) = (doorward_json::parse(body).ok()?, 64 + body.len() % 128);
    let json = whole.to_string();
    let pages = Page::of_json(&json, room);
    for page in &pages {
        assert!(page.text.len() <= room);
        for part in &page.excerpts {
            let in_page = &page.text.as_bytes()[part.in_page..][..part.length];
            assert_eq!(in_page, &json.as_bytes()[part.in_whole..][..part.length]);
        }
    }
    if pages[0].is_json {
        let values = Vec::from_iter(pages.iter().map(|page| doorward_json::parse(&page.text).unwrap()));
        assert_eq!(letters(&values.into()), letters(&whole));
    } else {
        assert_eq!(String::from_iter(pages.into_iter().map(|page| page.text)), json);
    }

    let matches = Selection::parse(str::from_utf8(path).ok()?).ok()?.apply(json.as_bytes()).ok()?;
    assert!(RawJson::parse(&matches).is_some(), "{matches}");
    Some(())
}

/// Of all scalars, sorted: the same however the value is cut, unless a part is lost or repeated.
fn letters(value: &Value) -> Vec<char> {
    let mut all: Vec<char> = match value {
        Value::Array(items) => items.iter().flat_map(letters).collect(),
        Value::Object(fields) => fields.values().flat_map(letters).collect(),
        Value::String(text) => text.chars().collect(),
        scalar => scalar.to_string().chars().collect(),
    };
    all.sort_unstable();
    all
}
