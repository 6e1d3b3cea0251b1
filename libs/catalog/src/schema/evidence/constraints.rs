//! The keywords that an example may break without a look at its fields or items.

use std::collections::HashMap;

use jsonschema::Validator;
use serde_json::{Value, json};

use super::{Change, Contradiction, Contradictions};
use crate::document::Node;
use crate::schema::repair::{converted, is_blank};
use crate::schema::unique::{UniqueItems, canonical};
use crate::schema::{Keywords, Types, keywords, nullable};

#[derive(Default)]
pub(super) struct Constraints {
    /// By the identity of a schema.
    keywords: HashMap<usize, Keywords>,
    /// By the text of one keyword and its value, which documents repeat often.
    validators: HashMap<String, Option<Validator>>,
}

impl Constraints {
    pub fn check<'d>(&mut self, node: Node<'d>, value: &Value, depth: usize, found: &mut Contradictions<'d>) {
        let keywords = self.keywords.entry(node.identity()).or_insert_with(|| {
            let mut keywords =
                Keywords::from_iter(node.text("pattern").map(|it| ("pattern".into(), it.into())));
            keywords::add_assertions(node, &mut keywords);
            keywords
        });
        // An argument and a nullable schema are given the type that they imply.
        let implied =
            [("properties", Types::OBJECT), ("additionalProperties", Types::OBJECT), ("items", Types::ARRAY)];
        let implied = implied.into_iter().find(|(key, _)| node.get(key).is_some());
        let implied = implied.filter(|_| depth <= 1 || nullable::is_marked(node)).map(|(_, types)| types);
        let types = keywords.get("type").map(Types::named).or(implied).unwrap_or(Types::ANY);
        if is_blank(value, types) {
            return;
        }
        // What a call would have repaired is no contradiction.
        let repaired = converted(value, types);
        let value = repaired.as_ref().unwrap_or(value);
        if !types.admits(value) {
            found.push(Contradiction::of(node, "type", depth));
        }
        for (keyword, constraint) in &*keywords {
            let is_met = match (keyword.as_str(), constraint) {
                ("type" | "format", _) => true,
                ("enum", Value::Array(options)) => is_among(value, options),
                ("const", only) => is_among(value, std::slice::from_ref(only)),
                ("uniqueItems", _) => UniqueItems::holds(value),
                _ => {
                    let schema = json!({ keyword: constraint });
                    let compile = || jsonschema::draft202012::new(&schema).ok();
                    let validator = self.validators.entry(schema.to_string()).or_insert_with(compile);
                    validator.as_ref().is_none_or(|validator| validator.is_valid(value))
                }
            };
            if !is_met {
                let mut contradiction = Contradiction::of(node, keyword, depth);
                // In OpenAPI 3.0, an exclusive bound is written as a flag beside the inclusive one.
                let bound =
                    keyword.strip_prefix("exclusive").and_then(|bound| node.get(&bound.to_lowercase()));
                contradiction.is_pinned |= bound.is_some_and(Node::is_from_overlay);
                found.push(contradiction);
            }
        }
        if let Some((items, schema)) = value.as_array().zip(keywords::item_options(node)) {
            let (types, options) =
                (Types::named(&schema["type"]), schema["enum"].as_array().map_or(&[][..], Vec::as_slice));
            if !items.iter().all(|item| is_among(converted(item, types).as_ref().unwrap_or(item), options)) {
                found.push(Contradiction {
                    change: Change::AnyItem,
                    ..Contradiction::of(node, "enum", depth)
                });
            }
        }
    }
}

fn is_among(value: &Value, options: &[Value]) -> bool {
    options.contains(value)
        || (value.is_number() && options.iter().any(|it| canonical(it) == canonical(value)))
}
