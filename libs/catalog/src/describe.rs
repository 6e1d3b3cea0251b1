//! What `describe_tool` says of a tool, within a bound.

use bytes::Bytes;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::Tool;
use crate::text::{shorten, suggestion};

/// Of the reply's type.
const MAX_TYPE_BYTES: usize = 2500;
const MAX_DESCRIPTION_BYTES: usize = 2048;
const MAX_CHOICES: usize = 30;
const SHORTENED: &str = "Some detail of the arguments is left out. For all of one, call describe_tool with its name as `argument`.";

/// How much of an input schema is shown.
#[derive(Clone, Copy)]
struct Detail {
    /// Of an argument's description, and of one further in.
    description_bytes: (usize, usize),
    /// How many levels keep their structure, counting the arguments as one.
    depth: usize,
}

const REDUCTIONS: [Detail; 6] = [
    Detail { description_bytes: (400, 100), depth: usize::MAX },
    Detail { description_bytes: (200, 0), depth: usize::MAX },
    Detail { description_bytes: (200, 0), depth: 3 },
    Detail { description_bytes: (100, 0), depth: 2 },
    Detail { description_bytes: (100, 0), depth: 1 },
    Detail { description_bytes: (0, 0), depth: 1 },
];

/// The last that [`Tool::describe_cached`] made, with what was asked. That of a large schema takes milliseconds.
pub(crate) type LastDescription = Mutex<Option<((usize, bool), Bytes)>>;

impl Tool {
    /// As [`describe`](Self::describe). A signature has the reply's type, and so takes the place of `returns`.
    pub fn describe_cached(&self, max_bytes: usize, with_signature: bool) -> Bytes {
        let asked = (max_bytes, with_signature);
        if let Some((_, text)) = self.last_description.lock().clone().filter(|(it, _)| *it == asked) {
            return text;
        }
        let text =
            if with_signature { self.describe_with_signature(max_bytes) } else { self.describe(max_bytes) };
        self.last_description.lock().insert((asked, text.into_bytes().into_boxed_slice().into())).1.clone()
    }

    fn describe_with_signature(&self, max_bytes: usize) -> String {
        let mut described =
            doorward_json::parse_object(self.describe(max_bytes - max_bytes / 8)).unwrap_or_default();
        described.shift_remove("returns");
        described.insert("signature".to_owned(), self.typescript_signature(max_bytes * 3 / 8).into());
        Value::from(described).to_string()
    }

    /// The definition, with the reply's type as `returns` in place of an `outputSchema`. It takes at most
    /// `max_bytes`, unless the names and types of the arguments alone need more.
    pub fn describe(&self, max_bytes: usize) -> String {
        let mut whole = doorward_json::parse_object(self.definition()).unwrap_or_default();
        whole.retain(|key, _| !matches!(key.as_str(), "outputSchema" | "icons"));
        let mut whole = Value::from(whole);
        let mut text = String::new();
        // The arguments matter more, so the type gives way first.
        for type_bytes in [MAX_TYPE_BYTES.min(max_bytes / 3), max_bytes / 8] {
            if let Some(returns) = self.reply().typescript(type_bytes) {
                whole["returns"] = returns.to_string().into();
            }
            text = whole.to_string();
            if text.len() <= max_bytes {
                break;
            }
        }
        for detail in REDUCTIONS {
            if text.len() <= max_bytes {
                break;
            }
            let mut reduced = whole.clone();
            reduce(&mut reduced["inputSchema"], detail, 0);
            reduced["description"] = shorten(&self.description(), MAX_DESCRIPTION_BYTES).into();
            reduced["note"] = SHORTENED.into();
            text = reduced.to_string();
        }
        text
    }

    /// The whole schema of one argument. `Err` says that there is no such argument.
    pub fn describe_argument(&self, name: &str) -> Result<String, String> {
        let definition = doorward_json::parse(self.definition()).unwrap_or_default();
        let input = &definition["inputSchema"];
        let Some(schema) = input["properties"].get(name) else {
            let names = input["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str());
            return Err(format!("{} has no argument `{name:.128}`{}", self.name(), suggestion(name, names)));
        };
        let mut described = json!({ "name": self.name(), "argument": name, "schema": schema });
        // An MCP server's schema may refer to its own parts.
        for key in ["$defs", "definitions"].into_iter().filter(|_| schema.to_string().contains("$ref")) {
            if let Some(shared) = input.get(key) {
                described[key] = shared.clone();
            }
        }
        Ok(described.to_string())
    }
}

/// `depth` is 1 at an argument.
fn reduce(schema: &mut Value, detail: Detail, depth: usize) {
    let Some(keywords) = schema.as_object_mut() else { return };
    let room = if depth <= 1 { detail.description_bytes.0 } else { detail.description_bytes.1 };
    let is_leaf = depth >= detail.depth;
    keywords.retain(|keyword, value| {
        match (keyword.as_str(), value) {
            ("description", _) if room == 0 => return false,
            ("description", Value::String(text)) => *text = shorten(text, room).into(),
            ("enum", Value::Array(choices)) => return choices.len() <= MAX_CHOICES || detail.depth > 3,
            ("properties" | "required" | "additionalProperties", _) if is_leaf => return false,
            ("properties" | "$defs" | "definitions", Value::Object(fields)) => {
                fields.values_mut().for_each(|field| reduce(field, detail, depth + 1));
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(each)) => {
                each.iter_mut().for_each(|one| reduce(one, detail, depth));
                each.dedup();
            }
            ("items", inner) => reduce(inner, detail, depth),
            ("additionalProperties", inner) => reduce(inner, detail, depth + 1),
            _ => {}
        }
        true
    });
}
