//! Names for tools and arguments that every client accepts.

use std::collections::HashMap;

use aws_lc_rs::digest::{SHA256, digest};

use crate::SourceSpec;
use crate::openapi::Entry;

/// Tools that Doorward itself provides.
pub const BUILT_IN_TOOLS: [&str; 5] =
    ["search_tools", "describe_tool", "read_result", "call_read_tool", "call_write_tool"];

const MAX_NAME: usize = 64;
/// A name that has to change anyway leaves room for a client's prefix, such as `mcp__doorward__`.
const HASHED_NAME: usize = 48;

fn is_tool_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

pub(crate) fn is_tool_name(name: &str) -> bool {
    (1..=MAX_NAME).contains(&name.len()) && name.chars().all(is_tool_char)
}

pub(crate) fn is_argument_name(name: &str) -> bool {
    (1..=MAX_NAME).contains(&name.len()) && name.chars().all(is_argument_char)
}

fn is_argument_char(c: char) -> bool {
    is_tool_char(c) || c == '.'
}

/// One name for each entry. A name depends on no other operation unless the two would share it.
pub(crate) fn tool_names(spec: &SourceSpec, entries: &[Entry<'_>]) -> Vec<String> {
    let wanted: Vec<_> = entries.iter().map(|entry| wanted_name(spec, entry)).collect();
    let mut claims: HashMap<&str, Vec<(bool, bool)>> = HashMap::new();
    for (entry, (name, as_written)) in entries.iter().zip(&wanted) {
        // An operation under `paths` comes before any under `x-ms-paths`, and then an id that is the name.
        claims.entry(name).or_default().push((!entry.is_overload, *as_written));
    }
    let settle = |(entry, (name, as_written)): (&Entry<'_>, &(String, bool))| {
        // Document order never decides: reordering must not point a name at another operation.
        let own = (!entry.is_overload, *as_written);
        let wins = claims[name.as_str()].iter().filter(|claim| **claim >= own).take(2).count() == 1;
        if wins { name.clone() } else { hashed(name, &entry.to_string()) }
    };
    entries.iter().zip(&wanted).map(settle).collect()
}

/// The name an operation has when nothing competes, and whether it is the `operationId` as written.
fn wanted_name(spec: &SourceSpec, entry: &Entry<'_>) -> (String, bool) {
    let id = entry.id().unwrap_or_default();
    let mut name = sanitized(&id, is_tool_char);
    if name.is_empty() {
        let path = entry.path.replace('{', "/by/");
        name = sanitized(&format!("{}/{path}", entry.method.as_str().to_lowercase()), is_tool_char);
    }
    (published(spec, &name), name == id)
}

/// A valid name for what a source calls `id`, with the source's prefix where one is due.
pub(crate) fn published(spec: &SourceSpec, id: &str) -> String {
    let mut name = sanitized(id, is_tool_char);
    let built_in = BUILT_IN_TOOLS.contains(&name.as_str());
    let prefix = spec.prefix.as_deref().filter(|prefix| !prefix.is_empty());
    if let Some(prefix) = prefix.or(built_in.then_some(&spec.name)) {
        let separator = if prefix.ends_with(['_', '-']) { "" } else { "_" };
        name = format!("{}{separator}{name}", sanitized(prefix, is_tool_char));
    }
    if !is_tool_name(&name) || BUILT_IN_TOOLS.contains(&name.as_str()) {
        name = hashed(&name, &name);
    }
    name
}

/// Whether a source whose definitions are not known could have a tool called `name`.
pub(crate) fn may_publish(spec: &SourceSpec, name: &str) -> bool {
    let prefix = sanitized(spec.prefix.as_deref().unwrap_or_default(), is_tool_char);
    let is_feature = spec.kind.has_features() && name.contains(':');
    is_feature || name.starts_with(&prefix) || spec.policy.rename.values().any(|new| new == name)
}

/// `wire` itself if it is a valid argument name, else a readable alias.
pub(crate) fn argument_name(wire: &str) -> String {
    let spelled =
        wire.replace("<=", " lte ").replace(">=", " gte ").replace('<', " lt ").replace('>', " gt ");
    let name = sanitized(&spelled, is_argument_char);
    match name.len() {
        0 => hashed("argument", wire),
        1..=MAX_NAME => name,
        _ => hashed(&name, wire),
    }
}

/// Replaces each run of other characters with one underscore, and drops such runs at the ends.
fn sanitized(text: &str, is_safe: fn(char) -> bool) -> String {
    text.split(|c| !is_safe(c)).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

/// The start of `name` (ASCII), then eight hex digits that stand for `identity`.
pub(crate) fn hashed(name: &str, identity: &str) -> String {
    let hash = digest(&SHA256, identity.as_bytes());
    let hex = hex::encode(&hash.as_ref()[..4]);
    let stem = &name[..name.len().min(HASHED_NAME - hex.len() - 1)];
    format!("{}_{hex}", stem.trim_end_matches('_'))
}
