//! What a model is told when its call cannot be sent.

use std::collections::BTreeMap;
use std::fmt;

use crate::text::shorten;

const MAX_VIOLATIONS: usize = 12;
const MAX_VIOLATION_BYTES: usize = 600;
const MAX_PATH_BYTES: usize = 200;

/// The problems with a call's arguments. They name arguments but never repeat values, which may be secret.
#[derive(Debug, Default, Clone, thiserror::Error)]
pub struct ArgumentsError {
    violations: Vec<Violation>,
    has_more: bool,
}

#[derive(Debug, Clone, PartialEq)]
struct Violation {
    /// The argument, or the value inside one, that the message goes on about. Empty if the message stands alone.
    path: String,
    message: String,
}

impl ArgumentsError {
    pub(crate) fn one(message: &str) -> Self {
        let mut invalid = Self::default();
        invalid.add(message);
        invalid
    }

    /// Records what is wrong with the argument, or the value inside one, at `path`.
    pub(crate) fn about(&mut self, path: &str, message: impl fmt::Display) {
        let message = shorten(&message.to_string(), MAX_VIOLATION_BYTES).into();
        let violation = Violation { path: shorten(path, MAX_PATH_BYTES).into(), message };
        if self.violations.contains(&violation) {
            return;
        }
        self.has_more = self.violations.len() == MAX_VIOLATIONS;
        if !self.has_more {
            self.violations.push(violation);
        }
    }

    /// Likewise for a name that the caller chose, which no `rename` applies to.
    pub(crate) fn about_unknown(&mut self, name: &str, message: impl fmt::Display) {
        self.add(&format!("`{}` {message}", shorten(name, MAX_PATH_BYTES).escape_debug()));
    }

    pub(crate) fn add(&mut self, message: &str) {
        self.about("", message);
    }

    /// Calls each argument what the caller knows it by.
    pub(crate) fn renamed(mut self, renames: &BTreeMap<String, String>) -> Self {
        for Violation { path, .. } in &mut self.violations {
            let is_end = |rest: &&str| rest.is_empty() || rest.starts_with(['.', '[']);
            let rename =
                |(old, new): (&String, _)| Some(format!("{new}{}", path.strip_prefix(old).filter(is_end)?));
            if let Some(renamed) = renames.iter().rev().find_map(rename) {
                *path = renamed;
            }
        }
        self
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
        for Violation { path, message } in &self.violations {
            match path.as_str() {
                "" => write!(f, "\n- {message}")?,
                path => write!(f, "\n- `{}` {message}", path.escape_debug())?,
            }
        }
        if self.has_more { f.write_str("\n- and more") } else { Ok(()) }
    }
}
