//! Which of a source's operations become tools, and under what names.

use super::selector::{Selection, glob};
use crate::names::is_tool_name;
use crate::operation::{Operation, OperationInfo, ParsedSource};
use crate::text::suggestion;
use crate::{BUILT_IN_TOOLS, CatalogError, OperationKind, Skipped, SourceSpec};

/// An operation that the operator has left out.
#[derive(Debug, Clone)]
pub struct Excluded {
    pub source_name: String,
    /// The name that the tool would have had.
    pub name: String,
    pub kind: OperationKind,
    pub path: String,
    /// `None` if its `exclude` gives none, or if it only falls outside `include`.
    pub reason: Option<String>,
}

pub(crate) struct OperationFilter<'a> {
    pub excluded: &'a mut Vec<Excluded>,
    pub skipped: &'a mut Vec<Skipped>,
}

impl OperationFilter<'_> {
    /// The operations that are to be served. The rest are noted as excluded or skipped.
    pub fn choose(self, spec: &SourceSpec, parsed: ParsedSource) -> Result<Vec<Operation>, CatalogError> {
        let ParsedSource { mut operations, unsupported, .. } = parsed;
        let all = operations
            .iter()
            .map(|operation| &operation.identity)
            .chain(unsupported.iter().map(|(it, _)| it));
        let names: Vec<_> = all.map(|it| it.original_name.clone()).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        check_renames(spec, &names)?;
        mark_reads(spec, &mut operations)?;

        let mut include = Selection::new(spec.key("include"), &spec.policy.include)?;
        let mut exclude = Selection::new(spec.key("exclude"), &spec.policy.exclude)?;
        let mut is_chosen = |identity: &OperationInfo| {
            let is_included = include.find(identity).is_some() || include.is_empty();
            let exclusion = exclude.find(identity);
            if is_included && exclusion.is_none() {
                return true;
            }
            let OperationInfo { source: source_name, name, kind, path, .. } = identity.clone();
            let reason = exclusion.and_then(|it| it.reason.clone()).filter(|it| !it.trim().is_empty());
            self.excluded.push(Excluded { source_name, name, kind, path, reason });
            false
        };
        operations.retain(|operation| is_chosen(&operation.identity));
        for (identity, reason) in unsupported.into_iter().filter(|(identity, _)| is_chosen(identity)) {
            let OperationInfo { source: source_name, name, kind, path, .. } = identity;
            self.skipped.push(Skipped { source_name, name, kind, path, reason });
        }
        if !spec.policy.is_partial {
            include.finish(&names)?;
            exclude.excuse_resource_patterns().finish(&names)?;
        }
        Ok(operations)
    }
}

pub(crate) fn excludes_resource(spec: &SourceSpec, uri: &str) -> bool {
    let kind = crate::McpKind::Resource;
    let identity = OperationInfo::new(spec, kind.name(spec, uri), OperationKind::Mcp(kind), uri, Vec::new());
    Selection::new(String::new(), &spec.policy.exclude)
        .map_or(true, |mut exclude| exclude.find(&identity).is_some())
}

fn check_renames(spec: &SourceSpec, names: &[&str]) -> Result<(), CatalogError> {
    for (old, new) in &spec.policy.rename {
        let cause = if !spec.policy.is_partial && !names.contains(&old.as_str()) {
            format!("there is no such tool{}", suggestion(old, names.iter().copied()))
        } else if !is_tool_name(new) {
            "a tool's name has 1 to 64 letters, digits, `_` and `-`".to_owned()
        } else if BUILT_IN_TOOLS.contains(&new.as_str()) {
            format!("`{new}` is the name of a built-in tool")
        } else {
            continue;
        };
        return Err(CatalogError::config(spec.key(&format!("rename.{old}")), cause));
    }
    Ok(())
}

/// Applies `reads`. Only POST and an MCP tool are considered, so that `*search*` cannot make `delete_search` a read.
fn mark_reads(spec: &SourceSpec, operations: &mut [Operation]) -> Result<(), CatalogError> {
    for pattern in &spec.reads {
        let glob = glob(pattern).map_err(|cause| CatalogError::config(spec.key("reads"), cause))?;
        let mut matches = operations.iter_mut().filter(|Operation { identity, .. }| {
            let (route, path) = (format!("POST {}", identity.path), identity.path.as_str());
            let texts = [&identity.name, &identity.original_name, &route, path, path.trim_start_matches('/')];
            identity.kind.may_read_or_write() && texts.iter().any(|text| glob.is_match(text))
        });
        let Some(first) = matches.next() else {
            if spec.policy.is_partial {
                continue;
            }
            return Err(CatalogError::config(
                spec.key("reads"),
                format!("`{pattern}` matches no POST operation"),
            ));
        };
        for operation in std::iter::once(first).chain(matches) {
            operation.annotations.read_only = Some(true);
            operation.annotations.destructive = Some(false);
        }
    }
    Ok(())
}
