//! Looking into JSON without building a tree of it.

use std::{borrow::Cow, fmt, marker::PhantomData};

use doorward_json::RawJson;
use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, SeqAccess, Visitor, value::MapAccessDeserializer},
};

/// A member that is left unparsed. Absent and `null` are both `None`.
pub type Raw<'a> = Option<RawJson<'a>>;

/// The member's text, if it is a string.
pub fn text(member: Raw<'_>) -> Option<Cow<'_, str>> {
    let json = member?.get();
    let inner = json.strip_prefix('"')?.strip_suffix('"')?;
    if inner.contains('\\') { serde_json::from_str(json).ok().map(Cow::Owned) } else { Some(inner.into()) }
}

pub fn is_object(value: RawJson<'_>) -> bool {
    value.get().starts_with('{')
}

/// For a member whose `null` differs from its absence.
pub fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Raw<'de>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

/// Whether arrays and objects nest more than `limit` deep. serde_json does not check what it leaves unparsed.
pub fn is_deeper_than(limit: usize, mut json: &[u8]) -> bool {
    let mut depth = 0_usize;
    while let Some((byte, rest)) = json.split_first() {
        json = rest;
        match byte {
            b'[' | b'{' if depth == limit => return true,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            b'"' => json = after_string(json).unwrap_or_default(),
            _ => {}
        }
    }
    false
}

fn after_string(mut json: &[u8]) -> Option<&[u8]> {
    loop {
        match json.split_at(memchr::memchr2(b'"', b'\\', json)?).1 {
            [b'"', rest @ ..] => return Some(rest),
            escape => json = escape.get(2..)?,
        }
    }
}

/// A struct that must be written as an object. serde would also take its fields from an array.
#[derive(Default)]
pub struct Object<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Members<T> {
            type Value = T;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<T, A::Error> {
                T::deserialize(MapAccessDeserializer::new(members))
            }
        }

        deserializer.deserialize_map(Members(PhantomData)).map(Self)
    }
}

/// For a member that is an object, where `null` means an empty one.
pub fn object<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::<Object<T>>::deserialize(deserializer)?.unwrap_or_default().0)
}

/// The elements of an array, or `None` if there are more than `MAX`.
pub struct AtMost<'a, const MAX: usize>(pub Option<Vec<RawJson<'a>>>);

impl<'de, const MAX: usize> Deserialize<'de> for AtMost<'de, MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Elements(usize);

        impl<'de> Visitor<'de> for Elements {
            type Value = Option<Vec<RawJson<'de>>>;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("an array")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Self::Value, A::Error> {
                let mut elements = Vec::new();
                while let Some(element) = array.next_element()? {
                    if elements.len() == self.0 {
                        return IgnoredAny.visit_seq(array).map(|_| None);
                    }
                    elements.push(element);
                }
                Ok(Some(elements))
            }
        }

        deserializer.deserialize_seq(Elements(MAX)).map(Self)
    }
}
