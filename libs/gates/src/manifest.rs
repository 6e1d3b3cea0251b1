//! The whole surface, written down for review.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use doorward_catalog::Snapshots;
use doorward_catalog::digest::{Digest, without_defaults};
use doorward_catalog::{Catalog, Feature, McpKind, ReplyShapes, Shape, Tool, decode_text};

pub const MANIFEST_FILE: &str = "doorward.manifest.json";
/// Goes up when the files' layout, or what a digest covers, changes.
///
/// Format 2 added the fields of replies, what examples change, and the lock's digest of the manifest.
pub(super) const FORMAT: u32 = 2;

/// What `generate` writes. It depends on the documents and the configuration alone.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub(super) format: u32,
    /// For people: no gate compares it.
    pub(super) generator: String,
    pub(super) version: u64,
    pub(super) server: Value,
    pub(super) tools: Vec<Item>,
    pub(super) prompts: Vec<Item>,
    pub(super) resources: Vec<Item>,
    #[serde(default, skip_serializing_if = "ReplyShapes::is_empty")]
    pub(super) replies: ReplyShapes,
    #[serde(default, skip_serializing_if = "Snapshots::is_empty")]
    pub snapshots: Snapshots,
}

/// A tool, prompt or resource.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Item {
    pub name: String,
    /// Of what the item is made from, and not of its definition, which Doorward's version affects.
    pub digest: Digest,
    /// The start of each input's own digest, to tell which one changed.
    pub inputs: BTreeMap<String, String>,
    /// Where a call goes, who may make it, and what is kept from them.
    pub exposure: Value,
    /// The constraints that are not enforced because an example breaks them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub relaxed: Vec<String>,
    /// The path arguments that may hold slashes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub slashes: Vec<String>,
    /// Of a successful reply, whose objects are among the manifest's `replies`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply: Option<Shape>,
    #[serde(deserialize_with = "doorward_json::value")]
    pub definition: Value,
}

/// Why a manifest or lock cannot be used.
#[derive(Debug, Clone, thiserror::Error)]
pub enum FileError {
    #[error("is missing")]
    Missing,
    #[error("is broken: {0}")]
    Broken(String),
    #[error("is in format {0}, which needs a later version of Doorward")]
    Newer(u32),
}

