//! Finds a credential in a reply. Many APIs repeat it: in a link, a list of keys, or a copy of the request.

use bytes::Bytes;
use memchr::memmem;
use secrecy::{ExposeSecret, SecretString};

pub const MASK: &str = "[credential]";
/// Shorter values, such as a version header's, would match innocent text.
pub const SHORTEST_SECRET: usize = 8;
/// A run of only letters, or only digits, that is this long is no ordinary word or number.
const LONGEST_WORD: usize = 20;
/// Even an error is not searched for a value that is shorter.
const SHORTEST_WORD: usize = 4;

/// The texts that give a credential away. A match must be beyond doubt, since it changes the API's data.
#[derive(Clone, Default)]
pub struct SecretMasker(Vec<Pattern>);

#[derive(Clone)]
struct Pattern {
    text: SecretString,
    /// Present if the text could be ordinary data. It then counts only as a whole word after this one.
    label: Option<String>,
}

impl SecretMasker {
    /// `label` is what the request has before the secret: a scheme, or the name of a header or a parameter.
    pub fn add(&mut self, label: &str, secret: &str) {
        let is_all = |kind: fn(&u8) -> bool| secret.as_bytes().iter().all(kind);
        let is_word =
            secret.len() < LONGEST_WORD && (is_all(u8::is_ascii_alphabetic) || is_all(u8::is_ascii_digit));
        let label = (is_word || secret.len() < SHORTEST_SECRET).then(|| label.to_owned());
        let spellings = spellings(secret).into_iter().filter(|text| !text.is_empty());
        self.0.extend(spellings.map(|text| Pattern { text: text.into(), label: label.clone() }));
    }

    pub fn mask(&self, body: &mut Bytes) {
        for Pattern { text, label } in &self.0 {
            let counts = |before: &[u8], after: &[u8]| {
                label.as_ref().is_none_or(|label| ends_in_label(before, label) && !continues(after.first()))
            };
            if let Some(masked) = masked(body, text.expose_secret(), counts) {
                *body = masked.into();
            }
        }
    }

    /// An error is no data, so there a short secret needs no label, unless it could be a word or a number.
    pub fn mask_short_ones(&self, error: String) -> String {
        let is_telling = |text: &&str| {
            (SHORTEST_WORD..SHORTEST_SECRET).contains(&text.len())
                && !text.chars().all(char::is_alphabetic)
                && text.parse::<f64>().is_err()
        };
        let is_whole = |before: &[u8], after: &[u8]| !ends_in_word(before) && !continues(after.first());
        let texts = self.0.iter().map(|pattern| pattern.text.expose_secret());
        texts.filter(is_telling).fold(error, |error, text| {
            masked(error.as_bytes(), text, is_whole)
                .and_then(|it| String::from_utf8(it).ok())
                .unwrap_or(error)
        })
    }
}

/// `None` if nothing changes. `counts` is given what comes before and after a match.
fn masked(body: &[u8], secret: &str, counts: impl Fn(&[u8], &[u8]) -> bool) -> Option<Vec<u8>> {
    let (mut masked, mut copied) = (Vec::new(), 0);
    for start in memmem::find_iter(body, secret) {
        if counts(&body[..start], &body[start + secret.len()..]) {
            masked.extend([&body[copied..start], MASK.as_bytes()].into_iter().flatten());
            copied = start + secret.len();
        }
    }
    (copied > 0).then(|| [&masked, &body[copied..]].concat())
}

fn continues(neighbour: Option<&u8>) -> bool {
    neighbour.is_some_and(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte))
}

/// The last letter of a JSON escape begins no word.
fn ends_in_word(text: &[u8]) -> bool {
    continues(text.last()) && !matches!(text, [.., b'\\', b'n' | b'r' | b't'] | [.., b'\\', b'u', _, _, _, _])
}

/// As in `Bearer `, `key=`, `X-Key: ` and `"x-key": ["`.
fn ends_in_label(text: &[u8], label: &str) -> bool {
    const LONGEST_GAP: usize = 64;
    let is_gap = |byte: &&u8| byte.is_ascii_whitespace() || br#""':=[\"#.contains(byte);
    let (text, gap) =
        text.split_at(text.len() - text.iter().rev().take(LONGEST_GAP).take_while(is_gap).count());
    let Some((before, word)) = text.split_at_checked(text.len().wrapping_sub(label.len())) else {
        return false;
    };
    // A mask in place of a JSON number or boolean would leave the reply unreadable.
    let is_unquoted_json = gap.contains(&b'"') && !gap.ends_with(b"\"");
    !gap.is_empty()
        && !is_unquoted_json
        && word.eq_ignore_ascii_case(label.as_bytes())
        && !ends_in_word(before)
}

/// Whether a header's name says that it holds a credential, and not a version or a tenant that replies repeat.
pub fn names_a_credential(header: &str) -> bool {
    let header = header.to_ascii_lowercase();
    ["auth", "authorization", "cookie", "key", "password", "secret", "token"]
        .iter()
        .any(|end| header.ends_with(end))
}

/// A secret as it is, as a URL holds it, and as the common JSON writers quote it.
pub fn spellings(secret: &str) -> Vec<String> {
    if secret.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)) {
        return vec![secret.to_owned()];
    }
    let quoted = secret.replace('\\', "\\\\").replace('"', "\\\"");
    let escaping = |marks: &str, escape: fn(u32) -> String| {
        marks.chars().fold(quoted.clone(), |text, mark| text.replace(mark, &escape(mark.into())))
    };
    let mut spellings = vec![
        url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
        // PHP, Go, Gson and .NET.
        quoted.replace('/', "\\/"),
        escaping("<>&", |code| format!("\\u{code:04x}")),
        escaping("<>&'=", |code| format!("\\u{code:04x}")),
        escaping("<>&'+", |code| format!("\\u{code:04X}")),
        quoted.clone(),
        secret.to_owned(),
    ];
    // Longest first, in case one holds another.
    spellings.sort_by(|one, other| (other.len(), other).cmp(&(one.len(), one)));
    spellings.dedup();
    spellings
}
