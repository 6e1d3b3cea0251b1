//! Regular expressions, on which engines disagree.

use serde_json::json;

/// Whether the validator can use `pattern`. One that it cannot use is left to the API to enforce.
pub(super) fn compiles(pattern: &str) -> bool {
    jsonschema::draft202012::new(&json!({ "pattern": pattern })).is_ok()
}

/// Whether a pattern that [`compiles`] also keeps to what RE2, Python and JavaScript's Unicode mode
/// share. A strict provider refuses every request while a tool has one that it cannot parse.
pub(super) fn is_portable(pattern: &str) -> bool {
    let mut rest = pattern;
    let mut in_class = false;
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        let skip = match c {
            '\\' => escape_length(rest, in_class),
            '[' if in_class || rest.starts_with(']') || rest.starts_with("^]") => None,
            '[' | ']' if in_class == (c == ']') => {
                in_class = !in_class;
                Some(0)
            }
            // `[a-\d]` is no range.
            '-' if in_class && ["\\d", "\\w", "\\s"].iter().any(|class| rest.starts_with(class)) => None,
            _ if in_class => Some(0),
            '(' if rest.starts_with('?') => rest.starts_with("?:").then_some(2),
            '*' | '+' | '?' if rest.starts_with('+') => None,
            '{' => repetition_length(rest),
            ']' | '}' => None,
            _ => Some(0),
        };
        let Some(skip) = skip else { return false };
        rest = &rest[skip..];
    }
    !in_class
}

/// The length of the portable escape that follows a backslash.
fn escape_length(rest: &str, in_class: bool) -> Option<usize> {
    match rest.as_bytes() {
        [b'd' | b'D' | b'w' | b'W' | b's' | b'S', b'-', next, ..] if in_class && *next != b']' => None,
        [b'x', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => Some(3),
        [b'-', ..] if in_class => Some(1),
        [b'b' | b'B', ..] if !in_class => Some(1),
        [c, ..] if br"dDwWsSfnrtv^$\.*+?()[]{}|/".contains(c) => Some(1),
        _ => None,
    }
}

/// The length of the `2,5}` that follows a brace. RE2 counts to 1,000 at most.
fn repetition_length(rest: &str) -> Option<usize> {
    let (bounds, after) = rest.split_once('}')?;
    let is_count = |count: &str| count.parse::<u16>().is_ok_and(|count| count <= 1000);
    let (least, most) = bounds.split_once(',').unwrap_or((bounds, ""));
    (is_count(least) && (most.is_empty() || is_count(most)) && !after.starts_with('+'))
        .then_some(bounds.len() + 1)
}
