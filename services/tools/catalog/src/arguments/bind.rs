//! From the arguments of one call to the values of parameters and a body.

use serde_json::{Map, Value};

use super::{Argument, FlatBody, InvalidArguments, Need, Signature, Target};
use crate::request::Parameter;
use crate::schema::{LazyValidator, write_integers_plainly};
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

        given.retain(|name, value| match self.arguments.get(name) {
            Some(argument) => {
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
            if is_needed && !given.contains_key(name) {
                invalid.about(name, "is required");
            }
        }

        let mut given = Value::Object(given);
        self.check(&self.validator, &mut given, "the call", &mut invalid);
        invalid.into_result()?;
        let mut call =
            self.distribute(given.as_object_mut().map(std::mem::take).unwrap_or_default(), sends_body);
        let mut invalid = InvalidArguments::default();
        if let (Some(FlatBody { validator: Some(validator), .. }), Some(body)) =
            (&self.flattened, &mut call.body)
        {
            self.check(validator, body, "the body", &mut invalid);
        }
        invalid.into_result().map(|()| call)
    }

    /// Relaxed validation still runs the validator, for the repairs that it makes.
    fn check(
        &self,
        validator: &LazyValidator,
        value: &mut Value,
        whole: &str,
        invalid: &mut InvalidArguments,
    ) {
        if self.validation == Validation::Off {
            return;
        }
        for problem in validator.check(value).iter().filter(|_| self.validation == Validation::Strict) {
            match problem.path() {
                "" => invalid.add(&format!("{whole} {}", problem.words)),
                path => invalid.about(path, &problem.words),
            }
        }
    }

    fn distribute(&self, mut given: Map<String, Value>, sends_body: bool) -> Call<'_> {
        let mut call = Call::default();
        let mut fields = Map::new();
        for (name, argument) in &self.arguments {
            let Some(mut value) = given.swap_remove(name) else { continue };
            if argument.takes_only_integers {
                write_integers_plainly(&mut value);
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
            (Target::Parameter(_), Value::Null) => is_optional || !self.is_nullable,
            (Target::Parameter(parameter), Value::String(text)) => {
                is_optional && text.is_empty() && !parameter.sends_empty
            }
            (Target::Parameter(_), Value::Array(items)) => is_optional && items.is_empty(),
            (Target::Parameter(_), Value::Object(fields)) => is_optional && fields.is_empty(),
            (Target::Field(_), Value::Null) => {
                is_optional && validation == Validation::Strict && !self.is_nullable
            }
            (Target::Body, Value::Null) => is_optional,
            _ => false,
        }
    }
}
