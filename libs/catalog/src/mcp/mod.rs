//! Reads what an MCP server lists. Its prompts and resources are read like its tools, as `prompt:NAME` and
//! `resource:URI`, so that the same policy applies to them.

mod apps;
mod headers;
mod operation;
mod validity;

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub use self::apps::{AppRole, VIEW_MEDIA_TYPE};
pub(crate) use self::operation::McpEncoderBuilder;
pub use self::operation::{McpOperation, McpRequest};
use crate::digest::Digest;
use crate::document;
use crate::features::{Features, UriTemplate};
use crate::operation::{Content, EncoderBuilder, Operation, OperationInfo, ParsedSource, Responses};
use crate::provenance::Provenance;
use crate::schema::{Direction, Schema};
use crate::{Annotations, CatalogError, OperationKind, Read, Role, SourceInfo, SourceSpec, names};

pub(crate) const PROMPT_PREFIX: &str = "prompt:";
pub(crate) const RESOURCE_PREFIX: &str = "resource:";

/// The document of an MCP source.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct McpDescription {
    /// Manifests hold copies of this document under that key.
    #[serde(rename = "speaks")]
    pub capabilities: ServerCapabilities,
    /// The server shows its lists only to people who have linked an account, so there are none here.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub per_person: bool,
    pub title: Option<String>,
    pub instructions: Option<String>,
    #[serde(deserialize_with = "doorward_json::values")]
    pub tools: Vec<Value>,
    #[serde(deserialize_with = "doorward_json::values")]
    pub prompts: Vec<Value>,
    #[serde(deserialize_with = "doorward_json::values")]
    pub resources: Vec<Value>,
    #[serde(deserialize_with = "doorward_json::values")]
    pub resource_templates: Vec<Value>,
}

/// The protocol revisions and optional features that a server supports.
#[derive(Debug, Default, Clone, Copy, Deserialize, Serialize)]
#[serde(default)]
pub struct ServerCapabilities {
    /// 2026-07-28.
    pub modern: bool,
    /// A 2025 revision.
    pub legacy: bool,
    /// It has the HTTP+SSE transport of 2024-11-05.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub sse: bool,
    pub completions: bool,
    /// To single resources.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub subscriptions: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum McpKind {
    Tool,
    Prompt,
    Resource,
    Template,
}

