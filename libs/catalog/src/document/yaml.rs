//! YAML with JSON's types only, as OpenAPI asks: dates and `yes` are text, keys are text, and numbers
//! keep their digits. Values are built from parser events, since serde would round the numbers.

use std::collections::HashMap;

use serde_json::{Map, Number, Value};
use serde_saphyr::granit_parser::{Event, Marker, Parser, ScalarStyle};

use super::parse::{SyntaxError, duplicate_key};
use super::{CopyBudget, MAX_NESTING};

pub(super) fn parse(text: &str) -> Result<Value, SyntaxError> {
    let at = |marker: &Marker, cause| SyntaxError { line: marker.line(), column: marker.col() + 1, cause };
    let mut tree = Tree { open: Vec::new(), anchors: HashMap::new(), budget: CopyBudget::new(), root: None };
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| at(error.marker(), error.info()))?;
        if let Some((Collection::Mapping { key: None, key_start, .. }, _)) = tree.open.last_mut() {
            *key_start = Some(span.start);
        }
        tree.take(event).map_err(|cause| at(&tree.repeated_key().unwrap_or(span.start), cause))?;
    }
    Ok(tree.root.unwrap_or_default())
}

struct Tree {
    /// Unfinished collections, outermost first, each with its anchor (0 for none).
    open: Vec<(Collection, usize)>,
    anchors: HashMap<usize, Value>,
    budget: CopyBudget,
    root: Option<Value>,
}

enum Collection {
    List(Vec<Value>),
    Mapping { fields: Map<String, Value>, key: Option<String>, key_start: Option<Marker>, merged: Vec<Value> },
}

impl Tree {
    fn take(&mut self, event: Event<'_>) -> Result<(), String> {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_key = matches!(self.open.last(), Some((Collection::Mapping { key: None, .. }, _)));
                let is_text = match tag.as_ref().and_then(|tag| tag.core_suffix()) {
                    Some(suffix) => suffix == "str",
                    None => !matches!(style, ScalarStyle::Plain { .. }),
                };
                // Pasted from a web page, `a:` and a no-break space, or an indent of them, would join the key.
                if is_key && !is_text && (value.starts_with('\u{a0}') || value.contains(":\u{a0}")) {
                    return Err("this is not a key".into());
                }
                let typed = if is_key || is_text { None } else { plain(&value) };
                self.add(typed.unwrap_or_else(|| value.into()), anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let value =
                    self.anchors.get(&anchor_id).ok_or("an alias may not be inside its own anchor")?;
                self.budget.spend(value, self.open.len()).map_err(|cause| format!("alias: {cause}"))?;
                self.add(value.clone(), 0)
            }
            Event::SequenceStart { anchor_id, .. } => self.start(Collection::List(Vec::new()), anchor_id),
            Event::MappingStart { anchor_id, .. } => self.start(
                Collection::Mapping { fields: Map::new(), key: None, key_start: None, merged: Vec::new() },
                anchor_id,
            ),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => match self.open.pop() {
                Some((collection, anchor)) => self.add(collection.finish()?, anchor),
                None => Ok(()),
            },
            _ => Ok(()),
        }
    }

    /// Where the key starts whose value is being read, if its mapping has that key already.
    fn repeated_key(&self) -> Option<Marker> {
        match self.open.last()? {
            (Collection::Mapping { fields, key: Some(key), key_start, .. }, _)
                if fields.contains_key(key) =>
            {
                *key_start
            }
            _ => None,
        }
    }

    fn start(&mut self, collection: Collection, anchor: usize) -> Result<(), String> {
        if self.open.len() >= MAX_NESTING {
            return Err("nested too deeply".into());
        }
        self.open.push((collection, anchor));
        Ok(())
    }

    fn add(&mut self, value: Value, anchor: usize) -> Result<(), String> {
        if anchor != 0 {
            self.budget.spend(&value, 0)?;
            self.anchors.insert(anchor, value.clone());
        }
        match self.open.last_mut() {
            Some((collection, _)) => return collection.push(value),
            // A stray `---` starts an empty document.
            None if value.is_null() => {}
            None if self.root.is_some() => return Err("the file holds more than one YAML document".into()),
            None => self.root = Some(value),
        }
        Ok(())
    }
}

impl Collection {
    fn push(&mut self, value: Value) -> Result<(), String> {
        match self {
            Self::List(items) => items.push(value),
            Self::Mapping { fields, key, merged, .. } => match (key.take(), value) {
                (Some(name), value) if fields.get(&name).is_some_and(|earlier| *earlier != value) => {
                    return Err(duplicate_key(key.insert(name)));
                }
                (None, Value::String(name)) => *key = Some(name),
                (None, Value::Array(_) | Value::Object(_)) => {
                    return Err("a key must be text; quote a value that starts with `{` or `[`".into());
                }
                (None, scalar) => *key = Some(scalar.to_string()),
                (Some(name), Value::Array(sources)) if name == "<<" => merged.extend(sources),
                (Some(name), source) if name == "<<" => merged.push(source),
                (Some(name), value) => drop(fields.insert(name, value)),
            },
        }
        Ok(())
    }

    fn finish(self) -> Result<Value, String> {
        let (mut fields, merged) = match self {
            Self::List(items) => return Ok(items.into()),
            Self::Mapping { fields, merged, .. } => (fields, merged),
        };
        for source in merged {
            let Value::Object(source) = source else { return Err("`<<` can only merge mappings".into()) };
            for (key, value) in source {
                fields.entry(key).or_insert(value);
            }
        }
        Ok(fields.into())
    }
}

/// The value of an unquoted scalar that is not text (YAML 1.2 §10.3.2).
fn plain(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "true" | "True" | "TRUE" => Some(true.into()),
        "false" | "False" | "FALSE" => Some(false.into()),
        _ if text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
            number(text).map(Value::from)
        }
        _ => None,
    }
}

/// A leading zero, as in `007`, leaves a value as text: YAML's versions disagree on which number it is.
fn number(text: &str) -> Option<Number> {
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) = text.strip_prefix(prefix) {
            return u64::from_str_radix(digits, radix).ok().map(Number::from);
        }
    }
    let sign = if text.starts_with('-') { "-" } else { "" };
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let zero = if unsigned.starts_with('.') { "0" } else { "" };
    let digits = unsigned.strip_suffix('.').unwrap_or(unsigned);
    (!digits.is_empty()).then(|| format!("{sign}{zero}{digits}").parse().ok())?
}
