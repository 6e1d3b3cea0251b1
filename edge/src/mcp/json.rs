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
pub fn is_deeper_than(limit: usize, json: &[u8]) -> bool {
    // Most requests do not even have that many brackets.
    memchr::memchr2_iter(b'[', b'{', json).nth(limit).is_some()
        && doorward_json::Punctuation::of(json).depth() > limit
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
