//! Keeps a path argument that holds slashes from reaching another operation than its own.

use http::Method;

use super::PathTemplate;

pub(crate) const ANY_SEGMENTS: &str = "**";
/// Each `**` may end at any of them, so matching takes polynomial time.
pub(super) const MAX_SEGMENTS: usize = 64;

/// Every operation of a document, those that are excluded or skipped too.
#[derive(Debug, Default)]
pub(crate) struct Routes(pub Vec<(Method, PathTemplate)>);

/// An operation's own glob, and those of the others with its method.
#[derive(Debug)]
pub(super) struct RouteMatcher {
    own: String,
    others: Vec<String>,
}

impl Routes {
    /// `spanning` are the parameters of `own` that may hold slashes, with their shapes. A parameter of the same name
    /// in another operation is taken to be the same, as `path` is in `/files/{path}/history`.
    pub(super) fn matcher(
        &self,
        method: &Method,
        own: &PathTemplate,
        spanning: &[(String, String)],
    ) -> RouteMatcher {
        let shape =
            |name: &str| spanning.iter().find(|(own, _)| own == name).map(|(_, shape)| shape.as_str());
        let serves = |other: &Method| other == method || (method == Method::HEAD && other == Method::GET);
        let others = self.0.iter().filter(|(other, _)| serves(other));
        RouteMatcher {
            own: own.glob(|it| shape(&it.name)),
            others: others
                .map(|(_, other)| other.glob(|it| it.shape.as_deref().or(shape(&it.name))))
                .collect(),
        }
    }
}

impl RouteMatcher {
    /// Whether no other route matches `path` better. Some routers prefer the first fixed segment and others the most,
    /// so a route that wins by either rule wins.
    pub fn is_best_match(&self, path: &str) -> bool {
        let own = specificity(&self.own, path).unwrap_or_default();
        let sum = |ranks: &[u8]| ranks.iter().copied().map(usize::from).sum::<usize>();
        let mut others = self.others.iter().filter_map(|other| specificity(other, path));
        !others.any(|other| other > own || sum(&other) > sum(&own))
    }
}

/// How exactly `glob` matches each segment of `path`, if it matches them all.
pub(super) fn specificity(glob: &str, path: &str) -> Option<Vec<u8>> {
    let [patterns, segments] =
        [glob, path].map(|it| Vec::from_iter(it.split('/').filter(|it| !it.is_empty())));
    ranks(&patterns, &segments)
}

fn ranks(patterns: &[&str], segments: &[&str]) -> Option<Vec<u8>> {
    let Some((pattern, later)) = patterns.split_first() else { return segments.is_empty().then(Vec::new) };
    let (Some((prefix, _)), Some((_, suffix))) = (pattern.split_once('*'), pattern.rsplit_once('*')) else {
        let (_, rest) = segments.split_first().filter(|(first, _)| first.eq_ignore_ascii_case(pattern))?;
        return Some([vec![3], ranks(later, rest)?].concat());
    };
    let spans = pattern.contains(ANY_SEGMENTS);
    let has_prefix = segments.first()?.to_lowercase().starts_with(&prefix.to_lowercase());
    (1..=if spans { segments.len() } else { 1 }).filter(|_| has_prefix).find_map(|count| {
        segments[count - 1].to_lowercase().ends_with(&suffix.to_lowercase()).then_some(())?;
        let mut own = vec![u8::from(!spans); count];
        if !prefix.is_empty() || !suffix.is_empty() {
            own[count - 1] = 2;
        }
        Some([own, ranks(later, &segments[count..])?].concat())
    })
}

/// The glob for a regular expression that spells out its segments, as `^shelves/[^/]+$` does.
pub(crate) fn shape_of_pattern(pattern: &str) -> Option<String> {
    let pattern = pattern.trim_start_matches('^').trim_end_matches('$').replace("\\/", "/");
    let (mut depth, mut is_escaped) = (0, false);
    let segments = pattern.split(|c| {
        if !std::mem::replace(&mut is_escaped, false) {
            is_escaped = c == '\\';
            depth += isize::from("[(".contains(c)) - isize::from("])".contains(c));
        }
        c == '/' && depth == 0
    });
    let segments = Vec::from_iter(segments);
    let is_word = |it: &str| it.replace("\\.", "_").chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    // A URL, a date or a network has slashes too, but is one value.
    let is_spelled_out = segments.len() > 1
        && segments.iter().all(|it| !it.is_empty())
        && segments.iter().any(|it| it.contains("[^/]") || (is_word(it) && it.contains(char::is_alphabetic)));
    let glob = |segment: &str| match segment {
        word if is_word(word) => word.replace('\\', ""),
        any if any.contains(".+") || any.contains(".*") => ANY_SEGMENTS.into(),
        _ => "*".into(),
    };
    is_spelled_out.then(|| Vec::from_iter(segments.into_iter().map(glob)).join("/"))
}
