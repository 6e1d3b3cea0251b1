//! Says where a mistake in the configuration is and what it is. It quotes no value, since any may be a secret.

use anyhow::anyhow;
use doorward_catalog::{text::nearest, text::paste_hint};
use figment::error::Kind;
use toml::de::{DeTable, DeValue};

use super::include::{File, Files};

pub fn syntax_error(file: &File, error: &toml::de::Error) -> anyhow::Error {
    let offset = error.span().map(|span| span.start);
    let hint = line_at(file, offset).map_or("", |line| paste_hint(&file.text, line));
    anyhow!("{}: {}{hint}", place(file, offset), error.message())
}

pub fn value_error(files: &Files, error: figment::Error) -> anyhow::Error {
    let mut path = error.path;
    let problem = match error.kind {
        Kind::UnknownField(key, valid) => {
            let problem = format!("unknown key `{key}`; {}", suggest(&key, valid));
            if path.last() != Some(&key) {
                path.push(key);
            }
            problem
        }
        Kind::UnknownVariant(word, valid) => format!("unknown value; {}", suggest(&word, valid)),
        Kind::MissingField(key) => format!("the key `{key}` is missing"),
        Kind::InvalidType(_, expected) | Kind::InvalidValue(_, expected) => {
            format!("expected {}", plain(&expected))
        }
        // The `url` crate and our own parsers end their message with the text, which may hold a password or a key.
        Kind::Message(message) if message.ends_with('"') => {
            let quote = [": \"", ", found \""].into_iter().filter_map(|start| message.find(start)).min();
            message[..quote.unwrap_or(message.len())].to_owned()
        }
        other => other.to_string(),
    };
    let place = files.place(&Vec::from_iter(path.iter().map(String::as_str)));
    anyhow!("{place}: {}: {problem}", path.join("."))
}

fn suggest(word: &str, valid: &[&str]) -> String {
    match nearest(word, valid.iter().copied()) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => format!("expected one of `{}`", valid.join("`, `")),
    }
}

/// Serde names Rust types; people write TOML.
fn plain(expected: &str) -> &str {
    match expected {
        "u16" | "u32" | "u64" | "usize" => "a whole number, zero or more",
        _ if expected.starts_with("a nonzero u") => "a whole number above zero",
        "a sequence" => "a list in [brackets]",
        _ if expected == "a map" || expected.contains("struct ") || expected.contains("enum ") => "a table",
        _ => expected,
    }
}

pub fn place_of(file: &File, path: &[&str]) -> String {
    place(file, offset_of(&file.text, path))
}

fn place(file: &File, offset: Option<usize>) -> String {
    match line_at(file, offset) {
        Some(line) => format!("{}:{line}", file.path.display()),
        None => file.path.display().to_string(),
    }
}

fn line_at(file: &File, offset: Option<usize>) -> Option<usize> {
    Some(file.text.get(..offset?)?.matches('\n').count() + 1)
}

/// Where the longest start of `path` that the file holds is written.
fn offset_of(text: &str, path: &[&str]) -> Option<usize> {
    let root = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
    let (mut value, mut offset) = (&root, None);
    for key in path {
        let Some(child) = value.get(*key).or_else(|| value.get(key.parse::<usize>().ok()?)) else {
            break;
        };
        (value, offset) = (child.get_ref(), Some(child.span().start));
    }
    offset
}
