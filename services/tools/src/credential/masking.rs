//! Finds a credential in a reply. Many APIs repeat it: in a link, a list of keys, or a copy of the request.

use bytes::Bytes;
use memchr::memmem;
use secrecy::{ExposeSecret, SecretString};

pub const MASK: &str = "[credential]";
/// Shorter values, such as a version header's, would match innocent text.
pub const SHORTEST_SECRET: usize = 8;
/// A run of only letters, or only digits, that is this long is no ordinary word or number.
const LONGEST_WORD: usize = 20;

/// The texts that give a credential away. A match must be beyond doubt, since it changes the API's data.
#[derive(Clone, Default)]
pub struct SecretMasker(Vec<Pattern>);

#[derive(Clone)]
struct Pattern {
    text: SecretString,
    /// How much of its start is not secret.
    lead: usize,
}

impl SecretMasker {
    /// A secret that could be an ordinary word counts only after `lead`, which is what the request has before it.
    pub fn add(&mut self, lead: &str, secret: &str) {
        let is_all = |kind: fn(&u8) -> bool| secret.as_bytes().iter().all(kind);
        let is_word =
            secret.len() < LONGEST_WORD && (is_all(u8::is_ascii_alphabetic) || is_all(u8::is_ascii_digit));
        if secret.len() < SHORTEST_SECRET || (is_word && lead.is_empty()) {
            return;
        }
        let lead = if is_word { lead } else { "" };
        let pattern = |spelling| Pattern { text: format!("{lead}{spelling}").into(), lead: lead.len() };
        self.0.extend(spellings(secret).into_iter().map(pattern));
    }

    pub fn mask(&self, body: &mut Bytes) {
        for Pattern { text, lead } in &self.0 {
            let text = text.expose_secret();
            let (mut masked, mut copied) = (Vec::new(), 0);
            for start in memmem::find_iter(body, text) {
                masked.extend_from_slice(&body[copied..start + lead]);
                masked.extend_from_slice(MASK.as_bytes());
                copied = start + text.len();
            }
            if copied > 0 {
                masked.extend_from_slice(&body[copied..]);
                *body = masked.into();
            }
        }
    }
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
