//! Resources from the configuration.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::UriTemplate;
use crate::text::suggestion;
use crate::{McpKind, Role, Tool};

/// A `[resources.NAME]` table.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResourceSpec {
    /// A URI, or a URI template whose variables are arguments of `tool`.
    pub uri: String,
    /// What people see in their client's menu.
    pub title: Option<String>,
    /// What the resource holds.
    pub description: Option<String>,
    /// By default, what the file's extension or the tool's reply says.
    pub mime_type: Option<String>,
    /// The file to serve: at most 16 MiB, and read again when it changes. One that is not text is sent as a
    /// blob.
    #[serde(skip_serializing)]
    pub file: Option<PathBuf>,
    /// The read tool to call. Its permissions, bound arguments, rules, credential and redaction apply.
    pub tool: Option<String>,
    /// Further arguments for the tool.
    #[serde(default)]
    pub arguments: Map<String, Value>,
    /// The dotted path of the one field of the tool's reply to serve.
    pub field: Option<String>,
    /// The least role that may read it.
    #[serde(default)]
    pub role: Role,
}

impl ResourceSpec {
    pub(super) fn kind(&self) -> McpKind {
        if self.uri.contains('{') { McpKind::Template } else { McpKind::Resource }
    }

    pub fn media_type(&self) -> Option<&str> {
        let by_extension = || {
            Some(match self.file.as_ref()?.extension()?.to_str()?.to_ascii_lowercase().as_str() {
                "md" | "markdown" => "text/markdown",
                "txt" => "text/plain",
                "csv" => "text/csv",
                "html" => "text/html",
                "json" => "application/json",
                "yaml" | "yml" => "application/yaml",
                "pdf" => "application/pdf",
                "png" => "image/png",
                "jpg" | "jpeg" => "image/jpeg",
                _ => return None,
            })
        };
        self.mime_type.as_deref().or_else(by_extension)
    }

    pub(super) fn definition(&self, name: &str) -> Value {
        let mut definition = json!({ "name": name, "title": self.title, "description": self.description });
        definition[if self.kind() == McpKind::Template { "uriTemplate" } else { "uri" }] =
            self.uri.as_str().into();
        if let Some(media_type) = self.media_type() {
            definition["mimeType"] = media_type.into();
        }
        definition
    }

    /// `tool` is the one that it names, if that is known.
    pub(super) fn check(&self, tool: Option<&Tool>) -> Result<(), String> {
        let is_scheme = |scheme: &str| url::Url::parse(&format!("{scheme}://x")).is_ok();
        if self.uri.split_once(':').is_none_or(|(scheme, _)| !is_scheme(scheme)) {
            return Err("`uri` must start with a scheme, as in `docs://handbook`".to_owned());
        }
        let is_plain = self.kind() == McpKind::Resource && self.arguments.is_empty() && self.field.is_none();
        match (&self.file, &self.tool) {
            (Some(_), None) if !is_plain => {
                return Err("variables, `arguments` and `field` need a `tool`".to_owned());
            }
            (Some(_), Some(_)) | (None, None) => return Err("give one of `file` and `tool`".to_owned()),
            _ => {}
        }
        let Some(tool) = tool else { return Ok(()) };
        if !tool.is_read_only() {
            return Err(format!("`{}` may change something, so it cannot back a resource", tool.name()));
        }
        let definition = tool.essential_definition();
        let (schema, template) = (&definition["inputSchema"], self.uri.parse::<UriTemplate>()?);
        let known = || schema["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str);
        let given = || template.variables().chain(self.arguments.keys().map(String::as_str));
        if let Some(name) = given().find(|name| !known().any(|known| known == *name)) {
            return Err(format!("`{}` has no argument `{name}`{}", tool.name(), suggestion(name, known())));
        }
        let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        match required.find(|name| !given().any(|given| given == *name)) {
            Some(name) => Err(format!("`{}` needs `{name}`; put it in `uri` or `arguments`", tool.name())),
            None => Ok(()),
        }
    }
}
