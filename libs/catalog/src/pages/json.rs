//! Walks compact JSON as text, so that no number is rounded and no tree is built.

use doorward_json::Punctuation;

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

/// The children of an array or object.
pub fn children(container: &str) -> impl Iterator<Item = Child<'_>> {
    let (mut marks, mut start) = (Punctuation::of(container.as_bytes()), 1);
    marks.next();
    std::iter::from_fn(move || {
        let mut value_start = start;
        loop {
            match marks.next()? {
                (colon, b':') => value_start = colon + 1,
                (_, b'[' | b'{') => marks.skip_container(),
                (end, _) => {
                    let (key, value) = (container.get(start..value_start)?, container.get(value_start..end)?);
                    start = end + 1;
                    return (!value.is_empty()).then_some(Child { key, value });
                }
            }
        }
    })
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
