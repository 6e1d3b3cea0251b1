//! Picks out tools by name, tag, method or path.

use std::fmt;

use globset::{Glob, GlobMatcher};
use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::CatalogError;
use crate::operation::OperationInfo;
use crate::text::suggestion;

/// A selector: a table whose patterns must all match, or one pattern over a name, a `/path` or `METHOD /path`.
/// `*` matches any text, slashes included. A selector that matches nothing is an error.
#[derive(Debug, Default, Clone, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields, default)]
#[schemars(rename = "Selector", extend("type" = ["string", "object"]))]
pub struct Selector {
    /// The tool's name, before or after any `rename`.
    pub name: Option<String>,
    /// The name of the tool's source.
    pub source: Option<String>,
    /// Any one of the operation's tags.
    pub tag: Option<String>,
    /// The HTTP method; for an MCP source, `TOOL`, `PROMPT` or `RESOURCE`.
    pub method: Option<String>,
    /// The path as the document writes it, such as `/users/{id}`.
    pub path: Option<String>,
    /// Why the operations are excluded, which the coverage gate asks for.
    pub reason: Option<String>,
}

impl From<&str> for Selector {
    fn from(pattern: &str) -> Self {
        let some = |text: &str| Some(text.trim().to_owned());
        match pattern.trim().split_once(' ') {
            Some((method, path)) => Self { method: some(method), path: some(path), ..Self::default() },
            None if pattern.starts_with('/') => Self { path: some(pattern), ..Self::default() },
            None => Self { name: some(pattern), ..Self::default() },
        }
    }
}

impl<'de> Deserialize<'de> for Selector {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Forms;

        impl<'de> Visitor<'de> for Forms {
            type Value = Selector;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a pattern, or a table of `name`, `source`, `tag`, `method` and `path`")
            }

            fn visit_str<E>(self, pattern: &str) -> Result<Selector, E> {
                Ok(pattern.into())
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Selector, A::Error> {
                Selector::deserialize(MapAccessDeserializer::new(table))
            }
        }

        deserializer.deserialize_any(Forms)
    }
}

type Texts = for<'a> fn(&'a OperationInfo) -> Vec<&'a str>;

impl Selector {
    /// Each pattern, with its key and what of a tool it is held against.
    fn patterns(&self) -> impl Iterator<Item = (&'static str, String, Texts)> {
        let all: [(_, _, Texts); 5] = [
            ("name", self.name.clone(), |tool| vec![&tool.name, &tool.original_name]),
            ("source", self.source.clone(), |tool| vec![&tool.source]),
            ("tag", self.tag.clone(), |tool| tool.tags.iter().map(String::as_str).collect()),
            ("method", self.method.as_deref().map(str::to_uppercase), |tool| vec![tool.kind.as_str()]),
            ("path", self.path.clone(), |tool| vec![&tool.path]),
        ];
        all.into_iter().filter_map(|(key, pattern, texts)| Some((key, pattern?, texts)))
    }
}

/// A list of selectors in use. It notes which have matched, since one that never does is a mistake.
pub(super) struct Selection<'p> {
    key: String,
    entries: Vec<Entry<'p>>,
}

struct Entry<'p> {
    selector: &'p Selector,
    globs: Vec<(GlobMatcher, Texts)>,
    has_matched: bool,
}

impl Entry<'_> {
    fn matches(&self, tool: &OperationInfo) -> bool {
        self.globs.iter().all(|(glob, texts)| texts(tool).iter().any(|text| glob.is_match(text)))
    }
}

impl<'p> Selection<'p> {
    pub fn new(key: String, selectors: &'p [Selector]) -> Result<Self, CatalogError> {
        let entry = |(index, selector): (usize, &'p Selector)| {
            let error = |cause: &dyn fmt::Display| CatalogError::config(format!("{key}.{index}"), cause);
            let globs = selector.patterns().map(|(_, pattern, texts)| Ok((glob(&pattern)?, texts)));
            let globs = globs.collect::<Result<Vec<_>, globset::Error>>().map_err(|cause| error(&cause))?;
            if globs.is_empty() {
                return Err(error(&"give a `name`, `source`, `tag`, `method` or `path`"));
            }
            Ok(Entry { selector, globs, has_matched: false })
        };
        let entries = selectors.iter().enumerate().map(entry).collect::<Result<_, _>>()?;
        Ok(Self { key, entries })
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Like [`find`](Self::find), but it notes nothing.
    pub fn matches(&self, tool: &OperationInfo) -> bool {
        self.entries.iter().any(|entry| entry.matches(tool))
    }

    /// A selector that matches `tool`, for preference one with a reason.
    pub fn find(&mut self, tool: &OperationInfo) -> Option<&'p Selector> {
        let mut found: Option<&Selector> = None;
        for entry in &mut self.entries {
            if entry.matches(tool) {
                entry.has_matched = true;
                found = found.filter(|found| found.reason.is_some()).or(Some(entry.selector));
            }
        }
        found
    }

    /// A pattern over resources may be meant for those that results link to, and that no list names.
    pub fn excuse_resource_patterns(mut self) -> Self {
        for Entry { selector, has_matched, .. } in &mut self.entries {
            let name = selector.name.as_deref().unwrap_or_default();
            *has_matched |= name.starts_with(crate::mcp::RESOURCE_PREFIX) && name.contains('*');
        }
        self
    }

    /// Fails if a selector has matched nothing. `names` are those that it might have meant.
    pub fn finish(&self, names: &[&str]) -> Result<(), CatalogError> {
        let Some(index) = self.entries.iter().position(|entry| !entry.has_matched) else { return Ok(()) };
        let selector = self.entries[index].selector;
        let patterns = selector.patterns().map(|(key, pattern, _)| format!("{key} `{pattern}`"));
        let nearest = selector.name.as_ref().map(|name| suggestion(name, names.iter().copied()));
        let cause = format!(
            "nothing has the {}{}",
            Vec::from_iter(patterns).join(" and "),
            nearest.unwrap_or_default()
        );
        Err(CatalogError::config(format!("{}.{index}", self.key), cause))
    }
}

/// Braces are literal, as in a path template.
pub fn glob(pattern: &str) -> Result<GlobMatcher, globset::Error> {
    Ok(Glob::new(&pattern.replace('{', "[{]").replace('}', "[}]"))?.compile_matcher())
}
