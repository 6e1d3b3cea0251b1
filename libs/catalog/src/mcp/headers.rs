//! The arguments that 2026-07-28 repeats in `Mcp-Param-*` headers, which a schema marks with `x-mcp-header`.

use http::HeaderName;
use serde_json::{Map, Value};

const MARK: &str = "x-mcp-header";

#[derive(Debug)]
pub(super) struct ParamHeader {
    pub header: HeaderName,
    path: Vec<String>,
}

impl ParamHeader {
    /// Only a property that is reached through `properties` alone can be marked.
    pub fn all(schema: &Value) -> Vec<Self> {
        let mut found = Vec::new();
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let header = property[MARK].as_str().and_then(|mark| format!("mcp-param-{mark}").parse().ok());
            let own = header.map(|header| Self { header, path: Vec::new() });
            for mut header in own.into_iter().chain(Self::all(property)) {
                header.path.insert(0, name.clone());
                found.push(header);
            }
        }
        found
    }

    fn argument<'a>(&self, arguments: &'a Map<String, Value>) -> Option<&'a Value> {
        let (first, rest) = self.path.split_first()?;
        rest.iter().try_fold(arguments.get(first)?, |value, name| value.get(name))
    }

    /// `None` where no header is due.
    pub fn value(&self, arguments: &Map<String, Value>) -> Option<String> {
        match self.argument(arguments)? {
            Value::String(text) => Some(text.clone()),
            value @ (Value::Bool(_) | Value::Number(_)) => Some(value.to_string()),
            _ => None,
        }
    }

    pub fn agrees(&self, arguments: &Map<String, Value>, sent: Option<&str>) -> bool {
        match self.argument(arguments).and_then(Value::as_f64) {
            Some(number) => sent.and_then(|text| text.parse().ok()) == Some(number),
            None => self.value(arguments).as_deref() == sent,
        }
    }
}
