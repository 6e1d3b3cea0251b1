//! Keyword search over documents' paths and content.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::replies::Item;
use crate::workspace::{Entry, Kind, Workspace};

const MAX_QUERY_CHARS: usize = 200;
const DEFAULT_LIMIT: usize = 5;
const MAX_LIMIT: usize = 20;
const EXCERPT_CHARS: usize = 160;
const EXCERPT_LEAD_CHARS: usize = 40;
/// A word in the path counts as this many in the content.
const PATH_WEIGHT: usize = 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Search {
    query: String,
    limit: Option<usize>,
}

#[derive(Serialize)]
pub struct Matches {
    total: usize,
    matches: Vec<Match>,
}

#[derive(Serialize)]
struct Match {
    #[serde(flatten)]
    document: Item,
    offset: usize,
    excerpt: String,
}

impl Search {
    pub fn run(&self, workspace: &Workspace) -> Result<Matches, Error> {
        let query = fold_case(&self.query);
        let words: Vec<_> = query.split_whitespace().collect();
        if words.is_empty() || query.chars().count() > MAX_QUERY_CHARS {
            return Err(Error::invalid(format!(
                "`query` needs a word, and at most {MAX_QUERY_CHARS} characters."
            )));
        }
        let limit = self.limit.unwrap_or(DEFAULT_LIMIT);
        if !(1..=MAX_LIMIT).contains(&limit) {
            return Err(Error::invalid(format!("`limit` must be from 1 to {MAX_LIMIT}.")));
        }
        let mut scored: Vec<_> =
            workspace.all(Kind::Document).filter_map(|entry| score(entry, &words)).collect();
        scored.sort_by_key(|(score, _)| Reverse(*score));
        Ok(Matches {
            total: scored.len(),
            matches: scored.into_iter().take(limit).map(|(_, hit)| hit).collect(),
        })
    }
}

/// Scores a document that holds every word.
fn score(document: &Entry, words: &[&str]) -> Option<(usize, Match)> {
    let (path, text) = (fold_case(document.path.as_str()), fold_case(&document.text));
    let weigh = |word: &&str| PATH_WEIGHT * path.matches(word).count() + text.matches(word).count();
    let score =
        words.iter().map(weigh).map(|weight| (weight > 0).then_some(weight)).sum::<Option<usize>>()?;
    let first_byte = words.iter().filter_map(|word| text.find(word)).min().unwrap_or(0);
    let offset = text[..first_byte].chars().count().saturating_sub(EXCERPT_LEAD_CHARS);
    let excerpt = document.text.chars().skip(offset).take(EXCERPT_CHARS).collect();
    Some((score, Match { document: document.into(), offset, excerpt }))
}

/// Lower-cases one character for one, so that a position in the result holds in the original too.
fn fold_case(text: &str) -> String {
    text.chars().map(|letter| letter.to_lowercase().next().unwrap_or(letter)).collect()
}
