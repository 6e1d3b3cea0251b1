//! `_fields`: the paths of a reply that a call asks to keep.

use bytes::Bytes;
use serde_json::Value;

use super::FieldTree;
use crate::redaction::Path;
use crate::{ArgumentsError, Paths, WRAPPER};

pub const FIELDS_ARGUMENT: &str = "_fields";
/// Each key of a reply is compared with each path.
const MAX_PATHS: usize = 100;
const MAX_PATH_BYTES: usize = 256;
/// How many unmatched paths are compared with every field of the reply.
const MAX_EXPLAINED: usize = 10;

#[derive(Debug, Clone)]
pub struct Fields {
    paths: Vec<Path>,
    /// Of the first paths, which a caller chose and may have misspelt, as they were written.
    written: Vec<String>,
}

/// JSON that has been redacted and narrowed.
#[derive(Debug)]
pub struct Projection {
    pub json: Bytes,
    /// Whether it lacks any field that it could have had.
    pub is_narrowed: bool,
    pub unmatched: Vec<UnmatchedPath>,
    /// With all its unredacted fields, if a path is unmatched.
    pub whole: Option<Bytes>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct UnmatchedPath {
    pub path: String,
    /// Empty if there are too many to explain.
    pub nearest: Vec<String>,
}

impl Fields {
    /// An operator's, which were checked against the schema.
    pub(super) fn configured(paths: Paths) -> Option<Self> {
        (!paths.is_empty()).then(|| Self { paths: paths.into_vec(), written: Vec::new() })
    }

    /// `None` if it names no path. Models also write the list as JSON text, or with commas.
    pub fn from_argument(argument: Value) -> Result<Option<Self>, ArgumentsError> {
        let refuse = || {
            let expected = format!("a list of at most {MAX_PATHS} paths, such as [\"id\", \"user.name\"]");
            ArgumentsError::one(&format!("`{FIELDS_ARGUMENT}` must be {expected}"))
        };
        let mut written: Vec<String> = match argument {
            Value::Null => Vec::new(),
            Value::String(text) => {
                serde_json::from_str(&text).unwrap_or_else(|_| text.split(',').map(String::from).collect())
            }
            list => serde_json::from_value(list).map_err(|_| refuse())?,
        };
        written.retain(|text| !text.trim().is_empty());
        if written.len() > MAX_PATHS || written.iter().any(|text| text.len() > MAX_PATH_BYTES) {
            return Err(refuse());
        }
        let paths: Vec<_> = written.iter().map(|text| lenient_path(text)).collect();
        Ok((!paths.is_empty()).then_some(Self { paths, written }))
    }

    /// Keeps these fields too, without anyone having asked for them.
    pub(super) fn and(mut self, names: &[&str]) -> Self {
        self.paths.extend(names.iter().map(|name| Path::exactly(&[name])));
        self
    }

    /// Whether it is the tool's `fields`, and not a caller's choice.
    pub fn is_default(&self) -> bool {
        self.written.is_empty()
    }

    /// As the value of `_fields`.
    pub fn to_argument(&self) -> Value {
        self.written.clone().into()
    }

    pub fn texts(&self) -> Vec<String> {
        self.paths.iter().map(Path::to_string).collect()
    }
}

impl Paths {
    /// As [`strip`](Self::strip), in the same pass as all but `fields` are dropped.
    pub fn project(&self, json: &Bytes, Fields { paths, written }: &Fields) -> Option<Projection> {
        let mut filtered = self.filter(json, paths)?;
        let (mut unmatched, mut whole) = (Vec::new(), None);
        if filtered.found[..written.len()].contains(&false) {
            let (tree, mut repaired) = (FieldTree::of(whole.insert(self.strip(json)?)), paths.to_vec());
            for ((path, text), _) in paths.iter().zip(written).zip(&filtered.found).filter(|(_, it)| !**it) {
                // Some clients show a list inside a wrapper, and some show what an MCP server wrapped without it.
                let rewrapped =
                    if tree.is_list() { path.outside(WRAPPER) } else { Some(path.within(WRAPPER)) };
                match rewrapped.filter(|it| tree.has(it)).or_else(|| tree.with_dotted_keys(path)) {
                    _ if tree.may_have(path) => {}
                    Some(meant) => repaired.push(meant),
                    None => {
                        let nearest = (unmatched.len() < MAX_EXPLAINED).then(|| tree.nearest(path));
                        unmatched
                            .push(UnmatchedPath { path: text.clone(), nearest: nearest.unwrap_or_default() });
                    }
                }
            }
            if repaired.len() > paths.len() {
                filtered = self.filter(json, &repaired)?;
            }
        }
        let whole = whole.filter(|_| !unmatched.is_empty());
        Some(Projection { json: filtered.json, is_narrowed: filtered.is_narrowed, unmatched, whole })
    }
}

/// Takes `$.items[*].id`, `items[].id` and `items.**` too. Any other text is the name of one field.
fn lenient_path(text: &str) -> Path {
    let plain = text.replace("[*]", "").replace("[]", "");
    let plain = plain.trim().trim_start_matches("$.").trim_start_matches('.');
    let plain = plain.strip_suffix("**").map_or_else(|| plain.to_owned(), |start| format!("{start}*"));
    plain.parse().unwrap_or_else(|_| Path::exactly(&[text]))
}
