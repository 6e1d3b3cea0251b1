//! Finds the tools that serve a plainly worded request.
//!
//! A tool's score is its BM25 over weighted fields. It is raised by the share of the tool's heading that the
//! request accounts for, which puts "create an issue" before "create an issue comment", and by doing what the
//! request asks for.

mod action;
mod card;
mod query;
mod words;

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, HashMap};

use bm25::{EmbedderBuilder, Embedding, Scorer, Tokenizer};

use self::{action::Action, card::Card, query::Query};
use crate::Tool;

/// Further on, a description is about permissions and caveats more than about its tool.
const DESCRIPTION_BYTES: usize = 400;
/// How much a tool gains when a request accounts for its whole heading.
const FOCUS: f32 = 1.8;

/// Positions in it are those of the tools that it was built from.
pub struct SearchIndex {
    postings: HashMap<String, Vec<Posting>>,
    entries: Vec<Entry>,
}

struct Entry {
    name: String,
    action: Option<Action>,
    read_only: bool,
    deprecated: bool,
    json: String,
}

/// What one term is worth to one tool.
#[derive(Clone, Copy, Default)]
struct Posting {
    tool: usize,
    score: f32,
    /// The term's share of the tool's heading.
    share: f32,
}

/// Fields reach the library as terms between spaces.
struct Spaces;

impl Tokenizer for Spaces {
    fn tokenize(&self, terms: &str) -> Vec<String> {
        terms.split_whitespace().map(str::to_owned).collect()
    }
}

impl SearchIndex {
    pub fn new(tools: &[Tool]) -> Self {
        let cards: Vec<_> = tools.iter().map(Card::of).collect();
        let mut postings: HashMap<String, HashMap<usize, Posting>> = HashMap::new();
        // A field has a weight in the score, and a share of the heading.
        let mut add_field = |weight: f32, share: f32, text: fn(&Tool, &Card) -> String| {
            let texts = tools.iter().zip(&cards).map(|(tool, card)| text(tool, card));
            for (tool, scores) in bm25(texts).into_iter().enumerate() {
                let total: f32 = scores.iter().map(|(_, score)| score).sum();
                for (term, score) in scores {
                    let posting = postings.entry(term).or_default().entry(tool);
                    let posting = posting.or_insert(Posting { tool, ..Posting::default() });
                    posting.score += weight * score;
                    posting.share += share * score / total;
                }
            }
        };
        add_field(1.0, 0.0, |tool, card| {
            [tool.name(), tool.title(), &card.summary(), tool.path(), &tool.exposure().tags.join(" ")]
                .join(" ")
        });
        add_field(0.4, 0.5, |tool, _| tool.name().to_owned());
        add_field(0.3, 0.5, |_, card| card.summary());
        add_field(0.4, 0.0, |_, card| {
            card.description[..card.description.floor_char_boundary(DESCRIPTION_BYTES)].to_owned()
        });
        add_field(0.2, 0.0, |_, card| card.arguments().join(" "));

        let entry = |(tool, card): (&Tool, &Card)| {
            let mut heading = words::split(tool.name());
            heading.extend(words::split(&card.summary()).into_iter().take(1));
            Entry {
                name: tool.name().to_owned(),
                action: Action::performed(tool.method(), tool.path(), tool.is_read_only(), &heading),
                read_only: tool.is_read_only(),
                deprecated: card.is_deprecated(),
                json: card.to_json(tool),
            }
        };
        Self {
            postings: postings.into_iter().map(|(term, all)| (term, all.into_values().collect())).collect(),
            entries: tools.iter().zip(&cards).map(entry).collect(),
        }
    }

    /// The positions of the tools that match, best first. Only as many are sorted as are taken.
    pub fn search(&self, request: &str) -> impl Iterator<Item = usize> + use<> {
        let query = Query::parse(request, |term| self.postings.contains_key(term));
        let mut totals = vec![(0_f32, 0_f32); self.entries.len()];
        let mut best = totals.clone();
        for spellings in &query.mentions {
            best.fill((0.0, 0.0));
            for (term, weight) in spellings {
                for posting in self.postings.get(term).into_iter().flatten() {
                    let (score, share) = &mut best[posting.tool];
                    (*score, *share) = (score.max(weight * posting.score), share.max(weight * posting.share));
                }
            }
            for (total, best) in totals.iter_mut().zip(&best) {
                *total = (total.0 + best.0, total.1 + best.1);
            }
        }
        let rank = |(tool, (entry, (score, share))): (usize, (&Entry, (f32, f32)))| {
            let score = match entry.name.eq_ignore_ascii_case(request.trim()) {
                true => f32::MAX,
                false => score * (1.0 + FOCUS * share.min(1.0)) * entry.fit(&query),
            };
            // Positive floats are ordered as their bits are.
            (score > 0.0).then_some((score.to_bits(), Reverse(tool)))
        };
        let mut ranked: BinaryHeap<_> =
            self.entries.iter().zip(totals).enumerate().filter_map(rank).collect();
        std::iter::from_fn(move || ranked.pop().map(|(_, Reverse(tool))| tool))
    }

    /// The tool's name, one-line summary and argument names, as a JSON object.
    pub fn card(&self, tool: usize) -> &str {
        &self.entries[tool].json
    }
}

impl Entry {
    /// What the score is multiplied by, for doing what was asked or something else.
    fn fit(&self, query: &Query) -> f32 {
        let fit = match (query.action, self.action) {
            // A noun used as a verb, as in "label this", usually makes one.
            (None, None | Some(Action::Create)) if query.is_command => 1.25,
            (None, _) => 1.0,
            (Some(wanted), Some(done)) if wanted == done => 1.5,
            (Some(wanted), Some(done)) if wanted.reads() && done.reads() => 1.15,
            (Some(wanted), None) if !wanted.reads() && !self.read_only => 1.15,
            (Some(wanted), _) if wanted.reads() != self.read_only => 0.8,
            _ => 1.0,
        };
        if self.deprecated { fit * 0.9 } else { fit }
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
