//! The rules about a tool's own definition.

use super::{LintSettings, words};
use crate::finding::quoted;
use crate::{Finding, Level};
use doorward_catalog::Tool;
use doorward_catalog::text::is_among;

/// Clients put a prefix such as `mcp__doorward__` before a name, and providers take 64 characters.
const MAX_UNPREFIXED_NAME: usize = 49;
const READ_VERBS: &str =
    "browse count describe fetch filter find get list lookup preview query read retrieve search show view";
const WRITE_VERBS: &str = "add apply approve archive cancel clear close create delete deploy destroy disable drop edit \
    enable execute import insert kill mark merge modify move new patch publish purge put register remove rename replace \
    reset restart restore revoke run save send set start stop store submit sync trigger update upload upsert write";

pub(super) fn lint(tool: &Tool, settings: &LintSettings) -> Vec<Finding> {
    let definition = doorward_json::parse(tool.definition()).unwrap_or_default();
    let (name, method) = (tool.name(), tool.kind().as_str());
    let hint = |name: &str| definition["annotations"][name].as_bool();
    let mut found = Vec::new();
    let mut report = |level, code, message: &str| found.push(Finding::new(level, code, message));

    match &tool.provenance.id {
        Some(id) if name.ends_with(id.as_str()) => {}
        Some(id) => report(
            Level::Warning,
            "derived-name",
            &format!("`{id}` is not a valid, unique name, so this one was made from it"),
        ),
        None => report(
            Level::Warning,
            "derived-name",
            "it has no `operationId`, so its name will change with its path",
        ),
    }
    if name.len() > MAX_UNPREFIXED_NAME {
        report(
            Level::Warning,
            "long-name",
            "with a client's prefix, its name may pass the limit of 64 characters",
        );
    }
    if definition["annotations"]["title"].as_str().is_none_or(|title| title.trim().is_empty()) {
        report(
            Level::Error,
            "missing-title",
            "it has no title; give the operation a `summary`, or set `title` under `[tools.NAME]`",
        );
    }
    let description =
        definition["description"].as_str().unwrap_or_default().trim_start_matches("Deprecated. ").trim();
    if description.is_empty() || description == format!("{method} {}", tool.path()) {
        report(
            Level::Error,
            "missing-description",
            "it has no description; give the operation one, or set `description` under `[tools.NAME]`",
        );
    }

    let contradiction = match (tool.is_read_only(), hint("destructiveHint"), method) {
        (true, Some(true), _) => Some("it is marked both read-only and destructive".into()),
        (true, _, "PUT" | "PATCH" | "DELETE") => Some(format!("it is marked read-only, but is a {method}")),
        (false, Some(false), "DELETE") => Some("it is marked as not destructive, but is a DELETE".into()),
        _ => None,
    };
    if let Some(message) = contradiction {
        report(Level::Error, "contradictory-hints", &message);
    }
    if tool.is_read_only() && words(name).first().is_some_and(|verb| is_among(WRITE_VERBS, verb)) {
        report(
            Level::Warning,
            "read-looks-like-write",
            "its name says that it writes, but viewers may call it",
        );
    }

    for key in ["inputSchema", "outputSchema"] {
        let (bytes, limit) =
            (definition.get(key).map_or(0, |schema| schema.to_string().len()), settings.max_schema_bytes);
        if bytes > limit {
            report(
                Level::Error,
                "schema-size",
                &format!("its `{key}` takes {bytes} bytes, over `lint.max_schema_bytes` ({limit})"),
            );
        }
    }
    if is_unmarked_read(tool) {
        let message = "this POST looks like a read, but counts as a write; if it only reads, list it in its source's `reads`";
        let fix = format!("reads = [{}]", quoted(name));
        found.push(Finding::error("post-looks-like-read", message).fixed_by(
            "sources",
            &tool.exposure().source,
            fix,
        ));
    }
    found
}

pub(super) fn is_unmarked_read(tool: &Tool) -> bool {
    tool.kind().as_str() == "POST" && !tool.is_read_only() && looks_like_read(tool)
}

/// The name decides if it has a verb, then the title's first word, then the path's last.
fn looks_like_read(tool: &Tool) -> bool {
    let name = tool.provenance.id.as_deref().unwrap_or(tool.name());
    let (name, title) = (words(name), words(tool.title()));
    let last_segment = tool.path().rsplit(['/', ':']).next().filter(|segment| !segment.contains('{'));
    let path = words(last_segment.unwrap_or_default());
    let verdict = |words: &[String]| {
        let has = |verbs| words.iter().any(|word| is_among(verbs, word));
        let first = words.iter().find(|word| is_among(READ_VERBS, word) || is_among(WRITE_VERBS, word))?;
        // `search_runs` reads, but `find_or_create` does not.
        Some(is_among(READ_VERBS, first) && !(has("and or") && has(WRITE_VERBS)))
    };
    let title_writes = title.first().is_some_and(|verb| is_among(WRITE_VERBS, verb));
    let by_title =
        || verdict(&title).filter(|_| title.first().is_some_and(|verb| is_among(READ_VERBS, verb)));
    !title_writes && verdict(&name).or_else(by_title).or_else(|| verdict(&path)) == Some(true)
}
