//! The surface's version, and a digest of everything in it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::manifest::{self, FORMAT, Item};
use super::{FileError, Manifest};
use doorward_catalog::Tool;
use doorward_catalog::digest::Digest;

pub const LOCK_FILE: &str = "doorward.lock";

/// All that `serve` needs to tell a reviewed tool from one that has changed since.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Lock {
    format: u32,
    /// For people: no gate compares it.
    generator: String,
    pub(super) version: u64,
    /// Of the contents, so that two branches which both change the surface conflict here.
    pub(super) digest: Digest,
    /// Apart from `digest`, since a version of Doorward that words a definition differently changes only this.
    #[serde(default)]
    manifest: Option<Digest>,
    #[serde(flatten)]
    contents: Contents,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Contents {
    server: Digest,
    tools: BTreeMap<String, Digest>,
    prompts: BTreeMap<String, Digest>,
    resources: BTreeMap<String, Digest>,
    /// By source.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    instructions: BTreeMap<String, Digest>,
}

impl Contents {
    fn of(manifest: &Manifest) -> Self {
        let digests =
            |items: &[Item]| items.iter().map(|item| (item.name.clone(), item.digest.clone())).collect();
        let instructions = manifest.server.as_object().into_iter().flatten().filter_map(|(key, text)| {
            Some((key.strip_prefix(manifest::SOURCE_INSTRUCTIONS)?.to_owned(), Digest::of(text)))
        });
        Self {
            instructions: instructions.collect(),
            server: Digest::of(&manifest.server),
            tools: digests(&manifest.tools),
            prompts: digests(&manifest.prompts),
            resources: digests(&manifest.resources),
        }
    }

    fn digest(&self) -> Digest {
        Digest::of(&json!(self))
    }
}

/// What the [`Lock::digest`] of `manifest` would be.
pub(super) fn surface_digest(manifest: &Manifest) -> Digest {
    Contents::of(manifest).digest()
}

impl Lock {
    pub fn of(manifest: &Manifest) -> Self {
        let (generator, version, contents) =
            (manifest.generator.clone(), manifest.version, Contents::of(manifest));
        let manifest = Some(manifest.digest());
        Self { format: FORMAT, generator, version, digest: contents.digest(), manifest, contents }
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, FileError> {
        let lock: Self = manifest::parse(bytes)?;
        if lock.digest != lock.contents.digest() {
            return Err(FileError::Broken("its digest does not match its contents".into()));
        }
        Ok(lock)
    }

    pub fn render(&self) -> String {
        manifest::render(self)
    }

    /// Whether its digests cover what a document's examples change. If not, a catalogue must be built without that.
    pub fn covers_hints(&self) -> bool {
        self.format > 1
    }

    /// Whether `tool` is as it was when it was reviewed. `None` if it never was.
    pub fn holds(&self, tool: &Tool) -> Option<bool> {
        let Contents { tools, prompts, resources, .. } = &self.contents;
        let locked = [tools, prompts, resources].into_iter().find_map(|items| items.get(tool.name()))?;
        Some(*locked == manifest::digest(tool))
    }

    pub(super) fn holds_instructions(&self, source: &str, text: &str) -> bool {
        self.contents.instructions.get(source) == Some(&Digest::of(&text.replace("\r\n", "\n").into()))
    }

    /// Whether `manifest` is the one that was written with it. `None` if its format cannot tell.
    pub(super) fn verifies(&self, manifest: &Manifest) -> Option<bool> {
        Some(*self.manifest.as_ref()? == manifest.digest() && self.digest == surface_digest(manifest))
    }
}
