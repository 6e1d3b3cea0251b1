//! A file that an argument holds: as base64, as lines of text, or as a `data:` URL (RFC 2397), which can also give
//! its type and name.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::percent_decode_str;

/// Encoders wrap base64 at 60 symbols or more.
const SHORTEST_WRAP: usize = 60;

#[derive(Default)]
pub(super) struct File {
    pub bytes: Vec<u8>,
    pub media_type: Option<String>,
    pub name: Option<String>,
}

impl File {
    pub fn decode(argument: &str) -> Result<Self, String> {
        let Some((header, data)) = argument.strip_prefix("data:").and_then(|rest| rest.split_once(','))
        else {
            let bytes = if is_lines_of_text(argument) { argument.into() } else { base64(argument)? };
            return Ok(Self { bytes, ..Self::default() });
        };
        let mut parameters = header.split(';');
        Ok(Self {
            bytes: if header.ends_with(";base64") { base64(data)? } else { text(data) },
            media_type: parameters
                .next()
                .filter(|media| media.parse::<mime::Mime>().is_ok())
                .map(String::from),
            name: parameters
                .find_map(|parameter| parameter.strip_prefix("name="))
                .map(|name| percent_decode_str(name).decode_utf8_lossy().into_owned()),
        })
    }
}

/// Takes both alphabets, wrapped or not, padded or not.
fn base64(encoded: &str) -> Result<Vec<u8>, String> {
    let encoded = encoded.trim_end().trim_end_matches('=');
    if let Ok(bytes) = STANDARD_NO_PAD.decode(encoded) {
        return Ok(bytes);
    }
    let symbols = encoded.bytes().filter(|byte| !b"\r\n".contains(byte));
    let standard = symbols.map(|symbol| match symbol {
        b'-' => b'+',
        b'_' => b'/',
        symbol => symbol,
    });
    let bytes = STANDARD_NO_PAD.decode(standard.collect::<Vec<_>>());
    bytes.map_err(|_| "must be the file's content as base64, or its text after `data:,`".into())
}

/// Whether it has lines, and is neither wrapped base64 nor a damaged copy of some.
fn is_lines_of_text(argument: &str) -> bool {
    let is_base64 =
        |line: &str| line.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/-_=".contains(&byte));
    let lines: Vec<_> = argument.trim_end().lines().collect();
    let [first, ..] = lines[..] else { return false };
    let is_wrapped = || {
        lines.iter().all(|line| is_base64(line))
            && lines[..lines.len() - 1].iter().all(|line| line.len() == first.len() && line.len() % 4 == 0)
    };
    argument.contains('\n') && !is_wrapped() && !(first.len() >= SHORTEST_WRAP && is_base64(first))
}

/// Text that a URL could not hold was not percent-encoded, so a `%` in it stands for itself.
fn text(data: &str) -> Vec<u8> {
    let is_escape =
        |after: &str| after.as_bytes().get(..2).is_some_and(|it| it.iter().all(u8::is_ascii_hexdigit));
    let is_encoded = data.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"<>\\^`{|}".contains(&byte))
        && data.split('%').skip(1).all(is_escape);
    if is_encoded { percent_decode_str(data).collect() } else { data.into() }
}
