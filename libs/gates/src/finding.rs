//! What a gate has to say.

use std::fmt;

use serde::Serialize;

/// How much a finding matters. An error fails its gate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    Warning,
    Notice,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One error, change or remark.
#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub level: Level,
    /// The rule that was broken, or the class of a change.
    pub code: &'static str,
    /// The tool, route or action that it is about; none if it is about the surface as a whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    pub message: String,
    /// TOML that fixes it: a table's header, and the line to put under it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<Box<str>>,
    /// Relative to the configuration; none if the configuration itself is the place to look.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Box<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
}

impl Finding {
    pub fn new(level: Level, code: &'static str, message: impl ToString) -> Self {
        Self { level, code, subject: None, message: message.to_string(), fix: None, file: None, line: None }
    }

    pub fn error(code: &'static str, message: impl ToString) -> Self {
        Self::new(Level::Error, code, message)
    }

    pub(super) fn about(self, subject: impl ToString) -> Self {
        Self { subject: Some(subject.to_string()), ..self }
    }

    /// `line` goes under `[section.name]`.
    pub(super) fn fixed_by(self, section: &str, name: &str, line: impl fmt::Display) -> Self {
        let is_bare = name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
        let name = if is_bare { name.to_owned() } else { quoted(name) };
        Self { fix: Some(format!("[{section}.{name}]\n{line}").into()), ..self }
    }

    pub(super) fn in_file(self, file: &str) -> Self {
        Self { file: Some(file.into()), ..self }
    }

    pub(super) fn at(self, place: Option<&Place>) -> Self {
        Self {
            file: place.map(|place| place.file.as_str().into()),
            line: place.map(|place| place.line),
            ..self
        }
    }
}

/// As a TOML string, which escapes all that JSON does, and DEL.
pub(super) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\u{7f}', "\\u007F")
}

/// A line of a file.
#[derive(Debug, Clone)]
pub(super) struct Place {
    pub file: String,
    pub line: usize,
}
