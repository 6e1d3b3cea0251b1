//! What a model is told when its call cannot be sent.

use std::fmt;

use crate::text::shorten;

const MAX_VIOLATIONS: usize = 12;
const MAX_VIOLATION_BYTES: usize = 600;

/// The problems with a call's arguments. They name arguments but never repeat values, which may be secret.
#[derive(Debug, Default, Clone, thiserror::Error)]
pub struct ArgumentsError {
    violations: Vec<String>,
    has_more: bool,
}

impl ArgumentsError {
    pub(crate) fn one(violation: &str) -> Self {
        let mut invalid = Self::default();
        invalid.add(violation);
        invalid
    }

    /// Records what is wrong with the argument, or the value inside one, called `name`.
    pub(crate) fn about(&mut self, name: &str, violation: impl fmt::Display) {
        self.add(&format!("`{}` {violation}", shorten(name, 200).escape_debug()));
    }

    pub(crate) fn add(&mut self, violation: &str) {
        let violation = shorten(violation, MAX_VIOLATION_BYTES);
        if self.violations.iter().any(|known| *known == violation) {
            return;
        }
        self.has_more = self.violations.len() == MAX_VIOLATIONS;
        if !self.has_more {
            self.violations.push(violation.into());
        }
    }

    /// Whether further problems would go unreported, so that there is no point in looking for them.
    pub(crate) fn is_full(&self) -> bool {
        self.has_more
    }

    pub(crate) fn into_result(self) -> Result<(), Self> {
        if self.violations.is_empty() { Ok(()) } else { Err(self) }
    }
}

impl fmt::Display for ArgumentsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Invalid arguments; nothing was sent. Fix these and call again:")?;
        self.violations.iter().try_for_each(|violation| write!(f, "\n- {violation}"))?;
        if self.has_more { f.write_str("\n- and more") } else { Ok(()) }
    }
}
