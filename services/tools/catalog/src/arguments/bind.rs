//! From the arguments of one call to the values of parameters and a body.

use serde_json::{Map, Value};

use super::number::plain_integer;
use super::{Argument, InvalidArguments, Need, Signature, Target, check};
use crate::request::Parameter;
use crate::schema::Types;
use crate::text::{nearest, shorten};
use crate::{ParameterPlace, Validation};

/// Checked values, ready to be encoded.
#[derive(Default)]
pub(crate) struct Call<'t> {
    /// Each with its published name, for messages.
    pub parameters: Vec<(&'t str, &'t Parameter, Value)>,
    pub body: Option<Value>,
    /// Arguments that the document does not know, for a tool with no body to put them in.
    pub extra_query: Map<String, Value>,
}

impl Signature {
    pub fn bind(&self, mut given: Map<String, Value>) -> Result<Call<'_>, InvalidArguments> {
        let mut invalid = InvalidArguments::default();
        let mut sends_body = self.flattened.as_ref().is_some_and(|body| body.required);
        let mut empty_segments = Vec::new();
        given.retain(|name, value| match self.arguments.get_key_value(name) {
            Some((name, argument)) if argument.is_allowed_empty_segment(value) => {
                empty_segments.push(name);
                false
            }
            Some((_, argument)) => {
                let is_set = !argument.is_unset(value, self.validation);
                sends_body |= is_set && matches!(argument.target, Target::Field(_));
                is_set
            }
            None => {
                let is_extra = self.takes_extra(name);
                if !is_extra && !invalid.is_full() {
                    invalid.about(name, self.unknown(name));
                }
                sends_body |= is_extra;
                is_extra
            }
        });
        for (name, argument) in &self.arguments {
            let is_needed = match self.validation {
                Validation::Off => argument.target.place() == Some(ParameterPlace::Path),
                _ => argument.need == Need::Always || (argument.need == Need::WithBody && sends_body),
            };
            if is_needed && !given.contains_key(name) && !empty_segments.contains(&name) {
                invalid.about(name, "is required");
            }
        }

        let mut given = Value::Object(given);
        if self.validation != Validation::Off && !check::accepts(&self.validator, &given) {
            check::parse_json_text(&self.validator, &mut given);
            if self.validation == Validation::Strict {
                check::explain(&self.validator, &given, &mut invalid);
            }
        }
        invalid.into_result()?;
        let call = self.distribute(given.as_object_mut().map(std::mem::take).unwrap_or_default(), sends_body);
        self.check_whole_body(&call).map(|()| call)
    }

    fn distribute(&self, mut given: Map<String, Value>, sends_body: bool) -> Call<'_> {
        let mut call = Call::default();
        let mut fields = Map::new();
        for (name, argument) in &self.arguments {
            let Some(mut value) = given.swap_remove(name) else { continue };
            if let Value::Number(number) = &mut value
                && argument.types.is_only(Types::INTEGER)
                && let Some(plain) = plain_integer(number)
            {
                *number = plain;
            }
            match &argument.target {
                Target::Parameter(parameter) => call.parameters.push((name, parameter, value)),
                Target::Field(name) => drop(fields.insert(name.clone(), value)),
                Target::Body => call.body = Some(value),
            }
        }
        if self.flattened.is_none() {
            call.extra_query = given;
        } else if sends_body {
            fields.append(&mut given);
            call.body = Some(fields.into());
        }
        call
    }

    fn check_whole_body(&self, call: &Call<'_>) -> Result<(), InvalidArguments> {
        let mut invalid = InvalidArguments::default();
        if let Some(validator) = self.flattened.as_ref().and_then(|body| body.validator.as_ref())
            && let Some(body) = &call.body
            && self.validation == Validation::Strict
        {
            check::explain(validator, body, &mut invalid);
        }
        invalid.into_result()
    }

    /// The API's own name for a renamed argument is never an extra: it would bypass that argument.
    fn takes_extra(&self, name: &str) -> bool {
        (self.validation != Validation::Strict || self.flattened.as_ref().is_some_and(|body| body.is_open))
            && self.renamed(name).is_none()
    }

    fn renamed(&self, wire_name: &str) -> Option<&str> {
        let found = self.arguments.iter().find(|(_, argument)| argument.target.wire_name() == wire_name);
        found.map(|(name, _)| name.as_str())
    }

    fn unknown(&self, name: &str) -> String {
        let names = || self.arguments.keys().map(String::as_str);
        match self.renamed(name).or_else(|| nearest(name, names())) {
            Some(nearest) => format!("is not an argument; did you mean `{nearest}`?"),
            None if self.arguments.is_empty() => "is not an argument; this tool takes none".into(),
            None => format!(
                "is not an argument; there are: {}",
                shorten(&Vec::from_iter(names()).join(", "), 300)
            ),
        }
    }
}

impl Argument {
    /// Whether a value only means "not given". Models fill optional arguments with null or nothing,
    /// and sending that would override the API's default.
    fn is_unset(&self, value: &Value, validation: Validation) -> bool {
        let is_optional = self.need != Need::Always;
        match (&self.target, value) {
            (Target::Parameter(_), Value::Null) => is_optional || !self.types.contains(Types::NULL),
            (Target::Parameter(parameter), Value::String(text)) => {
                is_optional && text.is_empty() && !parameter.sends_empty
            }
            (Target::Parameter(_), Value::Array(items)) => is_optional && items.is_empty(),
            (Target::Parameter(_), Value::Object(fields)) => is_optional && fields.is_empty(),
            (Target::Field(_), Value::Null) => {
                is_optional && validation == Validation::Strict && !self.types.contains(Types::NULL)
            }
            (Target::Body, Value::Null) => is_optional,
            _ => false,
        }
    }

    /// Such a value is exempt from the schema, which the operator has said is wrong to refuse it.
    fn is_allowed_empty_segment(&self, value: &Value) -> bool {
        matches!(&self.target, Target::Parameter(parameter) if parameter.allows_empty_segment) && value == ""
    }
}
