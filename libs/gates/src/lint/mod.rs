//! Finds what clients and connector directories refuse, and what a team is unlikely to mean.

mod allowances;
mod definition;
mod fields;
mod operations;
pub(crate) mod sensitive;
mod starting_policy;

use std::collections::{BTreeMap, HashMap};

use heck::ToSnakeCase;
use schemars::JsonSchema;
use serde::Deserialize;

use self::allowances::Allowances;
use self::operations::Privilege;
pub use self::starting_policy::StartingPolicy;
use super::{Finding, Level};
use doorward_catalog::Catalog;

/// Tokenizers take about four bytes of JSON for each token.
const BYTES_PER_TOKEN: usize = 4;
/// The most tools that VS Code and OpenAI's API take.
const MAX_LISTED_TOOLS: usize = 128;
const RULES: [&str; 18] = [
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
    "ignored-keyword",
    "relaxed-constraint",
    "credential-operation",
    "admin-operation",
];

/// The `[lint]` table.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct LintSettings {
    /// The largest input or output schema that a tool may publish.
    pub max_schema_bytes: usize,
    /// For each rule, where it does not apply: patterns over a tool's name, `tool:field` or `Schema.field`.
    pub allow: BTreeMap<String, Vec<String>>,
}

impl Default for LintSettings {
    fn default() -> Self {
        Self { max_schema_bytes: 16 << 10, allow: BTreeMap::new() }
    }
}

pub fn lint(catalog: &Catalog, settings: &LintSettings) -> Vec<Finding> {
    let mut found = Vec::new();
    let mut folded_names = HashMap::new();
    for tool in catalog.tools() {
        let mut own = definition::lint(tool, settings);
        own.extend(Privilege::lacking_in(tool).map(|privilege| privilege.finding(tool)));
        if let Some(other) = folded_names.insert(tool.name().to_lowercase(), tool.name()) {
            own.push(Finding::error("bad-name", format!("its name differs from `{other}` only in case")));
        }
        found.extend(own.into_iter().map(|finding| finding.about(tool.name())));
        found.extend(tool.unchecked_redactions().iter().map(|path| {
            let message =
                "there is no schema to check this redaction against, so a misspelling would go unnoticed";
            Finding::new(Level::Warning, "unchecked-redaction", message)
                .about(format!("{}:{path}", tool.name()))
        }));
    }
    found.extend(documents(catalog));

    let mut allowances = Allowances::new(settings);
    found.retain(|finding| {
        !finding.subject.as_ref().is_some_and(|subject| allowances.accept(finding.code, subject))
    });
    let mut exposed = fields::exposed(catalog);
    exposed.retain(|field| {
        let mut subjects = [Some(field.in_tool()), field.in_schema()].into_iter().flatten();
        !subjects.any(|subject| allowances.accept(field.rule().1, &subject))
    });
    found.extend(fields::findings(&exposed));
    found.extend(allowances.finish());
    found.push(size(catalog));
    found
}

/// Where a document is not taken at its word.
fn documents(catalog: &Catalog) -> Vec<Finding> {
    let skipped = catalog.skipped().iter().map(|skipped| {
        let message = format!("{} {} is not served: {}", skipped.kind, skipped.path, skipped.reason);
        Finding::new(Level::Warning, "skipped-operation", message).about(&skipped.name)
    });
    let ignored = catalog.sources().iter().flat_map(|source| {
        let finding = |warning| Finding::new(Level::Warning, "ignored-keyword", warning).about(&source.name);
        source.warnings.iter().map(finding)
    });
    let mut relaxations = BTreeMap::<_, Vec<_>>::new();
    for tool in catalog.tools() {
        for relaxation in &tool.provenance.relaxations {
            relaxations.entry((&tool.exposure().source, relaxation)).or_default().push(tool.name());
        }
    }
    let relaxed = relaxations.into_iter().map(|((_, relaxation), tools)| {
        let others = if tools.len() > 1 {
            format!(", for this tool and {} more", tools.len() - 1)
        } else {
            String::new()
        };
        Finding::new(Level::Notice, "relaxed-constraint", format!("an example lifts {relaxation}{others}"))
            .about(tools[0])
    });
    skipped.chain(ignored).chain(relaxed).collect()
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
