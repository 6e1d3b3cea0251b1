//! Reads a path's key, in OpenAPI's notation or in that of the framework that generated the document.

use indexmap::IndexSet;

use super::route::{ANY_SEGMENTS, shape_of_pattern};

#[derive(Debug, Clone, Default)]
pub(crate) struct PathTemplate {
    pub(super) pieces: Vec<Piece>,
    /// Some documents tell operations apart by a query in the path's key: `/responses?beta=true`.
    query: Vec<String>,
    /// Each `name={placeholder}` in that query.
    pub query_placeholders: Vec<(String, String)>,
}

#[derive(Debug, Clone)]
pub(super) enum Piece {
    Literal(String),
    Placeholder(Placeholder),
}

#[derive(Debug, Clone)]
pub(crate) struct Placeholder {
    pub name: String,
    /// As the key writes it, which some generators take for the parameter's name.
    pub written: String,
    /// A glob such as `shelves/*` or `**`, if the document lets its value span segments.
    pub shape: Option<String>,
    /// Whether a slash comes just before it.
    pub starts_segment: bool,
}

impl PathTemplate {
    /// `is_declared` tells whether the operation has a path parameter of some name.
    pub fn parse(key: &str, is_declared: impl Fn(&str) -> bool) -> Result<Self, &'static str> {
        let mut template = Self::default();
        let mut literal = String::from("/");
        let key = key.trim_end_matches("(.:format)");
        let mut rest = key.strip_prefix('/').unwrap_or(key);
        while let Some(next) = rest.chars().next().filter(|next| !"?#".contains(*next)) {
            let (placeholder, length) = match next {
                '{' => {
                    let inside = enclosed(rest, '{', '}').filter(|it| !it.is_empty()).ok_or(UNMATCHED)?;
                    // RFC 6570 §3.2: `{/id}` brings its separator, and `{?page}` is not part of the path.
                    literal.extend(inside.chars().next().filter(|operator| "/.".contains(*operator)));
                    (
                        (!inside.starts_with(['?', '&'])).then(|| in_braces(inside, &is_declared)),
                        inside.len() + 2,
                    )
                }
                '}' => return Err(UNMATCHED),
                _ => match without_braces(rest, &literal, key.contains('{'), &is_declared) {
                    Some((placeholder, length)) => (Some(placeholder), length),
                    None => {
                        literal.push(next);
                        (None, next.len_utf8())
                    }
                },
            };
            if let Some(mut placeholder) = placeholder {
                placeholder.starts_segment = literal.ends_with('/');
                template
                    .pieces
                    .extend([Piece::Literal(std::mem::take(&mut literal)), Piece::Placeholder(placeholder)]);
            }
            rest = &rest[length..];
        }
        template.pieces.push(Piece::Literal(literal));
        // A fragment only keeps two keys distinct.
        template.add_query(rest.split('#').next().unwrap_or_default().trim_start_matches('?'))?;
        Ok(template)
    }

    fn add_query(&mut self, query: &str) -> Result<(), &'static str> {
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            match value.strip_prefix('{').and_then(|value| value.strip_suffix('}')) {
                Some(placeholder) if !name.contains('{') && !placeholder.contains('{') => {
                    self.query_placeholders.push((name.into(), placeholder.into()));
                }
                _ if pair.contains('{') => {
                    return Err("a placeholder after `?` must be a parameter's whole value");
                }
                // AutoRest's ways to keep two keys of `x-ms-paths` distinct.
                _ if ["_overload", "disambiguation_dummy"].contains(&name) => {}
                _ => self.query.push(pair.into()),
            }
        }
        Ok(())
    }

    pub fn placeholders(&mut self) -> impl Iterator<Item = &mut Placeholder> {
        let mut seen = IndexSet::new();
        self.pieces.iter_mut().filter_map(move |piece| match piece {
            Piece::Placeholder(placeholder) if seen.insert(placeholder.name.clone()) => Some(placeholder),
            _ => None,
        })
    }

    /// Whether the placeholder `name` is the last thing in the path.
    pub fn ends_with(&self, name: &str) -> bool {
        matches!(&self.pieces[..], [.., Piece::Placeholder(last), Piece::Literal(end)] if last.name == name && end.len() <= 1)
    }

    pub fn query(&self) -> String {
        self.query.join("&")
    }

    /// Whether the key's own query already gives the parameter `name` a value.
    pub fn fixes(&self, name: &str) -> bool {
        url::form_urlencoded::parse(self.query().as_bytes()).any(|(fixed, _)| fixed == name)
    }

    /// The path as a glob, in which `*` is one segment or part of one, and `**` is one or more segments.
    pub(super) fn glob<'a>(&'a self, shape: impl Fn(&'a Placeholder) -> Option<&'a str>) -> String {
        let text = |piece: &'a Piece| match piece {
            Piece::Literal(text) => text.replace('*', "%2A"),
            Piece::Placeholder(placeholder) => shape(placeholder).unwrap_or("*").to_owned(),
        };
        self.pieces.iter().map(text).collect()
    }
}

