//! JSON, with two differences from `serde_json`'s own reading. A key that is repeated with another value is refused,
//! since it would silently replace an operation or a field. And collections get no spare capacity, which a large
//! document of small objects would pay for many times over.

use std::fmt;

use doorward_json::Key;
use serde::Deserialize;
use serde::de::{Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::parse::{SyntaxError, duplicate_key};

pub(super) fn parse(text: &str) -> Result<Value, SyntaxError> {
    serde_json::from_str(text).map(|Exact(value)| value).map_err(|error| {
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        SyntaxError { line: error.line(), column: error.column(), cause: cause.to_owned() }
    })
}

struct Exact(Value);

impl<'de> Deserialize<'de> for Exact {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Builder).map(Self)
    }
}

struct Builder;

macro_rules! scalars {
    ($($visit:ident($scalar:ty)),*) => {
        $(fn $visit<E>(self, scalar: $scalar) -> Result<Value, E> { Ok(scalar.into()) })*
    };
}

impl<'de> Visitor<'de> for Builder {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    scalars!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(Exact(item)) = access.next_element()? {
            items.push(item);
        }
        items.shrink_to_fit();
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(key) = access.next_key()? {
            let Key::Member(key) = key else {
                return access.next_value::<String>()?.parse().map(Value::Number).map_err(A::Error::custom);
            };
            let Exact(value) = access.next_value()?;
            if fields.get(&key).is_some_and(|earlier| *earlier != value) {
                return Err(A::Error::custom(duplicate_key(&key)));
            }
            fields.insert(key, value);
        }
        let mut exact = Map::with_capacity(fields.len());
        exact.extend(fields);
        Ok(exact.into())
    }
}
