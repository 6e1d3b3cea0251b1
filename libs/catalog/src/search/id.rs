//! The ids that a tool takes, in its path and in its other arguments.

use serde_json::Value;

use super::resource::{Resource, is_noun};
use super::words::{split, stem};
use crate::Tool;
use crate::text::is_among;

/// They end the name of an argument that holds an id.
pub const ID_WORDS: &str = "id ids uuid uid guid sid gid uri uris urn arn";
/// In a path, so do these.
const KEY_WORDS: &str = "key number num slug name code handle ref sha or";
/// Further on, a description may speak of any id.
const DESCRIPTION_BYTES: usize = 100;

#[derive(Default)]
pub struct Id {
    /// As stems, what it may be the id of. The likeliest comes first.
    pub nouns: Vec<String>,
    /// The stems that tell it from others of that noun: `check`, for an id after `/check-runs`.
    pub qualifiers: Vec<String>,
    /// For an id in a path, what comes before it, as its [`shape`].
    pub collection: Option<String>,
}

impl Id {
    pub fn is_like(&self, other: &Self) -> bool {
        self.nouns.iter().any(|noun| other.nouns.contains(noun))
    }
}

pub fn in_path(segments: &[&str], input_schema: &Value) -> Vec<Id> {
    let id_at = |at: usize| {
        let name = parameter(segments[at])?;
        let schema = &input_schema["properties"][name];
        // A bound argument is not the caller's to find, nor is one whose values are listed.
        if !schema.is_object() || schema.get("enum").is_some() {
            return None;
        }
        let before = segments[..at].last().filter(|it| !it.contains('{'));
        let words = before.into_iter().flat_map(|it| split(it)).filter(|word| is_noun(word));
        let mut qualifiers = Vec::from_iter(words.map(|word| stem(&word)));
        let listed = qualifiers.pop();
        // In `/repos/{owner}/{repo}`, whatever finds the repository gives its owner too.
        let next = segments.get(at + 1).and_then(|it| noun_in(parameter(it)?));
        if next.is_some() && next == listed {
            return None;
        }
        let nouns = noun_in(name).into_iter().chain(listed).collect();
        Some(Id { nouns, qualifiers, collection: before.map(|_| shape(&segments[..at])) })
    };
    (0..segments.len()).filter_map(id_at).collect()
}

/// The required ones. Many documents mark none as required, so a tool with no other id has its optional ones.
pub fn in_arguments(tool: &Tool, resource: &Resource, input_schema: &Value) -> Vec<Id> {
    let required = Vec::from_iter(input_schema["required"].as_array().into_iter().flatten());
    let writes = !tool.is_read_only() && !resource.is_search;
    let (mut ids, mut optional) = (Vec::new(), Vec::new());
    for (name, schema) in input_schema["properties"].as_object().into_iter().flatten() {
        // These two are optional only because they can be given in either of two places.
        let is_required = required.iter().any(|it| *it == name) || (writes && is_among("ids uris", name));
        if (!is_required && !resource.ids.is_empty()) || tool.path().contains(&format!("{{{name}}}")) {
            continue;
        }
        let Some(id) = of_argument(name, schema, resource) else { continue };
        // A list's optional ids are mostly filters and cursors, but not the book's in `/books.reviews`.
        let is_parent =
            |noun: &String| resource.stems.contains(noun) && resource.subject.as_ref() != Some(noun);
        if is_required {
            ids.push(id);
        } else if writes || id.nouns.iter().any(is_parent) {
            optional.push(id);
        }
    }
    if ids.is_empty() { optional } else { ids }
}

/// It is an id if it is named as one (`book_id`), described as one ("Book ID", "ID of a book"), or holds one (`{ id }`).
fn of_argument(name: &str, schema: &Value, resource: &Resource) -> Option<Id> {
    let description = schema["description"].as_str().unwrap_or_default();
    let start = &description[..description.floor_char_boundary(DESCRIPTION_BYTES)];
    let words = Vec::from_iter(start.split(|it: char| !it.is_alphanumeric()));
    let said_at = words.iter().position(|word| matches!(*word, "ID" | "IDs" | "id" | "ids"));
    let is_id = split(name).last().is_some_and(|word| is_among(ID_WORDS, word))
        || schema["properties"]["id"].is_object()
        || (said_at.is_some() && schema["type"] != "boolean");
    if !is_id || schema.get("enum").is_some() {
        return None;
    }
    let described = said_at.and_then(|at| match &words[at + 1..] {
        ["of", "the" | "a" | "an", noun, ..] | ["of", noun, ..] => Some(noun),
        _ => words[..at].last(),
    });
    let described = described.map(|word| stem(&word.to_lowercase()));
    let named = noun_in(name).or_else(|| resource.subject.clone());
    let nouns = named.into_iter().chain(described.filter(|it| resource.stems.contains(it))).collect();
    Some(Id { nouns, ..Id::default() })
}

fn parameter(segment: &str) -> Option<&str> {
    Some(segment.split_once('{')?.1.split_once('}')?.0)
}

/// The path, with each parameter as `{}`.
pub fn shape(segments: &[&str]) -> String {
    let shapes = segments.iter().map(|it| if it.contains('{') { "{}" } else { it.trim_end_matches(".json") });
    Vec::from_iter(shapes).join("/")
}

/// The stem of `book` for `book_id`, and nothing for `id`.
pub fn noun_in(name: &str) -> Option<String> {
    let is_key = |word: &String| is_among(ID_WORDS, word) || is_among(KEY_WORDS, word);
    split(name).iter().rev().find(|word| !is_key(word)).map(|word| stem(word))
}