impl Manifest {
    /// `name` and `instructions` are the server's own.
    pub fn new(catalog: &Catalog, version: u64, name: &str, instructions: Option<&str>) -> Self {
        let (replies, mut shapes) = catalog.reply_shapes();
        let item = |tool: &Tool| Item { reply: shapes.remove(tool.name()), ..Item::of(tool) };
        let mut tools: Vec<_> = catalog.tools().iter().map(item).collect();
        tools.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let features = |prompts: bool| {
            let chosen = catalog.features().iter().filter(|it| (it.kind == McpKind::Prompt) == prompts);
            let mut items: Vec<_> = chosen.map(Item::of_feature).collect();
            items.sort_unstable_by(|a, b| a.name.cmp(&b.name));
            items
        };
        let mut server = without_defaults(json!({ "name": name, "instructions": instructions }));
        for (source, text) in catalog.instructions() {
            server[instructions_key(&catalog.sources()[source].name)] = text.into();
        }
        normalise(&mut server);
        Self {
            format: FORMAT,
            generator: format!("doorward {}", env!("CARGO_PKG_VERSION")),
            version,
            server,
            tools,
            prompts: features(true),
            resources: features(false),
            replies,
            snapshots: Snapshots::default(),
        }
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, FileError> {
        parse(bytes)
    }

    pub fn render(&self) -> String {
        render(self)
    }

    /// Of all that `serve` takes from it.
    pub(super) fn digest(&self) -> Digest {
        Digest::of(&json!([self.tools, self.replies]))
    }

    pub(super) fn tool(&self, name: &str) -> Option<&Item> {
        self.tools.binary_search_by_key(&name, |item| &item.name).ok().map(|index| &self.tools[index])
    }

    /// Whether it says what `current` does, as far as its format can.
    pub(super) fn describes(&self, current: &Self) -> bool {
        let is_same = |(own, current): (&Item, &Item)| match self.format {
            1 => {
                (&own.name, &own.digest, &own.inputs) == (&current.name, &current.digest, &current.inputs)
                    && (&own.exposure, &own.definition) == (&current.exposure, &current.definition)
            }
            _ => own == current,
        };
        let mut sections = self.sections().into_iter().zip(current.sections());
        (self.version, &self.server) == (current.version, &current.server)
            && (self.format == 1 || self.replies == current.replies)
            && sections.all(|((_, own), (_, current))| {
                own.len() == current.len() && own.iter().zip(current).all(is_same)
            })
    }

    /// The tools, prompts and resources, each with its noun.
    pub(super) fn sections(&self) -> [(&'static str, &[Item]); 3] {
        [("tool", &self.tools), ("prompt", &self.prompts), ("resource", &self.resources)]
    }
}

impl Item {
    fn of_feature(feature: &Feature) -> Self {
        let mut item = Self::of(&feature.tool);
        if let (Value::Object(definition), Value::Object(settings)) =
            (&mut item.definition, feature.backing.settings())
        {
            definition.extend(settings);
        }
        normalise(&mut item.definition);
        item
    }

    fn of(tool: &Tool) -> Self {
        let (exposure, inputs) = (exposure(tool), inputs(tool));
        let mut definition = tool.essential_definition();
        normalise(&mut definition);
        Self {
            name: tool.name().into(),
            digest: Digest::of(&json!([inputs, exposure])),
            inputs: inputs.iter().map(|(name, digest)| (name.to_string(), digest.short().into())).collect(),
            exposure,
            relaxed: tool.provenance.relaxations.clone(),
            slashes: tool.spanning_arguments(),
            reply: None,
            definition,
        }
    }
}

/// [`Item::digest`], without the rest of the item.
pub(super) fn digest(tool: &Tool) -> Digest {
    Digest::of(&json!([inputs(tool), exposure(tool)]))
}

fn inputs(tool: &Tool) -> BTreeMap<&'static str, Digest> {
    let provenance = &tool.provenance;
    let mut inputs = BTreeMap::from([
        ("request", provenance.request.clone()),
        ("replies", provenance.replies.clone()),
        ("settings", tool.settings.clone()),
    ]);
    inputs.extend(provenance.hints.clone().map(|hints| ("hints", hints)));
    inputs
}

fn exposure(tool: &Tool) -> Value {
    let mut exposure = json!(tool.exposure());
    exposure["base_path"] = tool.provenance.base_path.as_str().into();
    // A constant may be a secret, or belong to one deployment.
    for value in exposure["bind"].as_object_mut().into_iter().flat_map(Map::values_mut) {
        if !value.is_string() {
            *value = format!("constant {}", Digest::of(value).short()).into();
        }
    }
    let mut exposure = without_defaults(exposure);
    normalise(&mut exposure);
    exposure
}

/// Begins the key, in a manifest's `server`, of what an MCP source tells a model.
pub(super) const SOURCE_INSTRUCTIONS: &str = "instructions from ";

pub(super) fn instructions_key(source: &str) -> String {
    format!("{SOURCE_INSTRUCTIONS}{source}")
}

/// Removes what differs between two savings of one document: the order of keys, and line endings.
fn normalise(value: &mut Value) {
    match value {
        Value::String(text) if text.contains('\r') => *text = text.replace("\r\n", "\n"),
        Value::Array(items) => items.iter_mut().for_each(normalise),
        Value::Object(fields) => {
            fields.sort_keys();
            fields.values_mut().for_each(normalise);
            if let Some(Value::Array(names)) = fields.get_mut("required") {
                names.sort_by(|a, b| a.as_str().cmp(&b.as_str()));
            }
        }
        _ => {}
    }
}

/// Reads a manifest or a lock, however a checkout or an editor has saved it.
pub(super) fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, FileError> {
    #[derive(Deserialize)]
    struct Header {
        format: u32,
    }
    let text = decode_text(bytes).map_err(FileError::Broken)?;
    let broken = |error: serde_json::Error| FileError::Broken(error.to_string());
    match serde_json::from_str::<Header>(&text).map_err(broken)?.format {
        1..=FORMAT => serde_json::from_str(&text).map_err(broken),
        newer if newer > FORMAT => Err(FileError::Newer(newer)),
        unknown => Err(FileError::Broken(format!("there is no format {unknown}"))),
    }
}

pub(super) fn render(file: &impl Serialize) -> String {
    serde_json::to_string_pretty(file).expect("every key is text") + "\n"
}
