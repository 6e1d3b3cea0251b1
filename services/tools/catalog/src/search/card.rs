//! What search knows of a tool, and what it shows.

use indexmap::IndexMap;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;

use crate::Tool;
use crate::text::shorten;

const MAX_SUMMARY_BYTES: usize = 160;
const MAX_ARGUMENTS: usize = 24;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Card {
    pub description: String,
    input_schema: Input,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    properties: IndexMap<String, IgnoredAny>,
    required: Vec<String>,
}

impl Card {
    pub fn of(tool: &Tool) -> Self {
        serde_json::from_slice(tool.definition()).unwrap_or_default()
    }

    pub fn is_deprecated(&self) -> bool {
        self.description.starts_with("Deprecated")
    }

    /// The description's first sentence.
    pub fn summary(&self) -> String {
        let paragraph = self.description.trim().split("\n\n").next().unwrap_or_default();
        let line = paragraph.split_whitespace().collect::<Vec<_>>().join(" ");
        let end = line.match_indices(". ").map(|(at, _)| at + 1).find(|end| *end > "Deprecated.".len());
        shorten(&line[..end.unwrap_or(line.len())], MAX_SUMMARY_BYTES).into()
    }

    /// The required ones come first.
    pub fn arguments(&self) -> Vec<&str> {
        let Input { properties, required } = &self.input_schema;
        let optional = properties.keys().filter(|name| !required.contains(name));
        required.iter().chain(optional).map(String::as_str).take(MAX_ARGUMENTS).collect()
    }

    pub fn to_json(&self, tool: &Tool) -> String {
        let (summary, arguments) = (self.summary(), self.arguments());
        json!({ "name": tool.name(), "summary": summary, "arguments": arguments, "read_only": tool.is_read_only() })
            .to_string()
    }
}
