//! JSON, with two differences from `serde_json`'s own reading. A key that is repeated with another value is refused,
//! since it would silently replace an operation or a field. And collections get no spare capacity, which a large
//! document of small objects would pay for many times over.

use std::fmt;

use doorward_json::Key;
use serde::Deserialize;
use serde::de::{Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::parse::{SyntaxError, duplicate_key};

/// Most mappings are small, and looking through their keys is faster than hashing each one twice.
const MAX_SCANNED_FIELDS: usize = 32;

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
        let (mut first, mut rest) = (Vec::<(String, Value)>::new(), Map::new());
        while let Some(key) = access.next_key()? {
            let Key::Member(key) = key else {
                return access.next_value::<String>()?.parse().map(Value::Number).map_err(A::Error::custom);
            };
            let Exact(value) = access.next_value()?;
            let earlier = first.iter().find(|(name, _)| *name == key).map(|(_, earlier)| earlier);
            match earlier.or_else(|| rest.get(&key)).map(|earlier| *earlier == value) {
                Some(false) => return Err(A::Error::custom(duplicate_key(&key))),
                Some(true) => {}
                None if first.len() < MAX_SCANNED_FIELDS => first.push((key, value)),
                None => _ = rest.insert(key, value),
            }
        }
        let mut exact = Map::with_capacity(first.len() + rest.len());
        exact.extend(first.into_iter().chain(rest));
        Ok(exact.into())
    }
}
