//! A form made from a tool's input schema, and the arguments made from that form.

use serde_json::{Map, Value};

use super::context::Choice;
use crate::pages::form::FormData;

pub struct Field {
    pub name: String,
    pub description: String,
    /// As the schema has it. Empty if it names none, or several.
    pub kind: String,
    pub is_required: bool,
    /// Each value is JSON. Empty unless the schema allows only a few.
    pub choices: Vec<Choice>,
    /// What was sent last.
    pub value: String,
}

pub fn of(schema: &Value, form: Option<&FormData>) -> Vec<Field> {
    let properties = schema["properties"].as_object().into_iter().flatten();
    let fields = properties.map(|(name, property)| {
        let kinds =
            property["type"].as_array().map_or(std::slice::from_ref(&property["type"]), Vec::as_slice);
        let kinds: Vec<_> = kinds.iter().filter_map(Value::as_str).filter(|kind| *kind != "null").collect();
        let kind = if let [only] = kinds[..] { only } else { "" };
        // Browsers send every line break as CRLF.
        let value = form
            .map(|form| form.field(&format!("argument.{name}")).replace("\r\n", "\n"))
            .unwrap_or_default();
        let allowed = match property["enum"].as_array() {
            Some(allowed) => allowed.clone(),
            None if kind == "boolean" => vec![true.into(), false.into()],
            None => Vec::new(),
        };
        let choice = |json: &Value| {
            Choice::new(
                &json.to_string(),
                json.as_str().map_or_else(|| json.to_string(), String::from),
                &value,
            )
        };
        Field {
            name: name.clone(),
            description: property["description"].as_str().unwrap_or_default().to_owned(),
            kind: kind.to_owned(),
            is_required: schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name)),
            choices: allowed.iter().map(choice).collect(),
            value,
        }
    });
    fields.collect()
}

/// A JSON object without the empty fields. What is not JSON goes as text, for the tool's own check to explain.
pub fn arguments(fields: &[Field]) -> String {
    let given = fields.iter().filter(|field| !field.value.is_empty()).map(|field| {
        let is_text = field.kind == "string" && field.choices.is_empty();
        let json = doorward_json::parse(&field.value).ok().filter(|_| !is_text);
        (field.name.clone(), json.unwrap_or_else(|| field.value.as_str().into()))
    });
    Value::Object(given.collect::<Map<_, _>>()).to_string()
}
