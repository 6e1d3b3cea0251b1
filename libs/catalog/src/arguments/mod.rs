//! A tool's arguments: one flat object of parameters and body fields.

mod call;
mod error;
mod input;
mod path;

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

pub(crate) use self::call::Call;
pub use self::error::ArgumentsError;
pub(crate) use self::input::{Flattened, Input, Inputs, Requirement, Target};
use crate::request::Parameter;
use crate::schema::{LazyValidator, Property, Schemas, Types, publish};
use crate::{CatalogError, SourceSpec, ToolRules, Validation};

/// What a tool takes, and where each argument goes.
#[derive(Debug)]
pub(crate) struct Signature {
    /// By name, before any `rename`.
    arguments: IndexMap<String, Argument>,
    validation: Validation,
    validator: LazyValidator,
    /// Present if the body is put together from arguments.
    flattened: Option<FlatBody>,
}

#[derive(Debug)]
struct Argument {
    target: Target,
    requirement: Requirement,
    types: Types,
    default: Option<Value>,
    /// What messages call it. `None` if the operator fills or hides it, so that no message offers it.
    shown_as: Option<String>,
}

#[derive(Debug)]
struct FlatBody {
    required: bool,
    is_open: bool,
    read_only: Vec<String>,
    /// For rules that span several fields.
    validator: Option<LazyValidator>,
}

impl Signature {
    /// The signature and its published `inputSchema`.
    pub fn new(
        Inputs { list, flattened }: Inputs,
        schemas: &Arc<Schemas>,
        tool: &str,
        rules: &ToolRules,
        spec: &SourceSpec,
    ) -> Result<(Self, Value), CatalogError> {
        let validation = rules.validation.unwrap_or(spec.policy.validation);
        let mut inputs = input::named(list);
        path::apply(&mut inputs, tool, rules, spec)?;
        for input in inputs.values_mut() {
            input.schema = schemas.typed(input.schema.take());
        }
        let is_open = validation != Validation::Strict || flattened.as_ref().is_some_and(|body| body.is_open);
        let published = input_schema(&inputs, is_open, schemas, spec.portable_schemas);

        let (mut arguments, mut properties) = (IndexMap::with_capacity(inputs.len()), Map::new());
        for (name, Input { target, requirement, schema, default, .. }) in inputs {
            let types = schemas.types(&schema);
            arguments.insert(name.clone(), Argument { target, requirement, types, default, shown_as: None });
            properties.insert(name, schema);
        }
        let validator =
            |keyword: &str, value| LazyValidator::new(&Value::from_iter([(keyword, value)]), schemas);
        let flattened = flattened.map(|Flattened { required, is_open, read_only, constraints }| {
            let validator = (!constraints.is_empty()).then(|| validator("allOf", Value::from(constraints)));
            FlatBody { required, is_open, read_only, validator }
        });
        let validator = validator("properties", properties.into());
        let validator =
            if validation == Validation::Strict { validator.dropping_read_only() } else { validator };
        Ok((Self { arguments, validation, validator, flattened }, published))
    }

    /// Each argument's name and target, and whether it is required.
    pub fn targets(&self) -> impl Iterator<Item = (&String, &Target, bool)> {
        self.arguments
            .iter()
            .map(|(name, argument)| (name, &argument.target, argument.requirement != Requirement::Optional))
    }

    /// Each argument that is not in the body, with its name.
    pub fn parameters(&self) -> impl Iterator<Item = (&String, &Parameter)> {
        self.arguments.iter().filter_map(|(name, argument)| match &argument.target {
            Target::Parameter(parameter) => Some((name, parameter)),
            Target::Field(_) | Target::Body => None,
        })
    }

    /// Learns the `inputSchema` that callers are shown, in which the arguments in `renames` have other names.
    pub fn publish(&mut self, shown: &Value, renames: &BTreeMap<String, String>) {
        for (name, argument) in &mut self.arguments {
            let name = renames.get(name).unwrap_or(name);
            argument.shown_as = shown["properties"].get(name).map(|_| name.clone());
        }
    }

    /// Fails if one of `constants` would be refused in every call.
    pub fn check_constants(&self, constants: Map<String, Value>) -> Result<(), String> {
        if constants.is_empty() || self.validation != Validation::Strict {
            return Ok(());
        }
        let violations = self.validator.check(&mut constants.into());
        violations
            .first()
            .map_or(Ok(()), |violation| Err(format!("`{}` {}", violation.path(), violation.message)))
    }
}

fn input_schema(inputs: &IndexMap<String, Input>, is_open: bool, schemas: &Schemas, portable: bool) -> Value {
    let notes: Vec<_> = inputs.iter().map(|(name, input)| input.note(name)).collect();
    let properties = inputs.iter().zip(&notes).map(|((name, input), note)| Property {
        name,
        schema: input.published.as_ref().unwrap_or(&input.schema),
        description: input.description.as_deref(),
        note,
    });
    let published = publish(schemas, &properties.collect::<Vec<_>>(), portable);
    let required: Vec<_> = inputs
        .iter()
        .filter(|(_, input)| input.requirement != Requirement::Optional && input.default.is_none())
        .map(|(name, _)| name)
        .collect();

    let mut schema = json!({ "type": "object" });
    schema["properties"] = inputs.keys().cloned().zip(published).collect();
    if !required.is_empty() {
        schema["required"] = json!(required);
    }
    schema["additionalProperties"] = is_open.into();
    schema
}
