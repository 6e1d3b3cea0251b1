//! What sort of thing a tool is about, and the ids that it takes, going by its path and its arguments.

use serde_json::Value;

use super::words::{is_filler, split, stem};
use crate::text::is_among;
use crate::{OperationKind, Tool};

/// They end the name of an argument that holds an id.
const ID_WORDS: &str = "id ids uuid uid guid sid gid uri uris urn arn";
/// In a path, so do these.
const KEY_WORDS: &str = "key number num slug name code handle ref sha or";
const SEARCH_WORDS: &str = "search find lookup query filter";
const VERBS: &str =
    "get list read fetch retrieve all post create add update patch set delete remove json service api";

/// An id that a tool cannot be called without.
#[derive(Clone)]
pub struct Id {
    /// As stems, what it may be the id of. The likeliest comes first.
    pub nouns: Vec<String>,
    /// For an id in a path, what comes before it, with each parameter as `{}`.
    pub collection: Option<String>,
}

pub struct Resource {
    pub ids: Vec<Id>,
    /// The stem of what it lists, finds or gives. A search of everything has none.
    pub subject: Option<String>,
    /// With each parameter as `{}`, and without a last segment that is only a verb.
    pub path: String,
    pub is_search: bool,
    /// Whether it tells who the caller is, as `/me` does.
    pub is_identity: bool,
    /// Whether it is about the caller's own things, as `/me/playlists` is.
    pub is_own: bool,
}

impl Resource {
    pub fn of(tool: &Tool, input_schema: &Value) -> Self {
        let has_route = matches!(tool.kind(), OperationKind::Http(_));
        let segments = Vec::from_iter(tool.path().split('/').filter(|it| has_route && !it.is_empty()));
        let name = if has_route { tool.name() } else { tool.path().rsplit('/').next().unwrap_or_default() };
        let literals = segments.iter().filter(|segment| !segment.contains('{'));
        let words =
            if has_route { literals.flat_map(|segment| split(segment)).collect() } else { split(name) };
        // `list_issues_for_repo` is about issues.
        let head = words.split(|word| is_among("for by in of from", word)).next().unwrap_or_default();
        let subject = head.iter().rev().find(|word| is_noun(word)).map(|word| stem(word));

        let is_last = |list: &str| words.last().is_some_and(|word| is_among(list, word));
        let says_current = split(tool.name()).iter().any(|word| is_among("current authenticated my", word));
        let is_user = subject.as_deref() == Some("user") && !tool.path().contains('{');
        let shape = |segments: &[&str]| {
            let shapes =
                segments.iter().map(|it| if it.contains('{') { "{}" } else { it.trim_end_matches(".json") });
            Vec::from_iter(shapes).join("/")
        };
        let mut ids = Vec::new();
        let mut in_path = Vec::new();
        for (at, segment) in segments.iter().enumerate() {
            let Some((parameter, _)) = segment.split_once('{').and_then(|(_, rest)| rest.split_once('}'))
            else {
                continue;
            };
            in_path.push(parameter);
            let schema = &input_schema["properties"][parameter];
            // A bound argument is not the caller's to find, nor is one whose values are listed.
            if schema.is_object() && schema.get("enum").is_none() {
                let before = segments[..at].last().filter(|it| !it.contains('{'));
                let listed = before.and_then(|it| split(it).into_iter().rev().find(|word| is_noun(word)));
                let nouns = noun_in(parameter).into_iter().chain(listed.map(|word| stem(&word)));
                ids.push(Id { nouns: nouns.collect(), collection: before.map(|_| shape(&segments[..at])) });
            }
        }
        let required = input_schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        // These are optional only because they can be given in either of two places.
        let lists = ["ids", "uris"]
            .into_iter()
            .filter(|it| !tool.is_read_only() && input_schema["properties"][it].is_object());
        for argument in required.chain(lists).filter(|argument| !in_path.contains(argument)) {
            if split(argument).last().is_some_and(|word| is_among(ID_WORDS, word)) {
                ids.push(Id {
                    nouns: noun_in(argument).or(subject.clone()).into_iter().collect(),
                    collection: None,
                });
            }
        }
        // `/books/search` and `/books/list` are the collection `/books`.
        let is_verb = |segment: &&str| {
            !segment.contains('{') && split(segment).first().is_some_and(|word| !is_noun(word))
        };
        let is_collection = segments.len() > 1 && segments.last().is_some_and(is_verb);
        Self {
            ids,
            path: shape(&segments[..segments.len() - usize::from(is_collection)]),
            is_search: words.iter().any(|word| is_among(SEARCH_WORDS, word)),
            is_identity: is_last("me self whoami myself") || (is_user && (says_current || is_last("user"))),
            is_own: words.iter().any(|word| is_among("me my", word)) || says_current,
            subject,
        }
    }
}

fn is_noun(word: &str) -> bool {
    let is_version = word.trim_start_matches('v').starts_with(|it: char| it.is_ascii_digit());
    !(is_version
        || is_filler(word)
        || [VERBS, SEARCH_WORDS, ID_WORDS].iter().any(|list| is_among(list, word)))
}

/// The stem of `movie` for `movie_id`, and nothing for `id`.
pub fn noun_in(name: &str) -> Option<String> {
    let is_key = |word: &String| is_among(ID_WORDS, word) || is_among(KEY_WORDS, word);
    split(name).iter().rev().find(|word| !is_key(word)).map(|word| stem(word))
}
