//! `_fields`, for a result that has been read already, and what a note says of it.

use doorward_catalog::{Fields, Paths, Projection, UnmatchedPath, text::shorten};
use doorward_proto::tools::v1::{ToolResult, content::Kind};

use super::contents::Contents;
use crate::answer;

/// Beside structured content, longer text is the same data in other words.
const MAX_PROSE_BYTES: usize = 1000;
const MAX_PATH_BYTES: usize = 80;

/// Keeps only `fields` of each piece of JSON in `result`. There is no projection if it has none.
pub fn narrow(result: ToolResult, fields: &Fields) -> (ToolResult, Option<Projection>) {
    let is_structured =
        result.content.iter().any(|it| matches!(it.kind, Some(Kind::Json(_) | Kind::Structured(_))));
    let mut contents = Contents::of(result.clone());
    let projections = contents.json.iter_mut().filter_map(|json| {
        Paths::default().project(json, fields).inspect(|projection| *json = projection.json.clone())
    });
    let projection = projections.reduce(|mut first, other| {
        first.is_narrowed |= other.is_narrowed;
        first.unmatched.retain(|it| other.unmatched.iter().any(|also| also.path == it.path));
        first
    });
    let Some(mut projection) = projection else { return (result, None) };
    if is_structured && contents.text.len() > MAX_PROSE_BYTES {
        (contents.text, projection.is_narrowed) = (String::new(), true);
    }
    // Structured content would hide the rest from a model, and the source did not mean it to.
    let kinds = contents.into_kinds().into_iter().map(|kind| match kind {
        Kind::Json(json) if !is_structured => Kind::Text(answer::text(&json).into_owned()),
        other => other,
    });
    (answer::result(result.is_error, kinds), Some(projection))
}

/// `None` if every path matched.
pub fn explain_unmatched(unmatched: &[UnmatchedPath]) -> Option<String> {
    let quoted = |path: &String| format!("`{}`", shorten(path, MAX_PATH_BYTES));
    let paths = unmatched.iter().map(|UnmatchedPath { path, nearest }| match &nearest[..] {
        [_, ..] => {
            format!("{} (nearest: {})", quoted(path), Vec::from_iter(nearest.iter().map(quoted)).join(", "))
        }
        [] => quoted(path),
    });
    (!unmatched.is_empty())
        .then(|| format!("In `_fields`, nothing matches {}.", Vec::from_iter(paths).join(" or ")))
}
