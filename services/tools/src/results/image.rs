//! Recognises the images that models take. Their providers refuse a whole conversation that holds any other, or one
//! that is mislabelled, damaged or too large.

use memchr::memmem;

/// 5 MB as base64, which is Anthropic's limit.
const MAX_BYTES: usize = 3_750_000;

pub const MEDIA_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// The true type of a file that begins and ends as one of [`MEDIA_TYPES`] must.
pub fn media_type(file: &[u8]) -> Option<&'static str> {
    let [png, jpeg, gif, webp] = MEDIA_TYPES;
    let has = |part: &[u8]| memmem::rfind(file, part).is_some();
    match file {
        _ if file.starts_with(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR") => has(b"\0\0\0\0IEND").then_some(png),
        [0xff, 0xd8, 0xff, ..] => {
            // An embedded thumbnail ends too, but before the last scan begins.
            let last_scan = memmem::rfind(file, b"\xff\xda").unwrap_or_default();
            memmem::find(&file[last_scan..], b"\xff\xd9").map(|_| jpeg)
        }
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => {
            file.trim_ascii_end().ends_with(b";").then_some(gif)
        }
        [b'R', b'I', b'F', b'F', a, b, c, d, b'W', b'E', b'B', b'P', b'V', b'P', b'8', ..] => {
            (u32::from_le_bytes([*a, *b, *c, *d]) as usize <= file.len() - 8).then_some(webp)
        }
        _ => None,
    }
}

pub fn is_small_enough(file: &[u8]) -> bool {
    file.len() <= MAX_BYTES
}
