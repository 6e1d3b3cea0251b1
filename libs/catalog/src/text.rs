//! Wording that messages and descriptions share.

use std::borrow::Cow;

/// No name is this long, and edit distance is quadratic.
const MAX_WORD_BYTES: usize = 256;

/// The candidate that `word` is most likely a misspelling of, if any is close.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if word.len() > MAX_WORD_BYTES {
        return None;
    }
    let fold = |text: &str| text.to_lowercase().replace(['_', '-'], "");
    let word = fold(word);
    let scored = candidates.into_iter().filter_map(|candidate| {
        let folded = fold(candidate);
        let distance = strsim::osa_distance(&word, &folded);
        let (short, long) = if word.len() < folded.len() { (&word, &folded) } else { (&folded, &word) };
        let is_part =
            short.len() >= 2 && (long.starts_with(short.as_str()) || long.ends_with(short.as_str()));
        (distance <= long.len().div_ceil(3).min(short.len().saturating_sub(1)) || is_part)
            .then_some((distance, candidate))
    });
    scored.min_by_key(|(distance, _)| *distance).map(|(_, candidate)| candidate)
}

/// `list` has spaces between its words.
pub fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|it| it == word)
}

/// "; did you mean `x`?", or nothing.
pub fn suggestion<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(word, candidates).map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
}

/// `text` in at most `max_bytes`, ending in an ellipsis if it was cut.
pub fn shorten(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    let end = text.floor_char_boundary(max_bytes.saturating_sub('…'.len_utf8()));
    format!("{}…", text[..end].trim_end()).into()
}

/// What a parser's message leaves unsaid about the line that it stopped at, counting from 1: an error that came with
/// pasting, which the writer cannot see or does not suspect. It starts with "; ", or is empty.
pub fn paste_hint(text: &str, line: usize) -> &'static str {
    let starts = |mark| text.lines().take(line).any(|line| line.starts_with(mark));
    let [before, line] = [2, 1].map(|back| text.lines().nth(line.saturating_sub(back)).unwrap_or_default());
    if starts("```") {
        "; remove the Markdown fence (```)"
    } else if starts("//") || line.trim_start().starts_with("//") {
        "; remove the `//` comment"
    } else if line.contains('\u{a0}') {
        "; the line has a no-break space, which is not a space here"
    } else if before.contains('\u{a0}') {
        "; the line before has a no-break space, which is not a space here"
    } else {
        ""
    }
}
