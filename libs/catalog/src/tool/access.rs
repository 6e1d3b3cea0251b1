//! Who sees a tool.

use serde_json::Map;

use super::Tool;
use crate::policy::Condition;
use crate::{Access, Caller, PolicyError};

impl Tool {
    /// Whether `caller` sees the tool, and may call it.
    pub fn access(&self, caller: &Caller<'_>) -> Access {
        self.under_rules(self.exposure.access(caller), caller)
    }

    /// The same, as if the caller's endpoint served the tool.
    pub fn access_anywhere(&self, caller: &Caller<'_>) -> Access {
        self.under_rules(self.exposure.access_anywhere(caller), caller)
    }

    fn under_rules(&self, access: Access, caller: &Caller<'_>) -> Access {
        match access {
            access if access != Access::Hidden && self.hiding_rule(caller).is_none() => access,
            _ => Access::Hidden,
        }
    }

    /// The first of the rules about callers that this one does not meet.
    pub fn hiding_rule(&self, caller: &Caller<'_>) -> Option<String> {
        let on_the_caller = self.conditions.iter().filter(|condition| !condition.reads_arguments);
        match Condition::check(on_the_caller, caller, self, &Map::new()).err()? {
            PolicyError::Rule { rule, .. } => Some(rule),
            other => Some(other.to_string()),
        }
    }
}
