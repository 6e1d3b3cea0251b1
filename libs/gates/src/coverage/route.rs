//! Routes, in one form whatever syntax a framework prints them in.

use std::fmt;

use percent_encoding::percent_decode_str;

use crate::finding::Place;

/// Stands for every method.
pub(super) const ANY: &str = "*";
/// Stands for a parameter, whose name does not matter.
pub(super) const PARAMETER: &str = "{}";
/// Stands for one or more segments.
pub(super) const REST: &str = "{...}";
/// Stands for any number of segments.
const OPTIONAL_REST: &str = "{...?}";

/// A method and path that an app serves.
#[derive(Debug, Clone)]
pub struct Route {
    pub(super) method: String,
    /// As written.
    pub(super) path: String,
    /// Added by the framework beside another method, as `HEAD` is. It may have a tool, but needs none.
    pub(super) implied: bool,
    pub(super) place: Option<Place>,
}

impl Route {
    pub(super) fn new(method: &str, path: &str, place: Option<Place>) -> Self {
        Self { method: method.into(), path: path.into(), implied: false, place }
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path)
    }
}

/// A path's segments, with parameters replaced by [`PARAMETER`], and a catch-all by [`REST`].
pub(super) type Shape = Vec<String>;

/// The shape of a path as a document writes it.
pub(super) fn template_shape(path: &str) -> Shape {
    let path = doorward_catalog::plain_path(path).unwrap_or_else(|| path.to_owned());
    path.split('/').filter(|segment| !segment.is_empty()).map(decoded).collect()
}

/// The shapes that a framework's path stands for: itself, then one for each optional last segment left out.
pub(super) fn shapes(path: &str) -> Vec<Shape> {
    let mut segments = segments(path);
    let mut shapes = Vec::new();
    loop {
        shapes.push(segments.iter().map(|segment| segment.text.replace(OPTIONAL_REST, REST)).collect());
        if !segments.pop().is_some_and(|last| last.is_optional) {
            return shapes;
        }
    }
}

#[derive(Default)]
struct Segment {
    text: String,
    is_optional: bool,
}

fn segments(path: &str) -> Vec<Segment> {
    let mut rest = path.trim_end_matches("(.:format)");
    let mut segments = Vec::new();
    let mut segment = Segment::default();
    while let Some(first) = rest.chars().next() {
        let length = parameter_length(rest, &segment.text);
        let (token, after) = rest.split_at(length.unwrap_or(first.len_utf8()));
        match length {
            Some(_) if token.starts_with("[[...") => {
                segment = Segment { text: OPTIONAL_REST.into(), is_optional: true }
            }
            Some(_) if segment.text.is_empty() && is_catch_all(token) => segment.text = REST.into(),
            Some(_) => {
                segment.is_optional = segment.text.is_empty() && token.trim_end_matches('}').ends_with('?');
                segment.text.push_str(PARAMETER);
            }
            None if first == '/' => segments.push(std::mem::take(&mut segment)),
            None => segment.text.push(first),
        }
        rest = after;
    }
    segments.push(segment);
    segments.retain(|segment| !segment.text.is_empty());
    segments.into_iter().map(|segment| Segment { text: decoded(&segment.text), ..segment }).collect()
}

/// The length of the parameter that `text` starts with, if it does. `before` is its segment so far.
fn parameter_length(text: &str, before: &str) -> Option<usize> {
    match text.chars().next()? {
        '{' => Some(enclosed(text, '{', '}')),
        '<' => Some(enclosed(text, '<', '>')),
        '[' => Some(enclosed(text, '[', ']')),
        // After a word or a parameter, a colon starts a custom method, as in `/jobs/{id}:cancel`.
        ':' | '*' if before.is_empty() || before.ends_with(['.', '-', '@']) => {
            let after_name = text[1..].trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
            let pattern = if after_name.starts_with('(') { enclosed(after_name, '(', ')') } else { 0 };
            Some(text.len() - after_name[pattern..].trim_start_matches(['?', '*', '+']).len())
        }
        _ => None,
    }
}

/// Through the bracket that closes the first; all of `text` if none does.
fn enclosed(text: &str, open: char, close: char) -> usize {
    let mut depth = 0;
    let end = text.find(|c| {
        depth += isize::from(c == open) - isize::from(c == close);
        depth == 0
    });
    end.map_or(text.len(), |end| end + 1)
}

fn is_catch_all(parameter: &str) -> bool {
    ["*", "{*", "[...", "<path:"].iter().any(|start| parameter.starts_with(start))
        || [":path}", "...}", "*", "+"].iter().any(|end| parameter.ends_with(end))
}

fn decoded(segment: &str) -> String {
    percent_decode_str(segment).decode_utf8_lossy().into()
}

/// A key of `coverage.exclude`: a route, in which `*` is any method or segment and a last `**` any ending.
pub(super) struct Pattern {
    method: String,
    shape: Shape,
    is_open: bool,
}

impl Pattern {
    pub fn parse(text: &str) -> Option<Self> {
        let (method, path) = text.trim().split_once(char::is_whitespace)?;
        let (path, is_open) = path.strip_suffix("/**").map_or((path, false), |start| (start, true));
        let mut shape = shapes(path.trim()).into_iter().next()?;
        let written = path.trim().split('/').filter(|segment| !segment.is_empty());
        for (segment, _) in shape.iter_mut().zip(written).filter(|(_, written)| *written == ANY) {
            *segment = ANY.into();
        }
        Some(Self { method: super::list::method(method)?, shape, is_open })
    }

    pub fn matches(&self, method: &str, shape: &Shape) -> bool {
        let same = |(wanted, found): (&String, &String)| {
            wanted == ANY || wanted == found || (wanted == PARAMETER && found == REST)
        };
        (self.method == ANY || self.method == method)
            && (shape.len() == self.shape.len() || (self.is_open && shape.len() > self.shape.len()))
            && self.shape.iter().zip(shape).all(same)
    }
}
