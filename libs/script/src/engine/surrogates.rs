//! Mends JSON whose strings were cut in the middle of a character, as `text.slice(0, 100)` does to an emoji.

/// `JSON.stringify` writes a surrogate as an escape only if it has lost its other half. Each becomes U+FFFD, as it
/// would in a browser's request.
pub fn replace_unpaired(mut json: String) -> String {
    let mut from = 0;
    while let Some(at) = json.get(from..).and_then(|rest| rest.find('\\')).map(|at| from + at) {
        if let [b'u', b'd', b'8' | b'9' | b'a'..=b'f', _, _, ..] = json.as_bytes()[at + 1..] {
            json.replace_range(at..at + 6, r"\ufffd");
        }
        from = at + 2;
    }
    json
}
