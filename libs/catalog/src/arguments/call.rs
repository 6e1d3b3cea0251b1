//! From the arguments of one call to the values of parameters and a body.

use serde_json::{Map, Value};

use super::{Argument, ArgumentsError, FlatBody, Requirement, Signature, Target};
use crate::policy::{fold, reaches};
use crate::request::Parameter;
use crate::schema::{LazyValidator, Types, converted, is_blank};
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
    /// The arguments as they will be sent.
    pub fn check(&self, mut given: Map<String, Value>) -> Result<Map<String, Value>, ArgumentsError> {
        let mut invalid = ArgumentsError::default();

        given.retain(|name, value| match self.arguments.get(name) {
            Some(argument) => !argument.is_unset(value, argument.is_optional(), self.validation),
            None if self.is_echoed(name) => false,
            None => {
                let is_extra = self.takes_extra(name);
                if !is_extra && !invalid.is_full() {
                    invalid.about_unknown(name, self.unknown(name));
                }
                is_extra
            }
        });
        for (name, argument) in &self.arguments {
            if let Some(default) = &argument.default {
                given.entry(name).or_insert_with(|| default.clone());
            }
        }
        let mut given = Value::Object(given);
        self.validate(&self.validator, &mut given, "the call", &mut invalid);
        let mut given = given.as_object_mut().map(std::mem::take).unwrap_or_default();

        let sends_body = self.sends_body(&given);
        if sends_body && self.has_whole_body(&given) {
            invalid.about("body", "is the whole body, so leave out the body's fields");
        }
        if self.flattened.is_some() && self.has_whole_body(&given) && self.sets_hidden_field(&given["body"]) {
            invalid.about("body", "has a field that may not be set");
        }
        for (name, Argument { target, requirement, .. }) in &self.arguments {
            let is_needed = match self.validation {
                Validation::Off => target.place() == Some(ParameterPlace::Path),
                _ => {
                    *requirement == Requirement::Always
                        || (*requirement == Requirement::WithBody && sends_body)
                }
            };
            if is_needed && !given.contains_key(name) {
                invalid.about(name, "is required");
            }
        }
        invalid.into_result()?;
        if let Some(FlatBody { validator: Some(validator), .. }) =
            self.flattened.as_ref().filter(|_| sends_body)
        {
            self.check_body(validator, &mut given)?;
        }
        for (name, parameter) in self.parameters().filter(|(_, parameter)| parameter.shape.is_some()) {
            given.get_mut(name).into_iter().for_each(|value| parameter.drop_leading_slash(value));
        }
        Ok(given)
    }

    /// Whether `value` would mean "not given", were the argument `name` optional.
    pub fn is_unset(&self, name: &str, value: &Value) -> bool {
        self.arguments.get(name).is_some_and(|argument| argument.is_unset(value, true, Validation::Strict))
    }

    /// Whether `name` is a `readOnly` field, as a model sends back with the rest of what it has read.
    fn is_echoed(&self, name: &String) -> bool {
        self.validation == Validation::Strict
            && self.flattened.as_ref().is_some_and(|it| it.read_only.contains(name))
    }

    /// Checks the body's fields together, and keeps any repairs.
    fn check_body(
        &self,
        validator: &LazyValidator,
        given: &mut Map<String, Value>,
    ) -> Result<(), ArgumentsError> {
        let fields =
            given.iter_mut().filter_map(|(name, value)| Some((self.field_name(name)?, value.take())));
        let (mut body, mut invalid) = (fields.collect(), ArgumentsError::default());
        self.validate(validator, &mut body, "the body", &mut invalid);
        given.retain(|name, value| {
            self.field_name(name)
                .is_none_or(|field| body.get_mut(field).map(|it| *value = it.take()).is_some())
        });
        invalid.into_result()
    }

    /// What an argument is called in a body that is put together from arguments, if it goes there.
    fn field_name<'a>(&'a self, argument: &'a str) -> Option<&'a str> {
        match self.arguments.get(argument).map(|argument| &argument.target) {
            Some(Target::Field(name)) => Some(name),
            Some(_) => None,
            None => Some(argument),
        }
    }

    fn sends_body(&self, given: &Map<String, Value>) -> bool {
        let has_field = || given.keys().any(|name| self.field_name(name).is_some());
        self.flattened
            .as_ref()
            .is_some_and(|body| (body.required && !self.has_whole_body(given)) || has_field())
    }

    /// An example can make `body` an argument beside the body's fields.
    fn has_whole_body(&self, given: &Map<String, Value>) -> bool {
        given.contains_key("body")
            && self.arguments.get("body").is_some_and(|it| matches!(it.target, Target::Body))
    }

    /// Whether a whole body, an item of it, or the `path` of a JSON Patch names a field that callers are not shown.
    fn sets_hidden_field(&self, body: &Value) -> bool {
        let hidden = self.arguments.values().filter(|argument| argument.shown_as.is_none());
        let hidden = hidden.filter(|argument| matches!(argument.target, Target::Field(_)));
        let hidden = Vec::from_iter(hidden.map(|argument| fold(argument.target.wire_name())));
        let items = body.as_array().map_or(std::slice::from_ref(body), Vec::as_slice);
        let keys = items.iter().filter_map(Value::as_object).flat_map(Map::keys).map(String::as_str);
        let patched =
            items.iter().filter_map(|item| item["path"].as_str()?.split('/').find(|it| !it.is_empty()));
        keys.chain(patched).any(|key| hidden.iter().any(|name| reaches(key, name)))
    }

    /// Relaxed validation still runs the validator, for the repairs that it makes.
    fn validate(
        &self,
        validator: &LazyValidator,
        value: &mut Value,
        whole: &str,
        invalid: &mut ArgumentsError,
    ) {
        if self.validation == Validation::Off {
            return validator.normalize(value);
        }
        for violation in validator.check(value).iter().filter(|_| self.validation == Validation::Strict) {
            match violation.path() {
                "" => invalid.add(&format!("{whole} {}", violation.message)),
                path => invalid.about(path, &violation.message),
            }
        }
    }

    /// Sends each checked argument to its place.
    pub fn distribute(&self, mut given: Map<String, Value>) -> Call<'_> {
        let sends_body = self.sends_body(&given);
        let mut call = Call::default();
        let mut fields = Map::new();
        for (name, argument) in &self.arguments {
            let Some(value) = given.swap_remove(name) else { continue };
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

    /// The API's own name for an argument, in any letter case, is never an extra: it would bypass the
    /// argument, and any rule about it.
    fn takes_extra(&self, name: &str) -> bool {
        (self.validation != Validation::Strict || self.flattened.as_ref().is_some_and(|body| body.is_open))
            && self.renamed(name).is_none()
    }

    fn renamed(&self, wire_name: &str) -> Option<&Argument> {
        let wanted = wire_name.to_uppercase();
        let found =
            self.arguments.iter().find(|(_, argument)| argument.target.wire_name().to_uppercase() == wanted);
        found.map(|(_, argument)| argument)
    }

    fn unknown(&self, name: &str) -> String {
        let names = || self.arguments.values().filter_map(|argument| argument.shown_as.as_deref());
        match self
            .renamed(name)
            .and_then(|argument| argument.shown_as.as_deref())
            .or_else(|| nearest(name, names()))
        {
            Some(nearest) => format!("is not an argument; did you mean `{nearest}`?"),
            None if names().next().is_none() => "is not an argument; this tool takes none".into(),
            None => format!(
                "is not an argument; there are: {}",
                shorten(&Vec::from_iter(names()).join(", "), 300)
            ),
        }
    }
}

