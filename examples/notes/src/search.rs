//! Search over documents' paths and content: by meaning where that can be done, else by keywords.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use tokio::sync::RwLock;

use crate::error::Error;
use crate::replies::Item;
use crate::workspace::{Entry, Kind, Workspace};
use crate::{Embeddings, semantic};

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
    #[serde(default)]
    mode: Mode,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Mode {
    #[default]
    Semantic,
    Keyword,
}

#[derive(Serialize)]
pub struct Matches {
    mode: Mode,
    total: usize,
    matches: Vec<Match>,
}

#[derive(Serialize)]
pub struct Match {
    #[serde(flatten)]
    pub document: Item,
    offset: usize,
    excerpt: String,
}

impl Matches {
    fn new(mode: Mode, ranked: Vec<Match>, limit: usize) -> Self {
        Self { mode, total: ranked.len(), matches: ranked.into_iter().take(limit).collect() }
    }
}

impl Match {
    /// `text` is the document's, from `offset` on.
    pub fn new(document: &Entry, offset: usize, text: impl Iterator<Item = char>) -> Self {
        Self { document: document.into(), offset, excerpt: text.take(EXCERPT_CHARS).collect() }
    }
}

impl Search {
    pub async fn run(
        &self,
        workspace: &RwLock<Workspace>,
        embeddings: Option<&Embeddings>,
    ) -> Result<Matches, Error> {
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
        if let Some(embeddings) = embeddings.filter(|_| self.mode == Mode::Semantic) {
            let passages = semantic::passages(&*workspace.read().await);
            if let Some(ranked) = semantic::rank(embeddings, &self.query, passages).await {
                return Ok(Matches::new(Mode::Semantic, ranked, limit));
            }
        }
        let mut scored: Vec<_> =
            workspace.read().await.all(Kind::Document).filter_map(|entry| score(entry, &words)).collect();
        scored.sort_by_key(|(score, _)| Reverse(*score));
        Ok(Matches::new(Mode::Keyword, scored.into_iter().map(|(_, hit)| hit).collect(), limit))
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
    Some((score, Match::new(document, offset, document.text.chars().skip(offset))))
}

/// Lower-cases one character for one, so that a position in the result holds in the original too.
fn fold_case(text: &str) -> String {
    text.chars().map(|letter| letter.to_lowercase().next().unwrap_or(letter)).collect()
}
