//! What search knows of a tool, and what it shows.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::resource::Resource;
use crate::Tool;
use crate::text::shorten;

const MAX_SUMMARY_BYTES: usize = 160;
const MAX_ARGUMENTS: usize = 24;
/// Further on, a description is about permissions and caveats more than about its subject.
const DESCRIPTION_BYTES: usize = 400;
const ARGUMENT_DESCRIPTION_BYTES: usize = 50;
const MAX_CHOICES: usize = 8;
const MAX_DETAILS_BYTES: usize = 1000;

pub struct Summary {
    /// The description's first sentence.
    pub sentence: String,
    /// The start of the description.
    pub description: String,
    /// Their names, the required ones first.
    pub arguments: Vec<String>,
    /// What the arguments say of themselves, which is all that tells what a tool such as "update" can do.
    pub details: String,
    pub resource: Resource,
}

impl Summary {
    pub fn of(tool: &Tool) -> Self {
        let definition = tool.essential_definition();
        let (description, schema) = (&definition["description"], &definition["inputSchema"]);
        let required = Vec::from_iter(texts(&schema["required"]));
        let optional = fields(schema).map(|(name, _)| name).filter(|name| !required.contains(name));
        Self {
            sentence: first_sentence(description.as_str().unwrap_or_default()),
            description: start(description, DESCRIPTION_BYTES).to_owned(),
            arguments: required
                .iter()
                .copied()
                .chain(optional)
                .take(MAX_ARGUMENTS)
                .map(String::from)
                .collect(),
            details: details(schema),
            resource: Resource::of(tool, schema),
        }
    }

    pub fn is_deprecated(&self) -> bool {
        self.description.starts_with("Deprecated")
    }

    pub fn to_json(&self, tool: &Tool) -> String {
        let Self { sentence, arguments, .. } = self;
        json!({ "name": tool.name(), "summary": sentence, "arguments": arguments, "read_only": tool.is_read_only() })
            .to_string()
    }
}

fn first_sentence(text: &str) -> String {
    let paragraph = text.trim().split("\n\n").next().unwrap_or_default();
    let line = paragraph.split_whitespace().collect::<Vec<_>>().join(" ");
    let end = line.match_indices(". ").map(|(at, _)| at + 1).find(|end| *end > "Deprecated.".len());
    shorten(&line[..end.unwrap_or(line.len())], MAX_SUMMARY_BYTES).into()
}

/// The name, description and choices of each field, outermost first.
fn details(schema: &Value) -> String {
    let (mut text, mut pending) = (String::new(), VecDeque::from_iter(fields(schema)));
    while let Some((name, field)) = pending.pop_front().filter(|_| text.len() < MAX_DETAILS_BYTES) {
        let choices = texts(&field["enum"]).take(MAX_CHOICES);
        let said =
            [name, start(&field["description"], ARGUMENT_DESCRIPTION_BYTES)].into_iter().chain(choices);
        text.extend(said.flat_map(|words| [words, " "]));
        pending.extend(fields(field));
    }
    text.truncate(text.floor_char_boundary(MAX_DETAILS_BYTES));
    text
}

fn fields(schema: &Value) -> impl Iterator<Item = (&str, &Value)> {
    schema["properties"].as_object().into_iter().flatten().map(|(name, field)| (name.as_str(), field))
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn start(text: &Value, bytes: usize) -> &str {
    let text = text.as_str().unwrap_or_default();
    &text[..text.floor_char_boundary(bytes)]
}
