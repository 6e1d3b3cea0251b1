//! Reads the sources, and applies policy to their operations.

use bytes::Bytes;

use super::{Catalog, Document, SourceInfo};
use crate::features::{Backing, Feature};
use crate::operation::ParsedSource;
use crate::policy::{OperationFilter, PolicyResolver};
use crate::text::suggestion;
use crate::{
    CatalogError, Location, Policy, Read, SourceKind, SourceSpec, Tool, grpc, mcp, names, openapi, reply,
};

/// The largest file that a resource serves.
const MAX_FILE_MEBIBYTES: usize = 16;

/// A [`Read`] that is told whose document it reads.
pub type ReadFor<'a> = &'a mut dyn FnMut(&SourceSpec, &Location) -> Result<Bytes, String>;

/// What becomes of a build when a source's remote document cannot be had, or is not a document.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum OnSourceDown {
    Fail,
    /// The source has no tools, and its [`SourceInfo`] says why.
    Skip,
}

impl Catalog {
    /// Reads every source through `read`, and applies `policy`.
    pub fn build(sources: &[SourceSpec], policy: &Policy, read: Read<'_>) -> Result<Self, CatalogError> {
        Self::build_with(sources, policy, OnSourceDown::Fail, &mut |_, location| {
            read(location).map(Bytes::from)
        })
    }

    pub fn build_with(
        sources: &[SourceSpec],
        policy: &Policy,
        on_source_down: OnSourceDown,
        read: ReadFor<'_>,
    ) -> Result<Self, CatalogError> {
        let mut catalog =
            Self { inputs: super::personal::BuildInputs::new(sources, policy), ..Self::default() };
        let mut resolver = PolicyResolver::new(policy, sources)?;
        let mut down = Vec::new();
        for spec in sources {
            match catalog.read_source(spec, &resolver, read) {
                Ok(parsed) if spec.policy.is_partial || parsed.info.lists_per_person => {
                    // Settings may be meant for what it lists to somebody.
                    let policy = crate::SourcePolicy { is_partial: true, ..spec.policy.clone() };
                    catalog.add_source(&SourceSpec { policy, ..spec.clone() }, parsed, &mut resolver)?;
                    down.push(spec);
                }
                Ok(parsed) => catalog.add_source(spec, parsed, &mut resolver)?,
                Err(error) if on_source_down == OnSourceDown::Skip && error.is_in_remote_document(spec) => {
                    let info = SourceInfo { down: Some(error.to_string()), ..SourceInfo::new(spec) };
                    catalog.sources.push(info);
                    down.push(spec);
                }
                Err(error) => return Err(error),
            }
        }
        catalog.add_scripts(&mut resolver, read, !down.is_empty())?;
        catalog.add_configured(&mut resolver, read, !down.is_empty())?;
        let is_known =
            |name: &str| catalog.by_name.contains_key(name) || catalog.features.named(name).is_some();
        for name in Vec::from_iter(policy.tools.keys().filter(|name| !is_known(name))) {
            let error = catalog.no_such_tool(name, sources);
            if !down.iter().any(|spec| names::may_publish(spec, name)) {
                return Err(error);
            }
            catalog.unmatched_settings.push(error);
        }
        match resolver.finish(&catalog.operations().map(Tool::name).collect::<Vec<_>>()) {
            Err(error) if !down.is_empty() => catalog.unmatched_settings.push(error),
            finished => finished?,
        }
        Ok(catalog)
    }

    fn read_source(
        &mut self,
        spec: &SourceSpec,
        resolver: &PolicyResolver<'_>,
        read: ReadFor<'_>,
    ) -> Result<ParsedSource, CatalogError> {
        let mut read_and_note = |location: &Location| {
            let content = read(spec, location);
            let copy = matches!(location, Location::Url(_)).then(|| content.clone());
            if content.is_ok() || copy.is_some() {
                let digest = Document::digest_of(content.as_deref().unwrap_or_default());
                let (source_name, location) = (spec.name.clone(), location.clone());
                self.documents.push(Document { source_name, location, digest, copy });
            }
            content.map(Vec::from)
        };
        match &spec.kind {
            SourceKind::OpenApi(options) => openapi::read(spec, options, resolver, &mut read_and_note),
            SourceKind::Grpc(descriptors) => grpc::read(spec, descriptors, &mut read_and_note),
            SourceKind::Mcp => mcp::read(spec, &self.features, &mut read_and_note),
        }
    }

