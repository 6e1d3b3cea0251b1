//! What sort of thing a tool is about, going by its path or its name.

use serde_json::Value;

use super::id::{self, ID_WORDS, Id};
use super::words::{is_filler, split, stem};
use crate::text::is_among;
use crate::{OperationKind, Tool};

const SEARCH_WORDS: &str = "search find lookup query filter";
const VERBS: &str =
    "get list read fetch retrieve all post create add update patch set delete remove json service api";

pub struct Resource {
    pub ids: Vec<Id>,
    /// The stem of what it lists, finds or gives. A search of everything has none.
    pub subject: Option<String>,
    /// The stems of its path or, if it has none, of its name.
    pub stems: Vec<String>,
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
        let is_search = words.iter().any(|word| is_among(SEARCH_WORDS, word));
        let stems = Vec::from_iter(words.iter().map(|word| stem(word)));
        // `/books/search` and `/books/list` are the collection `/books`.
        let is_verb = |segment: &&str| {
            !segment.contains('{')
                && split(segment).first().is_some_and(|word| !is_noun(word) && !is_filler(word))
        };
        let is_collection = segments.len() > 1 && segments.last().is_some_and(is_verb);
        let mut resource = Self {
            ids: id::in_path(&segments, input_schema),
            path: id::shape(&segments[..segments.len() - usize::from(is_collection)]),
            is_search,
            stems,
            is_identity: is_last("me self whoami myself") || (is_user && (says_current || is_last("user"))),
            is_own: words.iter().any(|word| is_among("me my", word)) || says_current,
            subject,
        };
        let more = id::in_arguments(tool, &resource, input_schema);
        resource.ids.extend(more);
        resource
    }
}

pub fn is_noun(word: &str) -> bool {
    let is_version = word.trim_start_matches('v').starts_with(|it: char| it.is_ascii_digit());
    !(is_version
        || is_filler(word)
        || [VERBS, SEARCH_WORDS, ID_WORDS].iter().any(|list| is_among(list, word)))
}
