//! Reads the sources, and applies policy to what they offer.

use bytes::Bytes;

use super::{Catalog, Document, SourceInfo};
use crate::features::{Backing, Feature};
use crate::mcp::{self, McpKind};
use crate::offer::Offering;
use crate::policy::{Application, Curator};
use crate::text::suggestion;
use crate::{Error, Location, Policy, Read, SourceKind, SourceSpec, Tool, grpc, names, openapi};

/// The largest file that a resource serves.
const MAX_FILE_MEBIBYTES: usize = 16;

/// A [`Read`] that is told whose document it reads.
pub type ReadFor<'a> = &'a mut dyn FnMut(&SourceSpec, &Location) -> Result<Bytes, String>;

/// What becomes of a build when a source's remote document cannot be had, or is not a document.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum WhenDown {
    Fail,
    /// The source has no tools, and its [`SourceInfo`] says why.
    GoOn,
}

impl Catalog {
    /// Reads every source through `read`, and applies `policy`.
    pub fn build(sources: &[SourceSpec], policy: &Policy, read: Read<'_>) -> Result<Self, Error> {
        Self::build_with(sources, policy, WhenDown::Fail, &mut |_, location| read(location).map(Bytes::from))
    }

    pub fn build_with(
        sources: &[SourceSpec],
        policy: &Policy,
        when_down: WhenDown,
        read: ReadFor<'_>,
    ) -> Result<Self, Error> {
        let mut catalog = Self::default();
        let mut application = Application::new(policy, sources)?;
        let mut down = Vec::new();
        for spec in sources {
            match catalog.read_source(spec, policy, read) {
                Ok(offering) => catalog.add_source(spec, offering, &mut application)?,
                Err(error) if when_down == WhenDown::GoOn && error.is_in_remote_document(spec) => {
                    let info = SourceInfo { down: Some(error.to_string()), ..SourceInfo::new(spec) };
                    catalog.sources.push(info);
                    down.push(spec);
                }
                Err(error) => return Err(error),
            }
        }
        catalog.add_configured(&mut application, read, !down.is_empty())?;
        let is_known =
            |name: &str| catalog.by_name.contains_key(name) || catalog.features.named(name).is_some();
        for name in Vec::from_iter(policy.tools.keys().filter(|name| !is_known(name))) {
            let error = catalog.no_such_tool(name, sources);
            if !down.iter().any(|spec| names::may_publish(spec, name)) {
                return Err(error);
            }
            catalog.unconfirmed.push(error);
        }
        match application.finish(&catalog.governed().map(Tool::name).collect::<Vec<_>>()) {
            Err(error) if !down.is_empty() => catalog.unconfirmed.push(error),
            finished => finished?,
        }
        Ok(catalog)
    }

    fn read_source(
        &mut self,
        spec: &SourceSpec,
        policy: &Policy,
        read: ReadFor<'_>,
    ) -> Result<Offering, Error> {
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
            SourceKind::OpenApi => openapi::read(spec, policy, &mut read_and_note),
            SourceKind::Grpc(descriptors) => grpc::read(spec, descriptors, policy, &mut read_and_note),
            SourceKind::Mcp => mcp::read(spec, &mut read_and_note),
        }
    }

    fn add_source(
        &mut self,
        spec: &SourceSpec,
        offering: Offering,
        application: &mut Application<'_>,
    ) -> Result<(), Error> {
        let (source, excluded) = (self.sources.len(), self.excluded.len());
        self.sources.push(offering.info.clone());
        let curator = Curator { excluded: &mut self.excluded, skipped: &mut self.skipped };
        for offer in curator.choose(spec, offering)? {
            let name = offer.identity.name.clone();
            if let Some(other) = self.get(&name) {
                let other = &other.exposure().source;
                let cause = format!(
                    "source `{other}` also has a tool named `{name}`; give one a `prefix`, or `rename` it"
                );
                return Err(Error::config(format!("sources.{}", spec.name), cause));
            }
            let tool = Tool::new(offer, source, spec, application)?;
            if let Some(kind) = tool.mcp().map(|it| it.kind).filter(|kind| *kind != McpKind::Tool) {
                let added = self.features.add(Feature::new(tool, kind, Backing::Source));
                added.map_err(|cause| Error::config(format!("sources.{}", spec.name), cause))?;
                continue;
            }
            self.by_name.insert(name, self.tools.len());
            self.tools.push(tool);
        }
        self.excluded[excluded..].iter().for_each(|it| self.features.close(&it.name));
        let is_used = |key: &&String| {
            self.governed().any(|tool| tool.source() == source && tool.exposure().bind.contains_key(*key))
        };
        match spec.policy.bind.keys().find(|key| !is_used(key)) {
            Some(key) => Err(Error::config(spec.key("bind"), format!("no tool has an argument `{key}`"))),
            None => Ok(()),
        }
    }

    /// The prompts and resources of the configuration.
    fn add_configured(
        &mut self,
        application: &mut Application<'_>,
        read: ReadFor<'_>,
        is_any_down: bool,
    ) -> Result<(), Error> {
        let policy = application.policy;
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
                Error::config(format!("{key}.file"), format!("cannot read {file}: {cause}"))
            })?;
            if content.len() > MAX_FILE_MEBIBYTES << 20 {
                return Err(Error::config(
                    format!("{key}.file"),
                    format!("it is larger than {MAX_FILE_MEBIBYTES} MiB"),
                ));
            }
            self.depend_on(file, &content);
            tables.push((key, name, Backing::File(resource.clone(), content)));
        }
        for (key, name, backing) in tables {
            let feature = Feature::configured(&key, name, backing, application)?;
            if let Some(missing) = feature.needs().iter().find(|name| self.get(name).is_none()) {
                let advice = suggestion(missing, self.tools.iter().map(Tool::name));
                let error = Error::config(key.clone(), format!("there is no tool `{missing}`{advice}"));
                if !is_any_down {
                    return Err(error);
                }
                self.unconfirmed.push(error);
            }
            feature
                .check(self)
                .and_then(|()| self.features.add(feature))
                .map_err(|cause| Error::config(key, cause))?;
        }
        Ok(())
    }

    fn no_such_tool(&self, name: &str, sources: &[SourceSpec]) -> Error {
        let cause = if let Some(skipped) = self.skipped.iter().find(|skipped| skipped.name == name) {
            format!("this operation cannot be served: {}", skipped.reason)
        } else if let Some(excluded) = self.excluded.iter().find(|excluded| excluded.name == name) {
            format!("source `{}` leaves this operation out", excluded.source_name)
        } else if let Some(new) = sources.iter().find_map(|spec| spec.policy.rename.get(name)) {
            format!("this tool is renamed, so its table is `[tools.{new}]`")
        } else {
            format!("there is no such tool{}", suggestion(name, self.tools.iter().map(Tool::name)))
        };
        Error::config(format!("tools.{name}"), cause)
    }
}