/// `served` are the resources of the sources before it.
pub(crate) fn read(
    spec: &SourceSpec,
    served: &Features,
    read: Read<'_>,
) -> Result<ParsedSource, CatalogError> {
    let bytes = read(&spec.document).map_err(|cause| CatalogError::document(&spec.document, cause))?;
    let McpDescription {
        capabilities,
        per_person,
        title,
        instructions,
        mut tools,
        prompts,
        mut resources,
        resource_templates,
    } = serde_json::from_value(document::parse(&spec.document, &bytes)?)
        .map_err(|cause| CatalogError::document(&spec.document, cause))?;
    let mut info = SourceInfo::new(spec);
    (info.title, info.description) = (title.unwrap_or(info.title), instructions.unwrap_or_default());
    info.lists_per_person = per_person;
    apps::add_unlisted_views(&tools, &mut resources);
    let is_taken = |uri: &str| served.get(McpKind::Resource, uri).is_some();
    let renamed_views = apps::rename_taken_views(&spec.name, &mut tools, &mut resources, is_taken);

    let lists = [
        (McpKind::Tool, tools),
        (McpKind::Prompt, prompts),
        (McpKind::Resource, resources),
        (McpKind::Template, resource_templates),
    ];
    let (mut operations, mut unsupported, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for (kind, definitions) in lists {
        let listed: HashSet<_> = definitions.iter().map(|it| kind.target(it)).collect();
        for definition in &definitions {
            let target = kind.target(definition);
            let mut name = kind.name(spec, target);
            // `a.b` must not take the name of `a_b`, whichever is listed first.
            let plain = names::published(&SourceSpec::new("", spec.document.clone()), target);
            if kind == McpKind::Tool && plain != target && listed.contains(plain.as_str()) {
                name = names::hashed(&name, target);
            }
            let identity = OperationInfo::new(spec, name, OperationKind::Mcp(kind), target, Vec::new());
            let operation = match seen.insert(identity.original_name.clone()) {
                true => kind.operation(identity.clone(), definition, capabilities),
                false => Err("another has the same name".to_owned()),
            };
            match operation {
                Ok(mut operation) => {
                    if let EncoderBuilder::Mcp(builder) = &mut operation.builder {
                        builder.target = renamed_views.get(target).map_or(target, String::as_str).to_owned();
                        if !validity::is_valid_schema(&builder.stated) {
                            let name = &identity.name;
                            info.warnings
                                .push(format!("what clients would refuse in the `inputSchema` of `{name}`"));
                        }
                    }
                    operations.push(operation);
                }
                Err(reason) => unsupported.push((identity, reason)),
            }
        }
    }
    Ok(ParsedSource { info, operations, unsupported })
}

impl McpKind {
    /// What the server knows it by.
    fn target(self, definition: &Value) -> &str {
        let key = match self {
            Self::Tool | Self::Prompt => "name",
            Self::Resource => "uri",
            Self::Template => "uriTemplate",
        };
        definition[key].as_str().unwrap_or_default()
    }

    pub(crate) fn name(self, spec: &SourceSpec, target: &str) -> String {
        match self {
            Self::Tool => names::published(spec, target),
            Self::Prompt if spec.prefix.is_none() => format!("{PROMPT_PREFIX}{target}"),
            Self::Prompt => format!("{PROMPT_PREFIX}{}", names::published(spec, target)),
            Self::Resource | Self::Template => format!("{RESOURCE_PREFIX}{target}"),
        }
    }

    pub(crate) fn operation(
        self,
        identity: OperationInfo,
        definition: &Value,
        capabilities: ServerCapabilities,
    ) -> Result<Operation, String> {
        let mut request =
            definition.as_object().filter(|_| !identity.path.is_empty()).ok_or("it has no name")?.clone();
        let output = request.shift_remove("outputSchema").filter(Value::is_object);
        if matches!(self, Self::Resource | Self::Template) {
            // These follow the content, which a lock does not hold.
            request.retain(|key, _| key != "size" && key != "annotations");
        }
        let provenance = Provenance::new(
            Digest::of(&request.into()),
            Digest::of(&json!(output)),
            Some(identity.name.clone()),
        );
        let stated = self.input_schema(definition)?;
        let builder = McpEncoderBuilder {
            kind: self,
            target: identity.path.clone(),
            definition: definition.clone(),
            capabilities,
            input: convert(&stated, Direction::Request)?,
            stated,
        };
        let success = output.map(|schema| convert(&schema, Direction::Response)).transpose()?;
        let annotations = self.annotations(definition);
        let description = definition["description"].as_str().filter(|text| !text.trim().is_empty());
        Ok(Operation {
            description: description
                .or(annotations.title.as_deref())
                .or(definition["name"].as_str())
                .unwrap_or_default()
                .to_owned(),
            identity,
            provenance,
            annotations,
            redact: Vec::new(),
            role: Role::default(),
            responses: Responses {
                is_complete: success.is_some(),
                success,
                is_published: true,
                may_be_wrapped: true,
                content: self.content(definition),
                ..Responses::default()
            },
            builder: EncoderBuilder::Mcp(Box::new(builder)),
        })
    }

    fn content(self, definition: &Value) -> Content {
        let is_json = definition["mimeType"].as_str().is_none_or(|it| it.to_lowercase().contains("json"));
        if self != Self::Prompt && is_json { Content::Json } else { Content::Other }
    }

    fn input_schema(self, definition: &Value) -> Result<Value, String> {
        let texts = |names: Vec<&str>| {
            Map::from_iter(names.into_iter().map(|name| (name.to_owned(), json!({ "type": "string" }))))
        };
        Ok(match self {
            Self::Tool => {
                let mut schema = definition["inputSchema"].as_object().cloned().unwrap_or_default();
                if *schema.entry("type").or_insert("object".into()) != "object" {
                    return Err("its `inputSchema` does not describe an object".to_owned());
                }
                schema.into()
            }
            Self::Prompt => {
                let names = |only_required: bool| {
                    let arguments = definition["arguments"].as_array().into_iter().flatten();
                    let chosen = arguments.filter(|it| !only_required || it["required"] == true);
                    Vec::from_iter(chosen.filter_map(|it| it["name"].as_str()))
                };
                json!({ "type": "object", "properties": texts(names(false)), "required": names(true) })
            }
            Self::Resource => json!({ "type": "object" }),
            Self::Template => {
                let template: UriTemplate = self.target(definition).parse()?;
                json!({ "type": "object", "properties": texts(template.variables().collect()) })
            }
        })
    }

    /// A tool that does not say that it only reads is a write.
    fn annotations(self, definition: &Value) -> Annotations {
        let hints = &definition["annotations"];
        Annotations {
            title: definition["title"].as_str().or(hints["title"].as_str()).map(String::from),
            read_only: Some(self != Self::Tool || hints["readOnlyHint"] == true),
            destructive: hints["destructiveHint"].as_bool(),
            idempotent: hints["idempotentHint"].as_bool(),
            open_world: hints["openWorldHint"].as_bool(),
        }
    }
}

fn convert(schema: &Value, direction: Direction) -> Result<Schema, String> {
    Schema::standalone(schema, direction).map_err(|error| error.to_string())
}
