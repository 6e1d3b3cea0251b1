//! Path templates, filled in so that no value can leave its segment.

use indexmap::IndexSet;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::Parameter;
use super::style::Escape;
use crate::{ArgumentsError, ParameterPlace};

#[derive(Debug)]
pub(crate) struct PathTemplate {
    segments: Vec<Vec<Piece>>,
    /// Some documents tell operations apart by a query in the path's key: `/responses?beta=true`.
    query: String,
}

#[derive(Debug)]
enum Piece {
    Literal(String),
    Placeholder(String),
}

impl PathTemplate {
    pub fn parse(key: &str) -> Result<Self, &'static str> {
        // A fragment only keeps two keys distinct.
        let key = key.split('#').next().unwrap_or_default();
        let (path, query) = key.split_once('?').unwrap_or((key, ""));
        if query.contains('{') {
            return Err("a placeholder after `?` is not supported; declare a query parameter instead");
        }
        let segments = path.strip_prefix('/').unwrap_or(path).split('/').map(pieces).collect::<Option<_>>();
        Ok(Self { segments: segments.ok_or("the path has an unmatched or empty `{}`")?, query: query.into() })
    }

    pub fn placeholders(&self) -> IndexSet<&str> {
        self.segments.iter().flatten().filter_map(Piece::placeholder).collect()
    }

    pub fn query(&self) -> &str {
        &self.query
    }

    /// Whether the key's own query already gives the parameter `name` a value.
    pub fn fixes(&self, name: &str) -> bool {
        url::form_urlencoded::parse(self.query.as_bytes()).any(|(fixed, _)| fixed == name)
    }

    /// The base path, then the template with its values.
    pub(super) fn expand(
        &self,
        base: &str,
        values: &[(&str, &Parameter, Value)],
        invalid: &mut ArgumentsError,
    ) -> String {
        let mut path = String::with_capacity(128);
        path.push_str(base.trim_end_matches('/'));
        for segment in &self.segments {
            path.push('/');
            let start = path.len();
            let mut last_argument = None;
            for piece in segment {
                let name = match piece {
                    Piece::Literal(text) => {
                        path.push_str(text);
                        continue;
                    }
                    Piece::Placeholder(name) => name,
                };
                let given =
                    values.iter().find(|(_, one, _)| one.place == ParameterPlace::Path && one.name == *name);
                let Some((argument, parameter, value)) = given else { continue };
                last_argument = Some(argument);
                let before = path.len();
                parameter.encoding.write_value(&mut path, name, value, Escape::Everything);
                if (path.len() == before || value == "") && !parameter.allows_empty_segment {
                    invalid.about(argument, "must not be empty");
                }
            }
            if let Some(argument) = last_argument.filter(|_| has_dot_segment(&path[start..])) {
                invalid.about(argument, "must not be `.` or `..`, or hold either between slashes");
            }
        }
        path
    }
}

impl Piece {
    fn placeholder(&self) -> Option<&str> {
        match self {
            Self::Placeholder(name) => Some(name),
            Self::Literal(_) => None,
        }
    }
}

fn pieces(segment: &str) -> Option<Vec<Piece>> {
    let literal = |text: &str| (!text.contains('}')).then(|| Piece::Literal(text.into()));
    let mut chunks = segment.split('{');
    let mut pieces = vec![literal(chunks.next()?)?];
    for chunk in chunks {
        let (name, rest) = chunk.split_once('}').filter(|(name, _)| !name.is_empty())?;
        pieces.extend([Piece::Placeholder(name.into()), literal(rest)?]);
    }
    Some(pieces)
}

/// Encoding does not stop `..` (RFC 3986 §6.2.2), and some servers decode `%2F`, decode twice or drop
/// `;x` before they resolve it. So a segment is judged as the most eager of them would read it.
fn has_dot_segment(segment: &str) -> bool {
    if !segment.contains(['.', '%']) {
        return false;
    }
    let once = percent_decode_str(segment).decode_utf8_lossy();
    let twice = percent_decode_str(&once).decode_utf8_lossy();
    twice.split(['/', '\\']).any(|part| matches!(part.split(';').next(), Some("." | "..")))
}
