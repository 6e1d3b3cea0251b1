//! Which kinds of JSON value a schema allows.

use std::ops::{BitAnd, BitOr};

use serde_json::Value;

use super::number::plain_integer;
use super::{Keywords, MAX_UNIONS, Schemas, list};

/// A set of JSON types.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Types(u8);

impl Types {
    pub const NONE: Self = Self(0);
    pub const STRING: Self = Self(1);
    pub const INTEGER: Self = Self(2);
    pub const NUMBER: Self = Self(2 | 4);
    pub const BOOLEAN: Self = Self(8);
    pub const OBJECT: Self = Self(16);
    pub const ARRAY: Self = Self(32);
    pub const NULL: Self = Self(64);
    pub const ANY: Self = Self(127);

    const NAMES: [(Self, &str); 7] = [
        (Self::STRING, "string"),
        (Self::NUMBER, "number"),
        (Self::INTEGER, "integer"),
        (Self::BOOLEAN, "boolean"),
        (Self::OBJECT, "object"),
        (Self::ARRAY, "array"),
        (Self::NULL, "null"),
    ];

    /// What programming languages call them.
    const ALIASES: [(Self, &str); 6] = [
        (Self::INTEGER, "int"),
        (Self::INTEGER, "long"),
        (Self::NUMBER, "float"),
        (Self::NUMBER, "double"),
        (Self::BOOLEAN, "bool"),
        (Self::STRING, "str"),
    ];

    /// Reads the value of a `type` keyword. A name that JSON Schema lacks rules nothing out.
    pub fn named(names: &Value) -> Self {
        match names {
            Value::Array(names) => names.iter().map(Self::named).reduce(Self::bitor).unwrap_or(Self::ANY),
            Value::Null => Self::NULL,
            Value::String(name) if name == "file" => Self::STRING,
            Value::String(name) => {
                let mut names = Self::NAMES.iter().chain(&Self::ALIASES);
                let known = names.find(|(_, known)| known.eq_ignore_ascii_case(name.trim()));
                known.map_or(Self::ANY, |(types, _)| *types)
            }
            _ => Self::ANY,
        }
    }

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(number) if number.as_str().contains(['.', 'e', 'E']) => Self::NUMBER,
            Value::Number(_) => Self::INTEGER,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    /// Whether `value` has one of these types. JSON Schema counts `5.0` as an integer.
    pub fn admits(self, value: &Value) -> bool {
        let is_whole = || value.as_number().and_then(plain_integer).is_some();
        self.contains(Self::of(value)) || (self.contains(Self::INTEGER) && is_whole())
    }

    pub fn contains(self, other: Self) -> bool {
        self & other == other
    }

    /// Whether this is `other`, with or without null.
    pub fn is_only(self, other: Self) -> bool {
        self | Self::NULL == other | Self::NULL
    }

    pub fn names(self) -> Vec<&'static str> {
        let is_implied = |types| types == Self::INTEGER && self.contains(Self::NUMBER);
        let named = Self::NAMES.iter().filter(|(types, _)| self.contains(*types) && !is_implied(*types));
        named.map(|(_, name)| *name).collect()
    }

    /// As the value of a `type` keyword.
    pub fn to_value(self) -> Value {
        match self.names().as_slice() {
            [name] => (*name).into(),
            names => names.into(),
        }
    }
}

impl BitOr for Types {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Types {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Schemas {
    /// Every type that `schema` may allow.
    pub fn types(&self, schema: &Value) -> Types {
        self.types_of(&self.parts(&[schema]))
    }

    pub(super) fn types_of(&self, parts: &[&Keywords]) -> Types {
        self.types_within(parts, &mut { MAX_UNIONS })
    }

    fn types_within(&self, parts: &[&Keywords], unions_left: &mut usize) -> Types {
        let mut types = stated_types(parts);
        for alternatives in parts.iter().map(|part| list(part, "anyOf")) {
            if !alternatives.is_empty() && *unions_left > 0 {
                *unions_left -= 1;
                let each = alternatives.iter().map(|one| self.types_within(&self.parts(&[one]), unions_left));
                types = types & each.fold(Types::NONE, Types::bitor);
            }
        }
        types
    }

    /// `schema`, with the `type` that its author left out beside `properties` or `items`.
    pub fn typed(&self, mut schema: Value) -> Value {
        let parts = self.parts(&[&schema]);
        if let Some(implied) = implied_type(&parts)
            && self.types_of(&parts) == Types::ANY
            && !parts.iter().any(|part| part.contains_key("type"))
        {
            schema["type"] = implied.into();
        }
        schema
    }
}

pub(super) fn implied_type(parts: &[&Keywords]) -> Option<&'static str> {
    let has = |keyword| parts.iter().any(|part| part.contains_key(keyword));
    (has("properties") || has("additionalProperties")).then_some("object").or(has("items").then_some("array"))
}

/// What the `type` keywords of `parts` agree on.
pub(super) fn stated_types(parts: &[&Keywords]) -> Types {
    parts.iter().filter_map(|part| part.get("type")).map(Types::named).fold(Types::ANY, Types::bitand)
}
