//! Doorward as the OAuth client of a source.

use serde_json::{Value, json};

use crate::{Base, oauth::path};

/// A parameter of the `Bearer` challenge in a `WWW-Authenticate` header (RFC 9110, section 11.6.1).
pub fn challenge_parameter(header: &str, wanted: &str) -> Option<String> {
    let (mut rest, mut is_bearer) = (header, false);
    loop {
        rest = rest.trim_start_matches([' ', '\t', ',']);
        let (word, after) = rest.split_at(rest.find([' ', '\t', ',', '=']).unwrap_or(rest.len()));
        let Some(after) = after.trim_start().strip_prefix('=') else {
            (rest, is_bearer) =
                (after, Some(word).filter(|it| !it.is_empty())?.eq_ignore_ascii_case("bearer"));
            continue;
        };
        let (value, after) = split_value(after.trim_start());
        if is_bearer && word.eq_ignore_ascii_case(wanted) {
            return Some(value);
        }
        rest = after;
    }
}

/// A token or a quoted string, and what follows it.
fn split_value(text: &str) -> (String, &str) {
    let Some(quoted) = text.strip_prefix('"') else {
        let (token, rest) = text.split_at(text.find([' ', '\t', ',']).unwrap_or(text.len()));
        return (token.to_owned(), rest);
    };
    let (mut value, mut letters) = (String::new(), quoted.chars());
    while let Some(letter) = letters.next().filter(|letter| *letter != '"') {
        value.extend(if letter == '\\' { letters.next() } else { Some(letter) });
    }
    (value, letters.as_str())
}

/// Each source has its own, so that one server cannot be given a code that another has issued (RFC 9700,
/// section 4.4.2.2).
pub fn callback_url(base: &Base, source: &str) -> String {
    url_of(base, path::LINK_CALLBACK, source)
}

/// Where the source's [`client_metadata`] is published, which is also its `client_id`.
pub fn document_url(base: &Base, source: &str) -> String {
    url_of(base, path::CLIENT_DOCUMENT, source)
}

/// RFC 7591, section 2.
pub fn client_metadata(base: &Base, source: &str) -> Value {
    let callback = callback_url(base, source);
    json!({
        "client_name": "Doorward",
        // Only a native client may be sent back to http on loopback.
        "application_type": if callback.starts_with("https:") { "web" } else { "native" },
        "redirect_uris": [callback],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    })
}

fn url_of(base: &Base, path: &str, source: &str) -> String {
    let source: String = url::form_urlencoded::byte_serialize(source.as_bytes()).collect();
    base.url(&format!("{path}/{}", source.replace('+', "%20")))
}
