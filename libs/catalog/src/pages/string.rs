//! Cuts a JSON string between its characters.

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
