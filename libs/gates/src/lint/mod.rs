//! Finds what clients and connector directories refuse, and what a team is unlikely to mean.

mod definition;
mod sensitive;

use std::collections::{BTreeMap, HashMap};

use heck::ToSnakeCase;
use schemars::JsonSchema;
use serde::Deserialize;

use self::sensitive::Sensitivity;
use super::{Finding, Level};
use doorward_catalog::text::suggestion;
use doorward_catalog::{Catalog, Tool};

/// Tokenizers take about four bytes of JSON for each token.
const BYTES_PER_TOKEN: usize = 4;
/// The most tools that VS Code and OpenAI's API take.
const MAX_LISTED_TOOLS: usize = 128;
const RULES: [&str; 14] = [
    "bad-name",
    "derived-name",
    "long-name",
    "missing-title",
    "missing-description",
    "contradictory-hints",
    "read-looks-like-write",
    "post-looks-like-read",
    "schema-size",
    "secret-field",
    "identifier-field",
    "contact-field",
    "unchecked-redaction",
    "skipped-operation",
];

/// The `[lint]` table.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct LintSettings {
    /// The largest input or output schema that a tool may publish.
    pub max_schema_bytes: usize,
    /// For each rule, where it does not apply: patterns over a tool's name, or over `tool:field`.
    pub allow: BTreeMap<String, Vec<String>>,
}

impl Default for LintSettings {
    fn default() -> Self {
        Self { max_schema_bytes: 16 << 10, allow: BTreeMap::new() }
    }
}

/// The catalogue must have kept its tools' replies.
pub fn lint(catalog: &Catalog, settings: &LintSettings) -> Vec<Finding> {
    let mut found = Vec::new();
    let mut folded_names = HashMap::new();
    let mut classified = HashMap::new();
    for tool in catalog.tools() {
        let mut own = definition::lint(tool, settings);
        if let Some(other) = folded_names.insert(tool.name().to_lowercase(), tool.name()) {
            own.push(Finding::error("bad-name", format!("its name differs from `{other}` only in case")));
        }
        found.extend(own.into_iter().map(|finding| finding.about(tool.name())));
        found.extend(fields(tool, &mut classified));
    }
    found.extend(catalog.skipped().iter().map(|skipped| {
        let message = format!("{} {} is not served: {}", skipped.kind, skipped.path, skipped.reason);
        Finding::new(Level::Warning, "skipped-operation", message).about(&skipped.name)
    }));
    apply_allowances(settings, &mut found);
    found.push(size(catalog));
    found
}

/// `classified` remembers each name, since a large API repeats a few thousand of them very often.
fn fields(tool: &Tool, classified: &mut HashMap<String, Option<Sensitivity>>) -> Vec<Finding> {
    let subject = |field: &str| format!("{}:{field}", tool.name());
    let exposed = tool.response_fields().into_iter().filter_map(|field| {
        let name = field.rsplit('.').next().unwrap_or_default();
        let (level, code, kind) =
            match (*classified.entry(name.into()).or_insert_with(|| sensitive::classify(name)))? {
                Sensitivity::Secret => (Level::Error, "secret-field", "a secret"),
                Sensitivity::Identifier => (Level::Error, "identifier-field", "a personal identifier"),
                Sensitivity::Contact => (Level::Warning, "contact-field", "a person's contact details"),
            };
        let message = format!("this field of the reply looks like {kind}, and is not in the tool's `redact`");
        Some(Finding::new(level, code, message).about(subject(&field)))
    });
    let unchecked = tool.unchecked_redactions().iter().map(|path| {
        let message =
            "there is no schema to check this redaction against, so a misspelling would go unnoticed";
        Finding::new(Level::Warning, "unchecked-redaction", message).about(subject(path))
    });
    exposed.chain(unchecked).collect()
}

fn apply_allowances(settings: &LintSettings, found: &mut Vec<Finding>) {
    for (rule, patterns) in &settings.allow {
        let error =
            |level, cause: String| Finding::new(level, "allowance", format!("lint.allow.{rule}: {cause}"));
        if !RULES.contains(&rule.as_str()) {
            found.push(error(Level::Error, format!("there is no such rule{}", suggestion(rule, RULES))));
            continue;
        }
        for pattern in patterns {
            let glob = match doorward_catalog::glob(pattern) {
                Ok(glob) => glob,
                Err(cause) => {
                    found.push(error(Level::Error, cause.to_string()));
                    continue;
                }
            };
            let covers = |subject: &str| {
                glob.is_match(subject) || subject.split_once(':').is_some_and(|(tool, _)| glob.is_match(tool))
            };
            let before = found.len();
            found.retain(|finding| finding.code != rule || !finding.subject.as_deref().is_some_and(covers));
            if found.len() == before {
                found.push(error(Level::Warning, format!("`{pattern}` is no longer needed")));
            }
        }
    }
}

fn size(catalog: &Catalog) -> Finding {
    let tools = catalog.tools().len();
    let bytes: usize = catalog.tools().iter().map(|tool| tool.definition().len() + 1).sum();
    let size = format!(
        "the full list is about {} tokens ({bytes} bytes; tools: {tools})",
        bytes.div_ceil(BYTES_PER_TOKEN)
    );
    let note = if tools > MAX_LISTED_TOOLS {
        format!("; some clients take at most {MAX_LISTED_TOOLS} tools")
    } else {
        String::new()
    };
    Finding::new(Level::Notice, "list-size", size + &note)
}

/// The words of `getUserByID`, `get-user-by-id` and the like, in lower case.
fn words(name: &str) -> Vec<String> {
    name.to_snake_case().split('_').filter(|word| !word.is_empty()).map(Into::into).collect()
}
