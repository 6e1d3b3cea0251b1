//! Sorts media types by how a body of each is written.

/// In order of preference, where an operation accepts several.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Json,
    /// Takes a plain object, so it fits the one schema that documents give for all their patch types.
    MergePatch,
    OtherJson,
    JsonPatch,
    /// `*/*` or `application/*`.
    Anything,
    Form,
    Multipart,
    Text,
    Binary,
}

pub(super) fn kind(media_type: &str) -> Kind {
    let essence = media_type.split(';').next().unwrap_or_default().trim().to_lowercase();
    let ends_with_any = |endings: &[&str]| endings.iter().any(|ending| essence.ends_with(ending));
    match essence.as_str() {
        "application/json" => Kind::Json,
        "application/merge-patch+json" => Kind::MergePatch,
        "application/json-patch+json" => Kind::JsonPatch,
        "*/*" | "application/*" | "application/*+json" => Kind::Anything,
        "application/x-www-form-urlencoded" => Kind::Form,
        _ if ends_with_any(&["+json", "/json"]) || essence.contains("/x-amz-json") => Kind::OtherJson,
        _ if essence.starts_with("multipart/") => Kind::Multipart,
        _ if essence.starts_with("text/") => Kind::Text,
        _ if ends_with_any(&[
            "/xml", "+xml", "yaml", "toml", "ndjson", "jsonl", "/sql", "/sdp", "graphql", "jwt",
        ]) =>
        {
            Kind::Text
        }
        _ => Kind::Binary,
    }
}

pub(super) fn is_json(media_type: &str) -> bool {
    kind(media_type) <= Kind::JsonPatch
}

/// The first of a comma-separated list of media types, unless it has a wildcard.
pub(super) fn concrete(media_types: &str) -> Option<&str> {
    let first = media_types.split(',').next()?.trim();
    (!first.contains('*') && first.parse::<mime::Mime>().is_ok()).then_some(first)
}
