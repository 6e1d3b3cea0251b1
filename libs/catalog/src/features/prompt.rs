//! Prompts from the configuration.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::Role;
use crate::text::suggestion;

/// A `[prompts.NAME]` table.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PromptSpec {
    /// What people see in their client's menu.
    pub title: Option<String>,
    /// What the prompt is for.
    pub description: Option<String>,
    /// What a person fills in, in order.
    #[serde(default)]
    pub arguments: Vec<PromptArgument>,
    /// The message. `{{name}}` stands for an argument; other braces are text.
    pub template: String,
    /// The tools that it asks for. Only those who may use them all are offered it.
    #[serde(default)]
    pub tools: Vec<String>,
    /// The least role that may use it.
    #[serde(default)]
    pub role: Role,
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PromptArgument {
    /// How the template names it.
    pub name: String,
    /// What a person is told to enter.
    pub description: Option<String>,
    /// Used when none is given. An argument without one is required.
    pub default: Option<String>,
    /// Offered as completions. Other values are accepted too.
    #[serde(default)]
    pub suggestions: Vec<String>,
}

impl PromptSpec {
    pub(super) fn definition(&self, name: &str) -> Value {
        let argument = |it: &PromptArgument| {
            let description = it.description.as_ref().unwrap_or(&it.name);
            json!({ "name": it.name, "description": description, "required": it.default.is_none() })
        };
        let arguments: Value = self.arguments.iter().map(argument).collect();
        json!({ "name": name, "title": self.title, "description": self.description, "arguments": arguments })
    }

    /// Fails on a placeholder that names no argument, and on an argument that would go unused.
    pub(super) fn check(&self) -> Result<(), String> {
        let names = || self.arguments.iter().map(|it| it.name.as_str());
        let used: Vec<_> = pieces(&self.template).filter_map(|(_, name)| name).collect();
        if let Some(name) = used.iter().find(|name| !names().any(|known| known == **name)) {
            return Err(format!("`{{{{{name}}}}}` is not one of `arguments`{}", suggestion(name, names())));
        }
        if let Some(name) = names().find(|name| names().filter(|other| other == name).count() > 1) {
            return Err(format!("the argument `{name}` is given twice"));
        }
        names()
            .find(|name| !used.contains(name))
            .map_or(Ok(()), |name| Err(format!("it never uses `{{{{{name}}}}}`")))
    }

    /// In one pass, so that an argument which spells a placeholder stays text.
    pub fn render(&self, given: &Map<String, Value>) -> String {
        let value = |name: &str| {
            let default =
                self.arguments.iter().find(|it| it.name == name).and_then(|it| it.default.as_deref());
            // Clients send a field that was left blank as the empty string.
            given.get(name).and_then(Value::as_str).filter(|text| !text.is_empty()).or(default)
        };
        pieces(&self.template)
            .flat_map(|(text, name)| [text, name.and_then(value).unwrap_or_default()])
            .collect()
    }
}

/// Each run of text, and the name of the placeholder after it. Braces around anything but a name are text.
fn pieces(template: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || "_-".contains(it));
    template.split_inclusive("}}").map(move |piece| {
        match piece.strip_suffix("}}").and_then(|open| open.rsplit_once("{{")) {
            Some((text, name)) if is_name(name.trim()) => (text, Some(name.trim())),
            _ => (piece, None),
        }
    })
}
