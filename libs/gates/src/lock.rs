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
    #[serde(flatten)]
    contents: Contents,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Contents {
    server: Digest,
    tools: BTreeMap<String, Digest>,
    prompts: BTreeMap<String, Digest>,
    resources: BTreeMap<String, Digest>,
}

impl Contents {
    fn digest(&self) -> Digest {
        Digest::of(&json!(self))
    }
}

impl Lock {
    pub fn of(manifest: &Manifest) -> Self {
        let digests =
            |items: &[Item]| items.iter().map(|item| (item.name.clone(), item.digest.clone())).collect();
        let contents = Contents {
            server: Digest::of(&manifest.server),
            tools: digests(&manifest.tools),
            prompts: digests(&manifest.prompts),
            resources: digests(&manifest.resources),
        };
        let (generator, version) = (manifest.generator.clone(), manifest.version);
        Self { format: FORMAT, generator, version, digest: contents.digest(), contents }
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

    /// Why `tool` must not be served, if it must not.
    pub fn objection(&self, tool: &Tool) -> Option<&'static str> {
        let Contents { tools, prompts, resources, .. } = &self.contents;
        match [tools, prompts, resources].into_iter().find_map(|items| items.get(tool.name())) {
            None => Some("is not in the lock"),
            Some(locked) if *locked != manifest::digest(tool) => Some("differs from the lock"),
            Some(_) => None,
        }
    }
}
