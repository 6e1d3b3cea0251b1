//! Finds a document's examples of requests.

use std::borrow::Cow;

use serde_json::Value;

use super::parameters::Declared;
use super::{Entry, Reader, media};
use crate::document::Node;
use crate::schema::{Evidence, ExampleKind};

pub(super) type Example<'d> = (Cow<'d, Value>, ExampleKind);

impl<'d> Reader<'d> {
    /// Holds each of the operation's examples against its schema.
    pub(super) fn weigh_examples(&self, entry: &Entry<'d>, evidence: &mut Evidence<'d>) {
        let Ok(operation) = entry.node.resolved() else { return };
        // What holds a body's schema, and what says whether the body is required.
        let mut bodies = Vec::new();
        for Declared { place, node, .. } in self.declared_parameters(entry, operation).unwrap_or_default() {
            if place == "body" {
                bodies.push((node, node));
            } else if node.get("content").is_none() {
                let schema = node.get("schema").unwrap_or(node);
                listed(node).for_each(|example| evidence.add(schema, example, ExampleKind::Parameter));
            }
        }
        if let Some(body) = operation.keyword("requestBody") {
            let contents = body.map("content").unwrap_or_default().into_iter();
            let structured =
                contents.filter(|(media_type, _)| media::kind(media_type) <= media::Kind::Multipart);
            bodies.extend(structured.filter_map(|(_, content)| Some((content.resolved().ok()?, body))));
        }
        for (holder, body) in bodies {
            let Some(schema) = holder.get("schema") else { continue };
            for (example, kind) in of_body(operation, holder) {
                // An optional body may be left out, so `{}` shows nothing about its fields.
                if body.is("required") || example.as_object().is_none_or(|fields| !fields.is_empty()) {
                    evidence.add(schema, &example, kind);
                }
            }
        }
    }
}

/// The examples of the body whose schema `holder` has: a Media Type Object, or Swagger's body parameter.
pub(super) fn of_body<'d>(operation: Node<'d>, holder: Node<'d>) -> Vec<Example<'d>> {
    let own = listed(holder).chain(azure(operation, holder)).map(|example| (example, ExampleKind::Body));
    let mut examples = Vec::from_iter(own);
    let schemas = holder.get("schema").and_then(|schema| schema.chain().ok()).unwrap_or_default();
    for (index, schema) in schemas.into_iter().enumerate() {
        if index == 0 || examples.is_empty() {
            let kind = if index == 0 { ExampleKind::Body } else { ExampleKind::Schema };
            examples.extend(listed(schema).map(|example| (example, kind)));
        }
    }
    examples.into_iter().map(|(example, kind)| (unquoted(example), kind)).collect()
}

fn listed(owner: Node<'_>) -> impl Iterator<Item = &Value> {
    let single =
        ["example", "x-example"].into_iter().filter_map(move |key| owner.get(key)?.resolved_offline());
    let groups =
        ["examples", "x-examples"].into_iter().filter_map(move |key| owner.get(key)?.resolved_offline());
    let grouped = groups.flat_map(|group| match group.fields() {
        Ok(named) => {
            named.into_iter().filter_map(|(_, example)| value_of(example.resolved_offline()?)).collect()
        }
        Err(_) => group.items(),
    });
    single.chain(grouped).map(|example| example.value).filter(|example| !example.is_null())
}

/// The value of an Example Object. Swagger's `x-examples` holds bare values too.
fn value_of(example: Node<'_>) -> Option<Node<'_>> {
    const MEMBERS: [&str; 6] =
        ["dataValue", "value", "serializedValue", "summary", "description", "externalValue"];
    let is_member = |key: &String| MEMBERS.contains(&key.as_str()) || key.starts_with("x-");
    if !example.value.as_object().is_some_and(|fields| fields.keys().all(is_member)) {
        return Some(example);
    }
    MEMBERS[..3].iter().find_map(|key| example.get(key))?.resolved_offline()
}

/// What the operation's `x-ms-examples` give for the body parameter `holder`.
fn azure<'d>(operation: Node<'d>, holder: Node<'d>) -> impl Iterator<Item = &'d Value> {
    let name = holder.text("name");
    let examples =
        name.and(operation.get("x-ms-examples")).and_then(|it| it.fields().ok()).unwrap_or_default();
    examples
        .into_iter()
        .filter_map(move |(_, it)| Some(it.resolved_offline()?.get("parameters")?.get(name?)?.value))
}

/// Many documents give an example as JSON text.
fn unquoted(example: &Value) -> Cow<'_, Value> {
    let text = example.as_str().filter(|text| text.trim_start().starts_with(['{', '[']));
    text.and_then(|text| doorward_json::parse(text).ok()).map_or(Cow::Borrowed(example), Cow::Owned)
}