    pub(super) fn add_source(
        &mut self,
        spec: &SourceSpec,
        parsed: ParsedSource,
        resolver: &mut PolicyResolver<'_>,
    ) -> Result<(), CatalogError> {
        let (source, excluded, first) = (self.sources.len(), self.excluded.len(), self.tools.len());
        self.sources.push(parsed.info.clone());
        let filter = OperationFilter { excluded: &mut self.excluded, skipped: &mut self.skipped };
        for operation in filter.choose(spec, parsed)? {
            let name = operation.identity.name.clone();
            if let Some(other) = self.get(&name) {
                let other = &other.exposure().source;
                let cause = format!(
                    "source `{other}` also has a tool named `{name}`; give one a `prefix`, or `rename` it"
                );
                return Err(CatalogError::config(format!("sources.{}", spec.name), cause));
            }
            let tool = Tool::new(operation, source, spec, resolver)?;
            if let Some(kind) = tool.kind().feature() {
                let added = self.features.add(Feature::new(tool, kind, Backing::Source));
                added.map_err(|cause| CatalogError::config(format!("sources.{}", spec.name), cause))?;
                continue;
            }
            self.by_name.insert(name, self.tools.len());
            self.tools.push(tool);
        }
        reply::apply_source_settings(spec, &mut self.tools[first..])?;
        self.excluded[excluded..].iter().for_each(|it| self.features.close(&it.name));
        let is_used = |key: &&String| {
            self.operations().any(|tool| tool.source() == source && tool.exposure().bind.contains_key(*key))
        };
        match spec.policy.bind.keys().find(|key| !spec.policy.is_partial && !is_used(key)) {
            Some(key) => {
                Err(CatalogError::config(spec.key("bind"), format!("no tool has an argument `{key}`")))
            }
            None => Ok(()),
        }
    }

    /// The prompts and resources of the configuration.
    fn add_configured(
        &mut self,
        resolver: &mut PolicyResolver<'_>,
        read: ReadFor<'_>,
        is_any_down: bool,
    ) -> Result<(), CatalogError> {
        let policy = resolver.policy;
        let prompts = policy
            .prompts
            .iter()
            .map(|(name, it)| (format!("prompts.{name}"), name, Backing::Prompt(it.clone())));
        let mut tables: Vec<_> = prompts.collect();
        for (name, resource) in &policy.resources {
            let key = format!("resources.{name}");
            let Some(file) = resource.file.clone().map(Location::File) else {
                tables.push((key, name, Backing::Tool(resource.clone())));
                continue;
            };
            let content = read(&SourceSpec::new("", file.clone()), &file);
            let content = content.map_err(|cause| {
                CatalogError::config(format!("{key}.file"), format!("cannot read {file}: {cause}"))
            })?;
            if content.len() > MAX_FILE_MEBIBYTES << 20 {
                return Err(CatalogError::config(
                    format!("{key}.file"),
                    format!("it is larger than {MAX_FILE_MEBIBYTES} MiB"),
                ));
            }
            self.depend_on(file, &content);
            tables.push((key, name, Backing::File(resource.clone(), content)));
        }
        for (key, name, backing) in tables {
            let feature = Feature::configured(&key, name, backing, resolver)?;
            if let Some(missing) = feature.needs().iter().find(|name| self.get(name).is_none()) {
                let advice = suggestion(missing, self.tools.iter().map(Tool::name));
                let error =
                    CatalogError::config(key.clone(), format!("there is no tool `{missing}`{advice}"));
                if !is_any_down {
                    return Err(error);
                }
                self.unmatched_settings.push(error);
            }
            feature
                .check(self)
                .and_then(|()| self.features.add(feature))
                .map_err(|cause| CatalogError::config(key, cause))?;
        }
        Ok(())
    }

    fn no_such_tool(&self, name: &str, sources: &[SourceSpec]) -> CatalogError {
        let cause = if let Some(skipped) = self.skipped.iter().find(|skipped| skipped.name == name) {
            format!("this operation cannot be served: {}", skipped.reason)
        } else if let Some(excluded) = self.excluded.iter().find(|excluded| excluded.name == name) {
            format!("source `{}` leaves this operation out", excluded.source_name)
        } else if let Some(new) = sources.iter().find_map(|spec| spec.policy.rename.get(name)) {
            format!("this tool is renamed, so its table is `[tools.{new}]`")
        } else {
            format!("there is no such tool{}", suggestion(name, self.tools.iter().map(Tool::name)))
        };
        CatalogError::config(format!("tools.{name}"), cause)
    }
}
