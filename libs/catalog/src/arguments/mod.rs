//! A tool's arguments: one flat object of parameters and body fields.

mod call;

mod error;
mod input;

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

pub(crate) use self::call::Call;
pub use self::error::ArgumentsError;
pub(crate) use self::input::{Flattened, Input, Inputs, Requirement, Target};
use crate::schema::{LazyValidator, Property, Schemas, Types, publish};
use crate::text::suggestion;
use crate::{ParameterPlace, ToolRules, Validation};

/// What a tool takes, and where each argument goes.
#[derive(Debug)]
pub(crate) struct Signature {
    /// By published name.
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
    is_nullable: bool,
    takes_only_integers: bool,
    /// The operator fills it, so no message offers it.
    is_hidden: bool,
}

#[derive(Debug)]
struct FlatBody {
    required: bool,
    is_open: bool,
    /// For rules that span several fields.
    validator: Option<LazyValidator>,
}

impl Signature {
    /// The signature and its published `inputSchema`. Fails if `allow_empty_path` names no path argument.
    pub fn new(
        inputs: Inputs,
        rules: &ToolRules,
        schemas: &Arc<Schemas>,
        portable: bool,
    ) -> Result<(Self, Value), String> {
        let Inputs { list, flattened } = inputs;
        let mut inputs = input::named(list);
        for name in &rules.allow_empty_path {
            allow_empty_path(&mut inputs, name)?;
        }
        for input in inputs.values_mut() {
            input.schema = schemas.typed(input.schema.take());
        }
        let is_open =
            rules.validation != Validation::Strict || flattened.as_ref().is_some_and(|body| body.is_open);
        let published = input_schema(&inputs, is_open, schemas, portable);

        let (mut arguments, mut properties) = (IndexMap::with_capacity(inputs.len()), Map::new());
        for (name, Input { target, requirement, schema, .. }) in inputs {
            let is_nullable = schemas.types(&schema).contains(Types::NULL);
            let takes_only_integers = schemas.takes_only_integers(&schema);
            arguments.insert(
                name.clone(),
                Argument { target, requirement, is_nullable, takes_only_integers, is_hidden: false },
            );
            properties.insert(name, schema);
        }
        let validator =
            |keyword: &str, value| LazyValidator::new(&Value::from_iter([(keyword, value)]), schemas);
        let flattened = flattened.map(|Flattened { required, is_open, constraints }| {
            let validator = (!constraints.is_empty()).then(|| validator("allOf", Value::from(constraints)));
            FlatBody { required, is_open, validator }
        });
        let validator = validator("properties", properties.into());
        Ok((Self { arguments, validation: rules.validation, validator, flattened }, published))
    }

    /// Each argument's name and target, and whether it is required.
    pub fn targets(&self) -> impl Iterator<Item = (&String, &Target, bool)> {
        self.arguments
            .iter()
            .map(|(name, argument)| (name, &argument.target, argument.requirement != Requirement::Optional))
    }

    /// Hides the arguments that `shown` lacks. Fails if one of `constants` would be refused in every call.
    pub fn hide(&mut self, shown: &Value, constants: Map<String, Value>) -> Result<(), String> {
        for (name, argument) in &mut self.arguments {
            argument.is_hidden = shown["properties"].get(name).is_none();
        }
        if constants.is_empty() || self.validation != Validation::Strict {
            return Ok(());
        }
        let violations = self.validator.check(&mut constants.into());
        violations
            .first()
            .map_or(Ok(()), |violation| Err(format!("`{}` {}", violation.path(), violation.message)))
    }
}

fn allow_empty_path(inputs: &mut IndexMap<String, Input>, name: &str) -> Result<(), String> {
    if let Some(Input { target: Target::Parameter(parameter), schema, description, notes, .. }) =
        inputs.get_mut(name)
        && parameter.place == ParameterPlace::Path
    {
        parameter.allows_empty_segment = true;
        notes.push("May be empty.".into());
        let is_any_text =
            |(key, value): (&String, &Value)| key == "description" || (key == "type" && value == "string");
        if !schema.as_object().into_iter().flatten().all(is_any_text) {
            *description = description.take().or_else(|| schema["description"].as_str().map(String::from));
            *schema = json!({ "anyOf": [schema, { "type": "string", "maxLength": 0 }] });
        }
        return Ok(());
    }
    let in_path = inputs.iter().filter(|(_, input)| input.target.place() == Some(ParameterPlace::Path));
    Err(format!(
        "`{name}` is not a path argument{}",
        suggestion(name, in_path.map(|(name, _)| name.as_str()))
    ))
}

fn input_schema(inputs: &IndexMap<String, Input>, is_open: bool, schemas: &Schemas, portable: bool) -> Value {
    let notes: Vec<_> = inputs.iter().map(|(name, input)| input.note(name)).collect();
    let properties = inputs.iter().zip(&notes).map(|((name, input), note)| Property {
        name,
        schema: &input.schema,
        description: input.description.as_deref(),
        note,
    });
    let published = publish(schemas, &properties.collect::<Vec<_>>(), portable);
    let required: Vec<_> = inputs
        .iter()
        .filter(|(_, input)| input.requirement == Requirement::Always)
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
