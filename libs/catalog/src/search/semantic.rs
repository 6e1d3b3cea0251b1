//! Blends the ranking by keywords with one by meaning.

use super::words::split;
use crate::Tool;
use crate::text::shorten;

/// The rest is the keywords'. With more, an API's similar operations are told apart less well; with less, unrelated
/// tools are found less often.
const SEMANTIC_WEIGHT: f32 = 0.6;
/// Within what the smallest embedding models read.
const MAX_DESCRIPTION_BYTES: usize = 800;

/// What is embedded for a tool.
pub fn embedding_text(tool: &Tool) -> String {
    format!("{}: {}", split(tool.name()).join(" "), shorten(&tool.description(), MAX_DESCRIPTION_BYTES))
}

/// The positions of the `visible` tools, best first. Both lists have a score for every tool. Each is scaled over the
/// visible tools alone, so that no other has any bearing on the order.
pub fn blend(keywords: &[f32], similarities: &[f32], mut visible: Vec<usize>) -> Vec<usize> {
    let bound = |scores: &[f32], pick: fn(f32, f32) -> f32| {
        visible.iter().map(|at| scores[*at]).reduce(pick).unwrap_or(0.0)
    };
    let (best, nearest, farthest) =
        (bound(keywords, f32::max), bound(similarities, f32::max), bound(similarities, f32::min));
    let score = |at: usize| {
        // The request is this tool's name.
        if keywords[at] == f32::MAX {
            return f32::MAX;
        }
        let meaning = (similarities[at] - farthest) / (nearest - farthest).max(f32::EPSILON);
        SEMANTIC_WEIGHT * meaning + (1.0 - SEMANTIC_WEIGHT) * keywords[at] / best.max(f32::EPSILON)
    };
    visible.sort_by(|a, b| score(*b).total_cmp(&score(*a)));
    visible
}
