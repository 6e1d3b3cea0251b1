//! One thing that is wrong with a value, in words that never repeat the value.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind;
use serde_json::Value;

use super::{Keywords, Types, list, properties};
use crate::text::{shorten, suggestion};

const MAX_OPTIONS_SHOWN: usize = 40;

#[derive(Clone, PartialEq)]
pub(crate) struct Violation {
    pub(super) kind: Kind,
    /// How many fields and items lead to it.
    pub(super) depth: usize,
    path: String,
    /// Follows the name: "is required".
    pub message: String,
}

/// What helps to tell which alternative of a union was meant.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    WrongType(Types),
    /// Not the one value that is allowed.
    WrongTag,
    Missing,
    Unknown,
    Other,
}

impl Violation {
    /// `tags[0].name`; empty for the value as a whole.
    pub fn path(&self) -> &str {
        self.path.strip_prefix('.').unwrap_or(&self.path)
    }

    pub(super) fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, depth: 0, path: String::new(), message: message.into() }
    }

    pub(super) fn mismatch() -> Self {
        Self::new(Kind::Other, "does not match its schema")
    }

    pub(super) fn wrong_type(wanted: Types, value: &Value) -> Self {
        let (names, given) = (wanted.names().join(" or "), Types::of(value).names().concat());
        Self::new(Kind::WrongType(wanted), format!("must be of type {names}, not {given}"))
    }

    pub(super) fn unknown_field(name: &str, schema: &Keywords) -> Self {
        let known = properties(schema).map(|(known, _)| known.as_str()).filter(|known| *known != name);
        Self::new(Kind::Unknown, format!("is not a known field{}", suggestion(name, known))).in_field(name)
    }

    pub(super) fn needs_one_of(choices: &[String]) -> Self {
        Self::new(Kind::Other, format!("needs one of: {}", shorten(&choices.join("; "), 400)))
    }

    /// Puts into words an error about `value` that one of `schema`'s own keywords raised.
    pub(super) fn from_error(error: &ValidationError<'_>, schema: &Keywords, value: &Value) -> Self {
        let is_own = error.instance_path().is_empty();
        let violation = match error.kind() {
            ValidationErrorKind::Type { .. } if error.schema_path().as_str() == "/type" => {
                Self::wrong_type(schema.get("type").map_or(Types::ANY, Types::named), value)
            }
            ValidationErrorKind::Required { property } => {
                Self::new(Kind::Missing, "is required").in_field(property.as_str().unwrap_or_default())
            }
            ValidationErrorKind::Constant { expected_value } => {
                Self::not_among(&[Value::clone(expected_value)])
            }
            ValidationErrorKind::Enum { options } => {
                Self::not_among(options.as_array().map_or(&[], Vec::as_slice))
            }
            ValidationErrorKind::OneOfNotValid { .. } if is_own && schema.contains_key("oneOf") => {
                let names = |one: &Keywords| {
                    list(one, "required")
                        .iter()
                        .filter_map(Value::as_str)
                        .map(|name| format!("`{name}`"))
                        .collect::<Vec<_>>()
                };
                let choices = list(schema, "oneOf").iter().filter_map(Value::as_object);
                Self::needs_one_of(&choices.map(|one| names(one).join(" and ")).collect::<Vec<_>>())
            }
            ValidationErrorKind::OneOfMultipleValid { .. } => {
                Self::new(Kind::Other, "has fields that exclude each other; give only one of them")
            }
            _ => Self::new(
                Kind::Other,
                format!("is invalid: {}", shorten(&error.masked_with("it").to_string(), 400)),
            ),
        };
        error
            .instance_path()
            .iter()
            .rev()
            .fold(violation, |violation, step| violation.in_field(&step.to_string()))
    }

    fn not_among(options: &[Value]) -> Self {
        if let [only] = options {
            return Self::new(Kind::WrongTag, format!("must be {only}"));
        }
        let shown = Value::from(&options[..options.len().min(MAX_OPTIONS_SHOWN)]);
        let more = if options.len() > MAX_OPTIONS_SHOWN { " and others" } else { "" };
        Self::new(Kind::Other, format!("must be one of {shown}{more}"))
    }

    pub(super) fn in_field(self, name: &str) -> Self {
        Self { path: format!(".{}{}", shorten(name, 64), self.path), depth: self.depth + 1, ..self }
    }

    pub(super) fn in_item(self, index: usize) -> Self {
        Self { path: format!("[{index}]{}", self.path), depth: self.depth + 1, ..self }
    }
}
