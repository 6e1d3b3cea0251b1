//! `[lint.allow]`: the findings that an operator has accepted.

use doorward_catalog::glob;
use doorward_catalog::text::suggestion;
use globset::GlobMatcher;

use super::{LintSettings, RULES};
use crate::{Finding, Level};

pub(super) struct Allowances<'s> {
    entries: Vec<Entry<'s>>,
    errors: Vec<Finding>,
}

struct Entry<'s> {
    rule: &'s str,
    pattern: &'s str,
    glob: GlobMatcher,
    is_needed: bool,
}

impl<'s> Allowances<'s> {
    pub fn new(settings: &'s LintSettings) -> Self {
        let (mut entries, mut errors) = (Vec::new(), Vec::new());
        for (rule, patterns) in &settings.allow {
            if !RULES.contains(&rule.as_str()) {
                errors.push(finding(
                    Level::Error,
                    rule,
                    format!("there is no such rule{}", suggestion(rule, RULES)),
                ));
                continue;
            }
            for pattern in patterns {
                match glob(pattern) {
                    Ok(glob) => entries.push(Entry { rule, pattern, glob, is_needed: false }),
                    Err(cause) => errors.push(finding(Level::Error, rule, cause.to_string())),
                }
            }
        }
        Self { entries, errors }
    }

    /// A pattern over a tool covers `tool:field` too.
    pub fn accept(&mut self, rule: &str, subject: &str) -> bool {
        let tool = subject.split(':').next().unwrap_or(subject);
        let covers = |entry: &&mut Entry<'_>| {
            entry.rule == rule && [subject, tool].iter().any(|it| entry.glob.is_match(it))
        };
        self.entries.iter_mut().find(covers).map(|entry| entry.is_needed = true).is_some()
    }

    /// What is wrong with the table itself.
    pub fn finish(self) -> impl Iterator<Item = Finding> {
        let unneeded = self.entries.into_iter().filter(|entry| !entry.is_needed);
        let unneeded = unneeded
            .map(|it| finding(Level::Warning, it.rule, format!("`{}` is no longer needed", it.pattern)));
        self.errors.into_iter().chain(unneeded)
    }
}

fn finding(level: Level, rule: &str, cause: String) -> Finding {
    Finding::new(level, "allowance", format!("lint.allow.{rule}: {cause}"))
}
