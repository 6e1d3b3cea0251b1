//! What an operation takes, and the names under which a tool offers it.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::Value;

use crate::ParameterPlace;
use crate::names::{argument_name, hashed};
use crate::request::Parameter;

#[derive(Default)]
pub(crate) struct Inputs {
    pub list: Vec<Input>,
    /// Present if the body's fields are inputs of their own.
    pub flattened: Option<Flattened>,
}

#[derive(Default)]
pub(crate) struct Flattened {
    pub required: bool,
    /// Whether the body takes fields beyond those declared.
    pub is_open: bool,
    /// The fields that only replies have.
    pub read_only: Vec<String>,
    /// Schemas that the body must satisfy as a whole.
    pub constraints: Vec<Value>,
}

/// A parameter, a body field or a whole body.
pub(crate) struct Input {
    pub target: Target,
    pub requirement: Requirement,
    /// A true schema.
    pub schema: Value,
    /// What to publish in its place, where only an example shows what the input holds.
    pub published: Option<Value>,
    /// What is sent for a required parameter that a call leaves out.
    pub default: Option<Value>,
    pub description: Option<String>,
    /// Sentences to publish after the description.
    pub notes: Vec<String>,
}

#[derive(Debug)]
pub(crate) enum Target {
    Parameter(Parameter),
    Field(String),
    Body,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Requirement {
    Always,
    /// A required field of a body that is not marked required, which is mostly an oversight. It is published as
    /// required, but a call with no body at all passes.
    WithBody,
    Optional,
}

impl Requirement {
    pub fn always_if(required: bool) -> Self {
        if required { Self::Always } else { Self::Optional }
    }
}

impl Target {
    /// The name that the API knows.
    pub fn wire_name(&self) -> &str {
        match self {
            Self::Parameter(parameter) => &parameter.name,
            Self::Field(name) => name,
            Self::Body => "body",
        }
    }

    pub fn place(&self) -> Option<ParameterPlace> {
        match self {
            Self::Parameter(parameter) => Some(parameter.place),
            Self::Field(_) | Self::Body => None,
        }
    }

    fn place_name(&self) -> String {
        self.place().map_or_else(|| "body".into(), |place| place.to_string())
    }
}

impl Input {
    pub fn new(target: Target, requirement: Requirement, schema: Value) -> Self {
        Self {
            target,
            requirement,
            schema,
            published: None,
            default: None,
            description: None,
            notes: Vec::new(),
        }
    }

    pub fn described(self, description: Option<&str>) -> Self {
        Self { description: description.filter(|text| !text.trim().is_empty()).map(String::from), ..self }
    }

    /// What a model must know beyond the description, when this input is published as `name`.
    pub(super) fn note(&self, name: &str) -> String {
        let mut notes = self.notes.clone();
        if name != self.target.wire_name() {
            notes.push(format!("Sent as `{}` in the {}.", self.target.wire_name(), self.target.place_name()));
        }
        notes.join(" ")
    }
}

/// Gives each input a safe, unique name. Names that need no change are claimed first: by the whole
/// body, then by path, query, header and cookie parameters, then by body fields. A loser is prefixed
/// with its place, as in `body_id`.
pub(super) fn named(inputs: Vec<Input>) -> IndexMap<String, Input> {
    let mut names: Vec<_> = inputs.iter().map(|input| argument_name(input.target.wire_name())).collect();
    let mut order: Vec<_> = (0..inputs.len()).collect();
    order.sort_by_key(|index| {
        let target = &inputs[*index].target;
        (
            names[*index] != target.wire_name(),
            matches!(target, Target::Field(_)),
            target.place(),
            target.wire_name(),
        )
    });
    let mut taken = HashSet::new();
    order.retain(|index| !taken.insert(names[*index].clone()));
    for index in order {
        let target = &inputs[index].target;
        let mut name = argument_name(&format!("{}_{}", target.place_name(), names[index]));
        while !taken.insert(name.clone()) {
            name = hashed(&name, &format!("{name} {}", target.wire_name()));
        }
        names[index] = name;
    }
    names.into_iter().zip(inputs).collect()
}
