//! Checks a call's arguments against a tool's schema and rules, and encodes them as a request.

use serde_json::{Map, Value};

use super::{Tool, reviewed};
use crate::policy::Condition;
use crate::{ArgumentsError, Caller, PolicyError, Request};

/// Arguments that have been bound and validated, which only [`Tool::arguments`] can make.
#[derive(Debug, serde::Serialize)]
pub struct Arguments(Map<String, Value>);

impl Arguments {
    pub fn values(&self) -> &Map<String, Value> {
        &self.0
    }

    /// JSON that does not depend on the order in which fields were written.
    pub fn canonical(&self) -> String {
        let mut json = Value::from(self.0.clone());
        json.sort_all_objects();
        json.to_string()
    }
}

impl Tool {
    /// The arguments as they will be sent: bound and validated. The first call compiles the tool's validator.
    pub fn arguments(
        &self,
        mut given: Map<String, Value>,
        caller: &Caller<'_>,
    ) -> Result<Arguments, PolicyError> {
        self.overrides.correct_case(&mut given);
        let mut reviewed = self.reviewed_input.as_ref().map(|schema| (schema, given.clone()));
        let given = self.overrides.resolve(given, |name, value| self.encoder.is_unset(name, value))?;
        let check = |bound| {
            self.encoder.check(bound).map_err(|invalid| {
                reviewed.take().map_or(invalid, |(schema, given)| reviewed::explain(schema, given))
            })
        };
        match self.bindings.apply(given, caller, check) {
            Err(PolicyError::Invalid(invalid)) => Err(invalid.renamed(&self.overrides.renames).into()),
            checked => checked.map(Arguments),
        }
    }

    /// Applies the rules that read arguments.
    pub fn permit(&self, arguments: &Arguments, caller: &Caller<'_>) -> Result<(), PolicyError> {
        // Many APIs read `a/` as `a`, which a rule about `a` would not.
        if self.has_argument_rules()
            && let Some(name) = (self.encoder.ending_in_slash(&arguments.0).into_iter())
                .find(|name| !self.exposure.allow_slashes.contains(name))
        {
            let mut invalid = ArgumentsError::default();
            invalid.about(self.overrides.published(name), "must not end with a slash");
            return Err(invalid.into());
        }
        let on_the_call = self.conditions.iter().filter(|condition| condition.reads_arguments);
        Condition::check(on_the_call, caller, self, &arguments.0)
    }

    pub fn has_argument_rules(&self) -> bool {
        self.conditions.iter().any(|condition| condition.reads_arguments)
    }

    pub fn may_need_approval(&self) -> bool {
        self.exposure.approval || self.conditions.iter().any(|condition| condition.asks())
    }

    pub fn needs_approval(&self, arguments: &Arguments, caller: &Caller<'_>) -> bool {
        self.exposure.approval || self.conditions.iter().any(|it| it.asks_about(caller, self, &arguments.0))
    }

    /// For a call that needs approval: whether someone else must give it. `None` leaves that to the server's default.
    pub fn second_person(&self, arguments: &Arguments, caller: &Caller<'_>) -> Option<bool> {
        let own = self.exposure.second_person;
        let asking = self.conditions.iter().filter(|it| it.asks_about(caller, self, &arguments.0));
        let by_tool = (self.exposure.approval || own == Some(true)).then_some(own);
        let strictness = |setting: &Option<bool>| setting.map_or(1, |is_set| 2 * u8::from(is_set));
        asking.map(|rule| rule.second_person().or(own)).chain(by_tool).max_by_key(strictness).flatten()
    }

    pub fn request(&self, arguments: Arguments) -> Result<Request, ArgumentsError> {
        self.encoder.encode(arguments.0).map_err(|invalid| invalid.renamed(&self.overrides.renames))
    }
}
