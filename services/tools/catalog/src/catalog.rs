//! The tools of every source, under unique names.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use globset::{Glob, GlobMatcher};
use http::Method;
use url::Url;

use crate::openapi::{self, Operation};
use crate::text::suggestion;
use crate::{Error, Read, Skipped, SourceSpec, Tool, ToolRules};

/// Every tool that the configured sources provide.
#[derive(Debug, Default)]
pub struct Catalog {
    tools: Vec<Tool>,
    by_name: HashMap<String, usize>,
    skipped: Vec<Skipped>,
    sources: Vec<SourceInfo>,
}

/// What a source's document says about itself.
#[derive(Debug, Clone)]
pub struct SourceInfo {
    pub name: String,
    /// `info.title`, or the source's name.
    pub title: String,
    /// `info.description`, or empty.
    pub description: String,
    /// `None` if neither the configuration nor the document gives an absolute URL. Such a source's
    /// tools can be listed but not called.
    pub base_url: Option<Url>,
}

impl Catalog {
    /// Reads every source through `read` and applies `rules`, which are keyed by published tool name.
    pub fn build(
        sources: &[SourceSpec],
        rules: &BTreeMap<String, ToolRules>,
        read: Read<'_>,
    ) -> Result<Self, Error> {
        let mut catalog = Self::default();
        for spec in sources {
            catalog.add_source(spec, rules, read)?;
        }
        match rules.keys().find(|name| catalog.get(name).is_none()) {
            Some(name) => Err(catalog.no_such_tool(name)),
            None => Ok(catalog),
        }
    }

    /// In the order of the sources, then of each document.
    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    pub fn get(&self, name: &str) -> Option<&Tool> {
        self.by_name.get(name).map(|index| &self.tools[*index])
    }

    pub fn skipped(&self) -> &[Skipped] {
        &self.skipped
    }

    /// Indexed by [`Tool::source`].
    pub fn sources(&self) -> &[SourceInfo] {
        &self.sources
    }

    fn add_source(
        &mut self,
        spec: &SourceSpec,
        rules: &BTreeMap<String, ToolRules>,
        read: Read<'_>,
    ) -> Result<(), Error> {
        let mut api = openapi::read(spec, read)?;
        mark_reads(spec, &mut api.operations)?;
        let source = self.sources.len();
        self.sources.push(api.info);
        self.skipped.append(&mut api.skipped);
        let schemas = Arc::new(api.schemas);
        for operation in api.operations {
            let name = operation.name.clone();
            if let Some(other) = self.get(&name) {
                let other = &self.sources[other.source()].name;
                let cause = format!("source `{other}` also has a tool named `{name}`; give one a `prefix`");
                return Err(Error::config(format!("sources.{}", spec.name), cause));
            }
            let rules = rules.get(&name).cloned().unwrap_or_default();
            self.by_name.insert(name, self.tools.len());
            self.tools.push(Tool::new(operation, source, spec, rules, &schemas)?);
        }
        Ok(())
    }

    fn no_such_tool(&self, name: &str) -> Error {
        let cause = match self.skipped.iter().find(|skipped| skipped.name == name) {
            Some(skipped) => format!("this operation cannot be served: {}", skipped.reason),
            None => format!("there is no such tool{}", suggestion(name, self.tools.iter().map(Tool::name))),
        };
        Error::config(format!("tools.{name}"), cause)
    }
}

/// Applies `reads`. Only POST is considered, so that `*search*` cannot make `delete_search` a read.
fn mark_reads(spec: &SourceSpec, operations: &mut [Operation]) -> Result<(), Error> {
    for pattern in &spec.reads {
        let glob = glob(pattern).map_err(|cause| Error::config(spec.key("reads"), cause))?;
        let mut matches = operations.iter_mut().filter(|operation| {
            operation.method == Method::POST
                && (glob.is_match(&operation.name) || glob.is_match(format!("POST {}", operation.path)))
        });
        let Some(first) = matches.next() else {
            return Err(Error::config(spec.key("reads"), format!("`{pattern}` matches no POST operation")));
        };
        for operation in std::iter::once(first).chain(matches) {
            operation.annotations.read_only = Some(true);
            operation.annotations.destructive = Some(false);
        }
    }
    Ok(())
}

/// Braces are literal, as in a path template.
fn glob(pattern: &str) -> Result<GlobMatcher, globset::Error> {
    Ok(Glob::new(&pattern.replace('{', "[{]").replace('}', "[}]"))?.compile_matcher())
}
