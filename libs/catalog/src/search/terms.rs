//! What each term is worth to each tool.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use bm25::{EmbedderBuilder, Embedding, Scorer, Tokenizer};

use super::words;

#[derive(Default)]
pub struct Terms(BTreeMap<String, Term>);

#[derive(Default)]
pub struct Term {
    /// In the order of the tools.
    pub postings: Vec<Posting>,
    /// How often it is in a tool's heading.
    pub headings: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Posting {
    pub tool: usize,
    pub score: f32,
    /// The term's share of the tool's heading.
    pub share: f32,
}

impl Terms {
    /// Adds a field, given as one text for each tool. It has a `weight` in the score and a `share` of the heading.
    pub fn add_field(&mut self, weight: f32, share: f32, texts: impl Iterator<Item = String>) {
        for (tool, scores) in bm25(texts).into_iter().enumerate() {
            let total: f32 = scores.iter().map(|(_, score)| score).sum();
            for (term, score) in scores {
                let Term { postings, headings } = self.0.entry(term).or_default();
                let at = postings.binary_search_by_key(&tool, |it| it.tool).unwrap_or_else(|at| {
                    postings.insert(at, Posting { tool, ..Posting::default() });
                    at
                });
                postings[at].score += weight * score;
                postings[at].share += share * score / total;
                *headings += u32::from(share > 0.0);
            }
        }
    }

    pub fn get(&self, term: &str) -> Option<&Term> {
        self.0.get(term)
    }

    /// The longer terms that begin with `start`, as "reaction" does with "react".
    pub fn continuing(&self, start: &str) -> impl Iterator<Item = &Term> {
        let after = self.0.range::<str, _>((Bound::Excluded(start), Bound::Unbounded));
        after.take_while(move |(term, _)| term.starts_with(start)).map(|(_, term)| term)
    }
}

/// Fields reach the library as terms between spaces.
struct Spaces;

impl Tokenizer for Spaces {
    fn tokenize(&self, terms: &str) -> Vec<String> {
        terms.split_whitespace().map(str::to_owned).collect()
    }
}

/// For each text, the score of each of its terms. BM25 is a sum over terms, so a search has only to add these up.
fn bm25(texts: impl Iterator<Item = String>) -> Vec<Vec<(String, f32)>> {
    let texts: Vec<_> = texts.map(|text| words::terms(&text).join(" ")).collect();
    let corpus: Vec<_> = texts.iter().map(String::as_str).collect();
    let embedder = EmbedderBuilder::<u64, _>::with_tokenizer_and_fit_to_corpus(Spaces, &corpus);
    let embedder = embedder.b(0.7).build();
    let mut scorer = Scorer::new();
    for (position, text) in corpus.iter().enumerate() {
        scorer.upsert(&position, embedder.embed(text));
    }
    let scores = |(position, text): (usize, &&str)| {
        let score = |term: &str| {
            let query: Embedding<u64> = embedder.embed(term);
            (term.to_owned(), scorer.score(&position, &query).unwrap_or_default())
        };
        text.split_whitespace().collect::<BTreeSet<_>>().into_iter().map(score).collect()
    };
    corpus.iter().enumerate().map(scores).collect()
}
