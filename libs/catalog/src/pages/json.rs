//! Walks compact JSON as text, so that no number is rounded and no tree is built.

use doorward_json::RawJson;
use serde::Deserialize;

/// An array's element, or an object's member.
#[derive(Clone, Copy)]
pub struct Child<'a> {
    /// With its quotes and colon. Empty in an array.
    pub key: &'a str,
    pub value: &'a str,
}

impl Child<'_> {
    /// With the comma that parts it from a neighbour.
    pub fn size(&self) -> usize {
        self.key.len() + self.value.len() + 1
    }
}

/// The children of an array or object. `None` stands for one that is malformed.
pub fn children(container: &str) -> impl Iterator<Item = Option<Child<'_>>> {
    let is_object = container.starts_with('{');
    let mut rest = container.get(1..).filter(|rest| rest.len() > 1);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let mut read = || {
            let (key, text) = text.split_at_checked(if is_object { value_length(text)? + 1 } else { 0 })?;
            let (value, text) = text.split_at_checked(value_length(text)?)?;
            rest = text.strip_prefix(',');
            (rest.is_some() || text.len() == 1).then_some(Child { key, value })
        };
        Some(read())
    })
}

fn value_length(text: &str) -> Option<usize> {
    Some(RawJson::deserialize(&mut serde_json::Deserializer::from_str(text)).ok()?.get().len())
}

/// The longest start of a string's `contents` that fits in `room` and ends between characters.
pub fn string_start(contents: &str, room: usize) -> &str {
    let mut end = 0;
    loop {
        let step = match &contents.as_bytes()[end..] {
            [] => break,
            // A surrogate pair is one character.
            [b'\\', b'u', b'd' | b'D', b'8' | b'9' | b'a' | b'b' | b'A' | b'B', _, _, b'\\', b'u', ..] => 12,
            [b'\\', b'u', ..] => 6,
            [b'\\', ..] => 2,
            _ => 1,
        };
        if end + step > room.min(contents.len()) {
            break;
        }
        end += step;
    }
    &contents[..contents.floor_char_boundary(end)]
}
