//! Prompts and resources, whether an MCP source lists them or the configuration does. Each is a [`Tool`] as far as
//! policy and the gates are concerned.

mod prompt;
mod resource;
mod uri;

use std::collections::HashSet;

use bytes::Bytes;
use serde_json::{Map, Value, json};

pub use self::prompt::{PromptArgument, PromptSpec};
pub use self::resource::ResourceSpec;
pub(crate) use self::uri::{UriTemplate, normalized};
use crate::mcp::{PROMPT_PREFIX, RESOURCE_PREFIX};
use crate::operation::OperationInfo;
use crate::policy::PolicyResolver;
use crate::{
    Access, Caller, Catalog, CatalogError, Location, McpKind, OperationKind, Role, ServerCapabilities,
    SourceSpec, Tool,
};

#[derive(Debug, Clone)]
pub struct Feature {
    pub tool: Tool,
    pub kind: McpKind,
    /// The name, URI or URI template that clients see.
    pub key: String,
    pub backing: Backing,
    template: Option<UriTemplate>,
}

#[derive(Debug, Clone)]
pub enum Backing {
    /// The MCP source that [`Tool::source`] names. No other backing has a source.
    Source,
    Prompt(PromptSpec),
    File(ResourceSpec, Bytes),
    Tool(ResourceSpec),
}

#[derive(Debug, Default, Clone)]
pub struct Features {
    list: Vec<Feature>,
    names: HashSet<String>,
    /// The URIs and templates that are excluded or withheld, which a broader template must not serve.
    closed: Vec<(String, Option<UriTemplate>)>,
}

impl Feature {
    pub(crate) fn new(tool: Tool, kind: McpKind, backing: Backing) -> Self {
        let key = match kind {
            McpKind::Prompt => tool.name().strip_prefix(PROMPT_PREFIX).unwrap_or(tool.name()),
            _ => tool.path(),
        };
        Self {
            template: template(key).filter(|_| kind == McpKind::Template),
            key: key.to_owned(),
            tool,
            kind,
            backing,
        }
    }

    /// One that the configuration defines, under the table `key`.
    pub(crate) fn configured(
        key: &str,
        name: &str,
        backing: Backing,
        resolver: &mut PolicyResolver<'_>,
    ) -> Result<Self, CatalogError> {
        let (kind, target, role, mut definition) = match &backing {
            Backing::Prompt(it) => (McpKind::Prompt, name, it.role, it.definition(name)),
            Backing::File(it, _) | Backing::Tool(it) => {
                (it.kind(), it.uri.as_str(), it.role, it.definition(name))
            }
            Backing::Source => (McpKind::Prompt, name, Role::Admin, Value::Null),
        };
        definition["configured"] = backing.settings();
        let mut spec = SourceSpec::new("", Location::File(key.into()));
        spec.policy.role = role;
        let identity =
            OperationInfo::new(&spec, kind.name(&spec, target), OperationKind::Mcp(kind), target, Vec::new());
        let operation = kind.operation(identity, &definition, ServerCapabilities::default());
        let operation = operation.map_err(|cause| CatalogError::config(key.to_owned(), cause))?;
        Ok(Self::new(Tool::new(operation, usize::MAX, &spec, resolver)?, kind, backing))
    }

    /// The tools without which it is of no use.
    pub fn needs(&self) -> &[String] {
        match &self.backing {
            Backing::Prompt(prompt) => &prompt.tools,
            Backing::Tool(resource) => resource.tool.as_slice(),
            Backing::Source | Backing::File(..) => &[],
        }
    }

    pub fn access(&self, catalog: &Catalog, caller: &Caller<'_>) -> Access {
        let needed =
            self.needs().iter().map(|name| catalog.get(name).map_or(Access::Hidden, |it| it.access(caller)));
        needed.fold(self.tool.access(caller), |so_far, next| match (so_far, next) {
            (Access::Allowed, _) | (_, Access::Hidden) => next,
            _ => so_far,
        })
    }

    /// Whether no binding, redaction or rule about arguments applies to it.
    pub fn is_unrestricted(&self) -> bool {
        let tool = &self.tool;
        tool.exposure().bind.is_empty() && tool.redactions().is_empty() && !tool.has_argument_rules()
    }

    /// What is wrong with its table, if it has one.
    pub(crate) fn check(&self, catalog: &Catalog) -> Result<(), String> {
        match &self.backing {
            Backing::Source => Ok(()),
            Backing::Prompt(prompt) => prompt.check(),
            Backing::File(it, _) | Backing::Tool(it) => {
                it.check(it.tool.as_ref().and_then(|name| catalog.get(name)))
            }
        }
    }
}