impl Argument {
    fn is_optional(&self) -> bool {
        self.requirement != Requirement::Always || self.default.is_some()
    }

    /// Whether a value only means "not given". Models fill optional arguments with null or nothing,
    /// and sending that would override the API's default.
    fn is_unset(&self, value: &Value, is_optional: bool, validation: Validation) -> bool {
        let is_nullable = self.types.contains(Types::NULL);
        match (&self.target, value) {
            _ if is_blank(value, self.types) && validation != Validation::Off => is_optional,
            (Target::Parameter(_), Value::String(_))
                if validation != Validation::Off
                    && let Some(meant) = converted(value, self.types) =>
            {
                self.is_unset(&meant, is_optional, validation)
            }
            (Target::Parameter(_), Value::Null) => is_optional || !is_nullable,
            (Target::Parameter(parameter), Value::String(text)) => {
                is_optional && text.is_empty() && !parameter.sends_empty && !parameter.allows_empty_segment
            }
            (Target::Parameter(_), Value::Array(items)) => is_optional && items.is_empty(),
            (Target::Parameter(_), Value::Object(fields)) => is_optional && fields.is_empty(),
            (Target::Field(_), Value::Null) => {
                is_optional && validation == Validation::Strict && !is_nullable
            }
            (Target::Body, Value::Null) => is_optional,
            _ => false,
        }
    }
}
