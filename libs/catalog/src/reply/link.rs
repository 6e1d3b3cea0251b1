//! The `Link` header (RFC 8288 section 3).

use http::{HeaderMap, header};

/// The target of the first link whose relation is `next`.
pub fn next(headers: &HeaderMap) -> Option<&str> {
    let values =
        headers.get_all(header::LINK).into_iter().filter_map(|it| str::from_utf8(it.as_bytes()).ok());
    values.flat_map(links).find(|(_, parameters)| is_next(parameters)).map(|(target, _)| target)
}

/// Each target, and the parameters after it.
fn links(mut value: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::from_fn(move || {
        let (target, rest) = value.split_once('<')?.1.split_once('>')?;
        let parameters = split_unquoted(rest, ',').next()?;
        value = &rest[parameters.len()..];
        Some((target.trim(), parameters))
    })
}

fn is_next(parameters: &str) -> bool {
    let has = |wanted: &str, word: &str| {
        let mut pairs = split_unquoted(parameters, ';').filter_map(|parameter| parameter.split_once('='));
        pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case(wanted)).is_some_and(|(_, words)| {
            words.split([' ', '\t', '"', '\'']).any(|it| it.eq_ignore_ascii_case(word))
        })
    };
    // Sentry links to a next page even from the last, and marks that link so.
    has("rel", "next") && !has("results", "false")
}

fn split_unquoted(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    text.split(move |letter| {
        is_quoted ^= letter == '"' && !is_escaped;
        is_escaped = letter == '\\' && !is_escaped;
        letter == separator && !is_quoted
    })
}