impl Backing {
    /// What a reviewer should see besides the definition.
    pub fn settings(&self) -> Value {
        crate::digest::without_defaults(match self {
            Self::Source => json!({}),
            Self::Prompt(it) => {
                let defaults: Map<_, _> = it
                    .arguments
                    .iter()
                    .filter_map(|it| Some((it.name.clone(), it.default.clone()?.into())))
                    .collect();
                json!({ "template": it.template, "defaults": defaults, "tools": it.tools })
            }
            Self::File(it, _) => {
                json!({ "file": it.file.as_ref().and_then(|path| path.file_name()?.to_str()) })
            }
            Self::Tool(it) => json!({ "tool": it.tool, "toolArguments": it.arguments, "field": it.field }),
        })
    }
}

impl Features {
    pub fn iter(&self) -> impl Iterator<Item = &Feature> {
        self.list.iter()
    }

    /// By the name that policy knows it by, such as `prompt:review`.
    pub fn named(&self, name: &str) -> Option<&Feature> {
        self.iter().find(|it| it.tool.name() == name)
    }

    pub fn get(&self, kind: McpKind, key: &str) -> Option<&Feature> {
        self.iter().find(|it| it.kind == kind && it.key == key)
    }

    /// What serves `uri`, and the values of its variables. The closest match decides, even if it is closed.
    pub fn resolve(&self, uri: &str) -> Option<(&Feature, Map<String, Value>)> {
        let (closeness, feature, values) = self.closest(uri)?;
        // A server that tidies the URI would serve something with another policy.
        let is_disguised =
            self.closest(&uri::normalized(uri)).is_some_and(|(normalized, ..)| normalized > closeness);
        Some((feature.filter(|_| !is_disguised)?, values))
    }

    /// Whether anything that is served, excluded or withheld matches `uri`, however a server reads it.
    pub fn knows(&self, uri: &str) -> bool {
        self.closest(uri).or_else(|| self.closest(&normalized(uri))).is_some()
    }

    pub(crate) fn remove_source(&mut self, source: usize) {
        for feature in self.list.extract_if(.., |it| it.tool.source() == source) {
            self.names.remove(feature.tool.name());
        }
    }

    /// A name that is taken stays with the one that has it.
    pub(crate) fn merge(&mut self, other: Self) {
        other.list.into_iter().for_each(|feature| _ = self.add(feature));
        self.closed.extend(other.closed);
    }

    /// How closely it matches, what it is unless it is closed, and its variables.
    fn closest(&self, uri: &str) -> Option<(usize, Option<&Feature>, Map<String, Value>)> {
        let open =
            self.iter().filter(|it| it.kind != McpKind::Prompt).map(|it| (&it.key, &it.template, Some(it)));
        let closed = self.closed.iter().map(|(key, template)| (key, template, None));
        let matches = open.chain(closed).filter_map(|(key, template, feature)| match template {
            Some(template) => Some((template.fixed_bytes, feature, template.matches(uri)?)),
            None => (key == uri).then(|| (usize::MAX, feature, Map::new())),
        });
        matches.max_by_key(|(closeness, feature, _)| (*closeness, feature.is_some()))
    }

    pub(crate) fn add(&mut self, feature: Feature) -> Result<(), String> {
        let name = feature.tool.name();
        if feature.tool.exposure().approval {
            return Err(format!("`{name}` cannot have `approval`, which is for tools"));
        }
        if !feature.tool.exposure().arguments.is_empty() {
            return Err(format!("`{name}` cannot rename or hide `arguments`, which is for tools"));
        }
        if !self.names.insert(name.to_owned()) {
            return Err(format!("`{name}` is already served; `exclude` one of the two"));
        }
        self.list.push(feature);
        Ok(())
    }

    /// Notes that what policy calls `name` is not served.
    pub(crate) fn close(&mut self, name: &str) {
        self.closed.extend(name.strip_prefix(RESOURCE_PREFIX).map(|key| (key.to_owned(), template(key))));
    }

    pub(crate) fn withhold(&mut self, mut is_withheld: impl FnMut(&Tool) -> bool) {
        let withheld: Vec<_> = self.list.extract_if(.., |it| is_withheld(&it.tool)).collect();
        withheld.iter().for_each(|it| self.close(it.tool.name()));
    }
}

fn template(key: &str) -> Option<UriTemplate> {
    key.contains('{').then(|| key.parse().ok())?
}
