//! The rules about the fields of replies.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use doorward_catalog::{Catalog, Tool};

use super::sensitive::{Sensitivity, classify};
use crate::finding::quoted;
use crate::{Finding, Level};

const MAX_TOOLS_NAMED: usize = 3;

/// A sensitive field that a tool's reply has, and that is not redacted.
pub(super) struct ExposedField<'c> {
    tool: &'c Tool,
    path: String,
    pub sensitivity: Sensitivity,
}

pub(super) fn exposed(catalog: &Catalog) -> Vec<ExposedField<'_>> {
    // A large API repeats a few thousand names very often.
    let mut classified = HashMap::new();
    let paths = catalog
        .tools()
        .iter()
        .flat_map(|tool| tool.response_fields().into_iter().map(move |path| (tool, path)));
    let exposed = paths.filter_map(|(tool, path)| {
        let name = last_segment(&path);
        let sensitivity = (*classified.entry(name.to_owned()).or_insert_with(|| classify(name)))?;
        Some(ExposedField { tool, path, sensitivity })
    });
    exposed.collect()
}

impl ExposedField<'_> {
    pub fn rule(&self) -> (Level, &'static str) {
        match self.sensitivity {
            Sensitivity::Secret => (Level::Error, "secret-field"),
            Sensitivity::Identifier => (Level::Error, "identifier-field"),
            Sensitivity::Contact => (Level::Warning, "contact-field"),
        }
    }

    /// As `tool:path`.
    pub fn in_tool(&self) -> String {
        format!("{}:{}", self.tool.name(), self.path)
    }

    /// As `Schema.field`, if a shared schema declares it.
    pub fn in_schema(&self) -> Option<String> {
        Some(format!("{}.{}", self.tool.declarer_of(&self.path)?, last_segment(&self.path)))
    }

    /// The redaction that removes it, and every field of its name.
    pub fn redaction(&self) -> String {
        format!("**.{}", last_segment(&self.path))
    }
}

/// One finding for each field of a shared schema, however many replies hold it.
pub(super) fn findings(fields: &[ExposedField<'_>]) -> Vec<Finding> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for field in fields {
        let cause = field.in_schema().unwrap_or_else(|| field.in_tool());
        groups.entry((&field.tool.exposure().source, cause)).or_default().push(field);
    }
    let finding = |((source, cause), group): ((&String, String), Vec<&ExposedField<'_>>)| {
        let (first, (level, code)) = (group[0], group[0].rule());
        let kind = first.sensitivity.as_str();
        if group.len() == 1 {
            let finding = Finding::new(
                level,
                code,
                format!("this field of the reply looks like {kind}, and is not redacted"),
            );
            let fix = format!("redact = [{}]", quoted(&first.path));
            return finding.about(first.in_tool()).fixed_by("tools", first.tool.name(), fix);
        }
        let tools = BTreeSet::from_iter(group.iter().map(|field| field.tool.name()));
        let mut named = Vec::from_iter(tools.iter().copied().take(MAX_TOOLS_NAMED)).join(", ");
        if tools.len() > MAX_TOOLS_NAMED {
            named += &format!(" and {} more", tools.len() - MAX_TOOLS_NAMED);
        }
        let finding = Finding::new(
            level,
            code,
            format!("this field looks like {kind}, and is not redacted in {named}"),
        );
        finding.about(cause).fixed_by("sources", source, format!("redact = [{}]", quoted(&first.redaction())))
    };
    groups.into_iter().map(finding).collect()
}

/// A dot within a name is escaped.
fn last_segment(path: &str) -> &str {
    let dot = path.rmatch_indices('.').map(|(at, _)| at).find(|at| !path[..*at].ends_with('\\'));
    dot.map_or(path, |at| &path[at + 1..])
}
