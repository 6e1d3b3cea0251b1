//! Catalogues for sources that list different things to different people. Each is the common one, whose tools it
//! shares, with one person's list in place of that source's.

use std::{fmt, sync::Arc};

use serde_json::json;

use super::Catalog;
use crate::operation::OperationInfo;
use crate::policy::PolicyResolver;
use crate::{CatalogError, McpKind, OperationKind, Policy, ServerCapabilities, SourceSpec, Tool, mcp, names};

/// What a catalogue was built with.
#[derive(Clone, Default)]
pub(super) struct BuildInputs {
    pub specs: Arc<[SourceSpec]>,
    pub policy: Arc<Policy>,
    review: Option<Review>,
}

type Review = Arc<dyn Fn(&mut Catalog) + Send + Sync>;

impl fmt::Debug for BuildInputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BuildInputs").finish_non_exhaustive()
    }
}

impl BuildInputs {
    pub fn new(specs: &[SourceSpec], policy: &Policy) -> Self {
        Self { specs: specs.into(), policy: policy.clone().into(), review: None }
    }
}

impl Catalog {
    /// Has `review` applied to each list that is added later.
    pub fn review_own_lists(&mut self, review: impl Fn(&mut Self) + Send + Sync + 'static) {
        self.inputs.review = Some(Arc::new(review));
    }

    /// This catalogue, with `document` as that of the MCP source with this index. A name that is taken stays with the
    /// source that has it.
    pub fn with_own_list(&self, source: usize, document: &[u8]) -> Result<Self, CatalogError> {
        let BuildInputs { specs, policy, review } = &self.inputs;
        let mut spec = specs[source].clone();
        spec.policy.is_partial = true;
        let mut merged = self.clone();
        merged.tools.retain(|tool| tool.source() != source);
        merged.features.remove_source(source);

        let mut own = Self { sources: self.sources[..source].to_vec(), ..Self::default() };
        let parsed = mcp::read(&spec, &merged.features, &mut |_| Ok(document.to_vec()))?;
        own.add_source(&spec, parsed, &mut PolicyResolver::new(policy, specs)?)?;
        review.iter().for_each(|review| review(&mut own));

        let is_free = |tool: &Tool| self.get(tool.name()).is_none_or(|other| other.source() == source);
        merged.tools.extend(own.tools.into_iter().filter(is_free));
        merged.by_name = merged.tools.iter().map(|tool| tool.name().to_owned()).zip(0..).collect();
        merged.withheld.extend(own.withheld);
        merged.features.merge(own.features);
        merged.sources[source] = own.sources.swap_remove(source);
        Ok(merged)
    }

    /// A tool that stands for the source until a person has linked it. It has the source's role, scopes, rules and
    /// endpoints, and no lock holds it, since its words are Doorward's own.
    pub fn link_tool(&self, source: usize) -> Result<Tool, CatalogError> {
        let (BuildInputs { specs, policy, .. }, kind) = (&self.inputs, McpKind::Tool);
        let spec = &specs[source];
        let name =
            names::published(&SourceSpec::new("", spec.document.clone()), &format!("link_{}", spec.name));
        let definition = json!({
            "name": name,
            "title": format!("Link {}", spec.name),
            "description": format!(
                "The tools of {0} appear once the person has linked their {0} account. Call this for the page to open.",
                spec.name
            ),
            "annotations": { "readOnlyHint": true },
        });
        let identity = OperationInfo::new(spec, name.clone(), OperationKind::Mcp(kind), &name, Vec::new());
        let operation = kind.operation(identity, &definition, ServerCapabilities::default());
        let operation = operation.map_err(|cause| CatalogError::config(spec.key("auth"), cause))?;
        Tool::new(operation, source, spec, &mut PolicyResolver::new(policy, specs)?)
    }
}
