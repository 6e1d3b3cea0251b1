//! The arguments that examples add to a body whose fields are arguments.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Reader;
use super::examples::Example;
use crate::arguments::{Input, Inputs, Requirement, Target};
use crate::document::Node;
use crate::request::BodyFormat;
use crate::schema::{ExampleKind, Object, conjunction, shape_of};

const LIST_NOTE: &str =
    "The whole body as a list, as the API's examples give it, in place of the body's fields.";

impl Reader<'_> {
    pub(super) fn add_from_examples(
        &mut self,
        fields: Vec<(String, Value)>,
        lists: &[&Value],
        inputs: &mut Inputs,
    ) {
        let mut add = |relaxation: String, input: Input, shape: Value| {
            self.hints.push(json!([relaxation, shape]));
            self.relaxations.push(relaxation);
            inputs.list.push(Input { published: Some(shape), ..input });
        };
        for (name, shape) in fields {
            let relaxation = format!("the refusal of the undeclared field `{name}`");
            add(relaxation, Input::new(Target::Field(name), Requirement::Optional, json!({})), shape);
        }
        if !lists.is_empty() {
            let input = Input::new(Target::Body, Requirement::Optional, json!({ "type": "array" }));
            add(
                "the refusal of a list as the body".into(),
                input.described(Some(LIST_NOTE)),
                shape_of(lists),
            );
            let fields = inputs.list.iter_mut().filter(|input| matches!(input.target, Target::Field(_)));
            fields.for_each(|field| field.requirement = Requirement::Optional);
        }
    }
}

/// The examples that are lists though the body is typed as an object, as .NET's JSON Patch documents are.
pub(super) fn lists<'e>(
    format: &BodyFormat,
    holder: Option<Node<'_>>,
    examples: &'e [Example<'_>],
) -> Vec<&'e Value> {
    let is_pinned =
        || schema_parts(holder).iter().any(|part| part.get("type").is_some_and(Node::is_from_overlay));
    let lists = examples.iter().filter(|(example, kind)| example.is_array() && *kind == ExampleKind::Body);
    lists.filter(|_| matches!(format, BodyFormat::Json) && !is_pinned()).map(|(list, _)| &**list).collect()
}

/// The fields that examples have and that `object` would refuse, each with its shape. There are none if an overlay
/// has closed the object or taken a field out of it.
pub(super) fn undeclared_fields(
    object: &Object,
    holder: Option<Node<'_>>,
    examples: &[Example<'_>],
) -> Vec<(String, Value)> {
    let mut fields = BTreeMap::<_, Vec<_>>::new();
    for (name, value) in examples.iter().filter_map(|(example, _)| example.as_object()).flatten() {
        if !object.read_only.contains(name) && !object.fields.iter().any(|(declared, ..)| declared == name) {
            fields.entry(name.clone()).or_default().push(value);
        }
    }
    let is_trimmed = || {
        schema_parts(holder)
            .iter()
            .any(|part| part.get("properties").is_some_and(Node::is_trimmed_by_overlay))
    };
    if fields.is_empty() || object.is_open || object.is_closed || is_trimmed() {
        return Vec::new();
    }
    fields.into_iter().map(|(name, values)| (name, shape_of(&values))).collect()
}

fn schema_parts(holder: Option<Node<'_>>) -> Vec<Node<'_>> {
    holder.and_then(|holder| conjunction(holder.get("schema")?).ok()).unwrap_or_default()
}
