//! How each assistant is connected: the shipped guides, and what the operator changes or adds.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

/// A `[branding.guides.ID]` table. An empty text is left out.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct GuideSettings {
    /// Leaves the guide out.
    pub hidden: bool,
    /// What the pages call the assistant. A guide of your own needs it.
    pub name: Option<String>,
    /// The name under which its connections are recognised. By default, `name`.
    pub assistant: Option<String>,
    /// Opens the assistant with the server filled in. It may name `{name}`, `{url}`, `{config_json}` (VS Code's
    /// form) and `{config_base64}` (Cursor's), each percent-encoded.
    pub install_link: Option<String>,
    /// A command or a piece of configuration that adds the server. It may name `{url}`, and `{name}` from
    /// `surface.name`.
    pub snippet: Option<String>,
    /// The same with a personal token, which it names as `{token}`.
    pub token_snippet: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Guide {
    pub id: String,
    pub icon: Icon,
    pub name: String,
    pub assistant: String,
    /// What the app calls itself when it registers, if that is not `assistant`.
    pub client_name: Option<String>,
    /// It connects from its maker's servers, which cannot reach a loopback address.
    pub hosted: bool,
    pub install_link: String,
    pub snippet: String,
    pub token_snippet: String,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Icon {
    #[default]
    Chat,
    Desktop,
    Terminal,
    Editor,
}

const SHIPPED: &str = include_str!("../../assets/guides.json");

pub fn load(configured: &BTreeMap<String, GuideSettings>) -> Result<Vec<Guide>, String> {
    let mut guides: Vec<Guide> = serde_json::from_str(SHIPPED).map_err(|cause| cause.to_string())?;
    for (id, settings) in configured {
        if id.is_empty() || !id.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-')) {
            return Err(format!("branding.guides.{id}: an id has only lower-case letters, digits and -"));
        }
        let position = guides.iter().position(|guide| guide.id == *id);
        let usual = match (position, &settings.name) {
            (Some(position), _) => guides.remove(position),
            (None, Some(name)) => Guide { id: id.clone(), assistant: name.clone(), ..Guide::default() },
            (None, None) => return Err(format!("branding.guides.{id}: a guide of your own needs a `name`")),
        };
        let GuideSettings { hidden, name, assistant, install_link, snippet, token_snippet } =
            settings.clone();
        let guide = Guide {
            name: name.unwrap_or(usual.name),
            assistant: assistant.unwrap_or(usual.assistant),
            install_link: install_link.unwrap_or(usual.install_link),
            snippet: snippet.unwrap_or(usual.snippet),
            token_snippet: token_snippet.unwrap_or(usual.token_snippet),
            ..usual
        };
        if !hidden {
            guides.insert(position.unwrap_or(guides.len()), guide);
        }
    }
    Ok(guides)
}

/// An MCP endpoint, as an assistant is told of it.
pub struct Server {
    /// Safe in a shell, a JSON string and a TOML key.
    pub name: String,
    pub url: String,
}

impl Server {
    pub fn new(name: &str, url: String) -> Self {
        let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let name = Vec::from_iter(words).join("-").to_ascii_lowercase();
        Self { name: if name.is_empty() { "mcp".to_owned() } else { name }, url }
    }

    pub fn snippet(&self, template: &str, token: &str) -> String {
        template.trim().replace("{name}", &self.name).replace("{url}", &self.url).replace("{token}", token)
    }

    pub fn link(&self, template: &str) -> String {
        let Self { name, url } = self;
        let values = [
            ("{name}", name.clone()),
            ("{url}", url.clone()),
            ("{config_json}", json!({ "name": name, "type": "http", "url": url }).to_string()),
            ("{config_base64}", BASE64_STANDARD.encode(json!({ "url": url }).to_string())),
        ];
        values.iter().fold(template.to_owned(), |link, (place, value)| {
            link.replace(place, &utf8_percent_encode(value, NON_ALPHANUMERIC).to_string())
        })
    }
}
