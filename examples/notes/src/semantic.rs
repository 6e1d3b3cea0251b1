//! Ranks documents by the passage of each that is nearest in meaning to the query.

use std::collections::HashSet;

use crate::embeddings::Embeddings;
use crate::search::Match;
use crate::workspace::{Kind, Workspace};

const PASSAGE_CHARS: usize = 1000;

pub struct Passage {
    hit: Match,
    text: String,
}

/// A copy of the workspace's text, so that nobody waits for the lock while the provider is asked.
pub fn passages(workspace: &Workspace) -> Vec<Passage> {
    let mut passages = Vec::new();
    for document in workspace.all(Kind::Document) {
        let letters: Vec<_> = document.text.chars().collect();
        for offset in (0..letters.len().max(1)).step_by(PASSAGE_CHARS) {
            let text = String::from_iter(letters[offset..].iter().take(PASSAGE_CHARS));
            let hit = Match::new(document, offset, text.chars());
            passages.push(Passage { hit, text: format!("{}\n{text}", document.path) });
        }
    }
    passages
}

/// `None` if the provider fails.
pub async fn rank(embeddings: &Embeddings, query: &str, passages: Vec<Passage>) -> Option<Vec<Match>> {
    let texts: Vec<_> = passages.iter().map(|passage| passage.text.as_str()).collect();
    let similarities = embeddings.similarities(query, &texts).await?;
    let mut scored: Vec<_> =
        similarities.into_iter().zip(passages).filter(|(score, _)| *score > 0.0).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut seen = HashSet::new();
    let hits = scored.into_iter().map(|(_, passage)| passage.hit);
    Some(hits.filter(|hit| seen.insert(hit.document.id.clone())).collect())
}
