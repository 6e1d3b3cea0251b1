//! Finds the tools that serve a plainly worded request.
//!
//! A tool's score is its BM25 over weighted fields. It is raised by how much of the request the tool accounts for;
//! by the share of the tool's heading that the request accounts for, which puts "create an issue" before "create an
//! issue comment"; and by doing what the request asks for.

mod action;
mod id;
mod needs;
mod query;
mod resource;
mod semantic;
mod summary;
mod terms;
mod words;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

pub use self::semantic::embedding_text;
use self::{action::Action, needs::Needs, query::Query, summary::Summary, terms::Terms};
use crate::Tool;

/// How much a tool gains when a request accounts for its whole heading.
const FOCUS: f32 = 1.8;

/// Positions in it are those of the tools that it was built from.
pub struct SearchIndex {
    terms: Terms,
    entries: Vec<Entry>,
    needs: Needs,
}

struct Entry {
    name: String,
    action: Option<Action>,
    read_only: bool,
    deprecated: bool,
    json: String,
}

/// How well a tool matches what a request mentions.
#[derive(Clone, Copy, Default)]
struct Match {
    score: f32,
    share: f32,
    mentions: f32,
}

impl SearchIndex {
    pub fn new(tools: &[Tool]) -> Self {
        let summaries: Vec<_> = tools.iter().map(Summary::of).collect();
        let mut terms = Terms::default();
        let mut add_field = |weight, share, text: fn(&Tool, &Summary) -> String| {
            terms.add_field(
                weight,
                share,
                tools.iter().zip(&summaries).map(|(tool, summary)| text(tool, summary)),
            );
        };
        add_field(0.8, 0.0, |tool, summary| {
            [tool.name(), tool.title(), &summary.sentence, tool.path(), &tool.exposure().tags.join(" ")]
                .join(" ")
        });
        add_field(0.4, 0.5, |tool, _| tool.name().to_owned());
        add_field(0.3, 0.5, |_, summary| summary.sentence.clone());
        add_field(0.4, 0.0, |_, summary| summary.description.clone());
        add_field(0.25, 0.0, |_, summary| summary.arguments.join(" "));
        add_field(0.4, 0.0, |_, summary| summary.details.clone());

        let entry = |(tool, summary): (&Tool, &Summary)| {
            let mut heading = words::split(tool.name());
            heading.extend(words::split(&summary.sentence).into_iter().take(1));
            Entry {
                name: tool.name().to_owned(),
                action: Action::performed(
                    tool.kind().http_method(),
                    tool.path(),
                    tool.is_read_only(),
                    &heading,
                ),
                read_only: tool.is_read_only(),
                deprecated: summary.is_deprecated(),
                json: summary.to_json(tool),
            }
        };
        let entries = tools.iter().zip(&summaries).map(entry).collect();
        Self {
            terms,
            entries,
            needs: Needs::new(tools, summaries.into_iter().map(|it| it.resource).collect()),
        }
    }

    /// The positions of the tools that match, best first. Only as many are sorted as are taken.
    pub fn search(&self, request: &str) -> impl Iterator<Item = usize> + use<> {
        // Positive floats are ordered as their bits are.
        let rank = |(tool, score): (usize, f32)| (score > 0.0).then_some((score.to_bits(), Reverse(tool)));
        let mut ranked: BinaryHeap<_> =
            self.scores(request).into_iter().enumerate().filter_map(rank).collect();
        std::iter::from_fn(move || ranked.pop().map(|(_, Reverse(tool))| tool))
    }

    /// The tools at the positions `among`, best first, going also by each tool's similarity to the request.
    pub fn search_blended(&self, request: &str, similarities: &[f32], among: Vec<usize>) -> Vec<usize> {
        semantic::blend(&self.scores(request), similarities, among)
    }

    /// The positions of the visible tools that yield the ids which `tool` takes. `tools` are those of the index.
    pub fn needs(&self, tools: &[Tool], tool: usize, is_visible: &dyn Fn(usize) -> bool) -> Vec<usize> {
        self.needs.of(tools, tool, is_visible)
    }

    fn scores(&self, request: &str) -> Vec<f32> {
        let query = Query::parse(request, &self.terms);
        let mut totals = vec![Match::default(); self.entries.len()];
        let mut best = totals.clone();
        for spellings in &query.mentions {
            for (term, weight) in spellings {
                for posting in &term.postings {
                    let best = &mut best[posting.tool];
                    best.score = best.score.max(weight * posting.score);
                    best.share = best.share.max(weight * posting.share);
                    best.mentions = best.mentions.max(*weight);
                }
            }
            for (total, best) in totals.iter_mut().zip(&mut best) {
                let Match { score, share, mentions } = std::mem::take(best);
                total.score += score;
                total.share += share;
                total.mentions += mentions;
            }
        }
        let name = request.trim();
        let score = |(entry, Match { score, share, mentions }): (&Entry, Match)| match entry
            .name
            .eq_ignore_ascii_case(name)
        {
            true => f32::MAX,
            false => score * mentions.sqrt() * (1.0 + FOCUS * share.min(1.0)) * entry.fit(&query),
        };
        self.entries.iter().zip(totals).map(score).collect()
    }

    /// The tool's name, one-line summary and argument names, as a JSON object.
    pub fn summary(&self, tool: usize) -> &str {
        &self.entries[tool].json
    }
}

impl Entry {
    /// What the score is multiplied by, for doing what was asked or something else.
    fn fit(&self, query: &Query) -> f32 {
        let fit = match (query.action, self.action) {
            // A noun used as a verb, as in "label this", makes or changes something.
            (None, None | Some(Action::Create | Action::Update)) if query.is_command => 1.3,
            (None, _) => 1.0,
            (Some(wanted), Some(done)) if wanted == done => 1.5,
            (Some(wanted), Some(done)) if wanted.reads() && done.reads() => 1.15,
            (Some(wanted), None) if !wanted.reads() && !self.read_only => 1.15,
            (Some(wanted), _) if wanted.reads() != self.read_only => 0.7,
            _ => 1.0,
        };
        if self.deprecated { fit * 0.9 } else { fit }
    }
}
