//! What a model is told when its call cannot be sent.

use std::fmt;

use crate::text::shorten;

const MAX_PROBLEMS: usize = 12;
const MAX_PROBLEM_BYTES: usize = 600;

/// The problems with a call's arguments. They name arguments but never repeat values, which may be secret.
#[derive(Debug, Default, Clone, thiserror::Error)]
pub struct InvalidArguments {
    problems: Vec<String>,
    has_more: bool,
}

impl InvalidArguments {
    pub(crate) fn one(problem: &str) -> Self {
        let mut invalid = Self::default();
        invalid.add(problem);
        invalid
    }

    /// Records what is wrong with the argument, or the value inside one, called `name`.
    pub(crate) fn about(&mut self, name: &str, problem: impl fmt::Display) {
        self.add(&format!("`{}` {problem}", shorten(name, 200).escape_debug()));
    }

    pub(crate) fn add(&mut self, problem: &str) {
        let problem = shorten(problem, MAX_PROBLEM_BYTES);
        if self.problems.iter().any(|known| *known == problem) {
            return;
        }
        self.has_more = self.problems.len() == MAX_PROBLEMS;
        if !self.has_more {
            self.problems.push(problem.into());
        }
    }

    /// Whether further problems would go unreported, so that there is no point in looking for them.
    pub(crate) fn is_full(&self) -> bool {
        self.has_more
    }

    pub(crate) fn into_result(self) -> Result<(), Self> {
        if self.problems.is_empty() { Ok(()) } else { Err(self) }
    }
}

impl fmt::Display for InvalidArguments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Invalid arguments; nothing was sent. Fix these and call again:")?;
        self.problems.iter().try_for_each(|problem| write!(f, "\n- {problem}"))?;
        if self.has_more { f.write_str("\n- and more") } else { Ok(()) }
    }
}
