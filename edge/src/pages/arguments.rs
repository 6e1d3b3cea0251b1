//! Shows a call's arguments so that nothing in them can hide from the person who approves it.

use serde_json::Value;

/// Each name and value in a JSON object.
pub fn listed(object: &[u8]) -> Option<Vec<(String, String)>> {
    let arguments = doorward_json::parse_object(object).ok()?;
    Some(arguments.iter().map(|(name, value)| (shown(&name.as_str().into()), shown(value))).collect())
}

/// A text is shown as it reads, unless it could be taken for another value or has white space at its ends.
fn shown(value: &Value) -> String {
    let is_plain = |text: &str| !text.is_empty() && text.trim() == text && text.parse::<Value>().is_err();
    match value.as_str() {
        Some(text) if is_plain(text) => revealed(text),
        _ => revealed(&format!("{value:#}")),
    }
}

/// Spells out each character that is invisible, or that would reorder those around it.
fn revealed(text: &str) -> String {
    let (mut revealed, mut follows_a_symbol) = (String::with_capacity(text.len()), false);
    for c in text.chars() {
        let styles_an_emoji = follows_a_symbol && matches!(c, '\u{fe0e}' | '\u{fe0f}');
        let is_visible = is_visible(c);
        if is_visible || styles_an_emoji {
            revealed.push(c);
        } else {
            revealed.push_str(&format!("‹U+{:04X}›", u32::from(c)));
        }
        follows_a_symbol = is_visible && !c.is_ascii() && !c.is_alphanumeric();
    }
    revealed
}

fn is_visible(c: char) -> bool {
    match c {
        ' '..='~' | '\n' | '\t' => true,
        // The letters and marks among Unicode's default-ignorable code points.
        '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{3164}' | '\u{ffa0}' => false,
        '\u{180b}'..='\u{180f}' | '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}' => false,
        // Symbols that are drawn blank.
        '\u{2800}' | '\u{fffc}' | '\u{1d159}' => false,
        // After a letter, Rust escapes only what is not printable. That leaves accents alone.
        _ => String::from_iter(['a', c]).escape_debug().count() == 2,
    }
}