const UNMATCHED: &str = "the path has an unmatched or empty `{}`";

/// A path's key without its query, and with `{}` for each parameter: `/v1/shelves/{}/books`.
pub fn plain_path(key: &str) -> Option<String> {
    let template = PathTemplate::parse(key, |_| false).ok()?;
    Some(template.glob(|it| it.shape.as_deref()).replace(ANY_SEGMENTS, "*").replace('*', "{}"))
}

/// What stands between the bracket that `text` starts with and its match.
fn enclosed(text: &str, open: char, close: char) -> Option<&str> {
    let mut depth = 0;
    let end = text.find(|c| {
        depth += isize::from(c == open) - isize::from(c == close);
        depth == 0
    })?;
    text.get(1..end)
}

/// `{id}`, `{name=shelves/*}`, `{id:[0-9]+}`, `{rest:path}`, `{+rest}`, `{*rest}`, `{rest+}`, `{rest...}`, `{id?}`.
fn in_braces(inside: &str, is_declared: impl Fn(&str) -> bool) -> Placeholder {
    let is_plain_name = is_declared(inside) && inside.chars().all(|c| is_name_char(c) || c == ':');
    let (head, constraint) =
        inside.split_at(inside.find([':', '=']).filter(|_| !is_plain_name).unwrap_or(inside.len()));
    let head = head.trim().trim_start_matches(['/', '.']).trim_end_matches('?');
    let name = head.trim_matches(['*', '+']).trim_end_matches("...");
    let shape = match constraint.split_at_checked(1) {
        Some(("=", glob)) => (glob.contains('/') || glob == ANY_SEGMENTS).then(|| glob.to_owned()),
        Some((_, pattern)) => shape_of_constraint(pattern.trim()),
        None => None,
    };
    let shape = shape.or_else(|| (name != head).then(|| ANY_SEGMENTS.into()));
    Placeholder {
        name: if name.is_empty() { "path" } else { name }.into(),
        written: inside.into(),
        shape,
        starts_segment: false,
    }
}

/// `<int:id>`, `(?P<id>[0-9]+)`, `:id`, `*rest` or `[id]` at the start of `text`, with its length. `before` is the
/// literal text that leads up to it. The last three may be literal themselves, so they need some sign that they are not.
fn without_braces(
    text: &str,
    before: &str,
    has_braces: bool,
    is_declared: impl Fn(&str) -> bool,
) -> Option<(Placeholder, usize)> {
    let spanning = |spans: bool| spans.then(|| ANY_SEGMENTS.to_owned());
    let (name, shape, length) = match text.chars().next()? {
        '<' => {
            let inside = enclosed(text, '<', '>')?;
            (inside.rsplit(':').next()?, spanning(inside.starts_with("path:")), inside.len() + 2)
        }
        '(' => {
            let inside = enclosed(text, '(', ')')?;
            let (name, pattern) = inside.strip_prefix("?P<")?.split_once('>')?;
            (name, shape_of_constraint(pattern), inside.len() + 2)
        }
        '[' => {
            let inside = enclosed(text, '[', ']')?;
            let name = Some(inside.trim_matches(['[', ']', '.'])).filter(|name| is_declared(name))?;
            (name, spanning(inside.contains("...")), inside.len() + 2)
        }
        // After a word or a placeholder, a colon starts a custom method, as in `/jobs/{id}:cancel`.
        mark @ (':' | '*') if before.ends_with(['/', '.', '-']) => {
            let after = text[1..].trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
            let name = &text[1..text.len() - after.len()];
            (is_declared(name) || (mark == ':' && !has_braces && before.ends_with('/'))).then_some(())?;
            let pattern = after.starts_with('(').then(|| enclosed(after, '(', ')')).flatten();
            let after = &after[pattern.map_or(0, |pattern| pattern.len() + 2)..];
            let modifier =
                after.split('/').next().filter(|it| ["*", "+", "?"].contains(it)).unwrap_or_default();
            let spans = mark == '*' || ["*", "+"].contains(&modifier);
            let shape = pattern.and_then(shape_of_constraint).or(spanning(spans));
            (name, shape, text.len() - after.len() + modifier.len())
        }
        _ => return None,
    };
    let is_name = !name.is_empty() && name.chars().all(is_name_char);
    is_name.then(|| {
        (
            Placeholder { name: name.into(), written: text[..length].into(), shape, starts_segment: false },
            length,
        )
    })
}

/// A router applies its pattern to the path itself, so there even `.+` admits slashes.
fn shape_of_constraint(pattern: &str) -> Option<String> {
    let outside_negations = pattern.split("[^").enumerate().map(|(index, piece)| match index {
        0 => piece,
        _ => piece.split_once(']').map_or("", |(_, after)| after),
    });
    let admits = |text: &str| {
        text.contains('/') || [".+", ".*"].iter().any(|any| text.replace("\\.", "").contains(any))
    };
    let spans = pattern == "path" || admits(&outside_negations.collect::<String>());
    shape_of_pattern(pattern).or_else(|| spans.then(|| ANY_SEGMENTS.into()))
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || "_-.".contains(c)
}
