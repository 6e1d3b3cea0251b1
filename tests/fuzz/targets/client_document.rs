//! The document that an OAuth client publishes about itself. Nothing is fetched.

use serde_json::Value;

use crate::oauth::assert_safe_redirect;

const ID: &str = "https://app.example/client.json";

pub fn parse(input: &[u8]) -> Option<()> {
    let client = doorward_tokens::parse_client_document(ID, input).ok()?;
    assert!(client.secret_hash.is_none() && !client.pre_approved && client.role.is_none());
    assert!(client.public || client.jwks.is_some() || client.jwks_uri.is_some());
    assert!(client.jwks_uri.is_none_or(|uri| uri.starts_with("https://")));
    let is_hidden = |letter: char| letter.is_control() || ('\u{202a}'..='\u{202e}').contains(&letter);
    assert!(!client.name.trim().is_empty() && !client.name.contains(is_hidden), "{:?}", client.name);

    let document = doorward_json::parse(input).ok()?;
    assert_eq!(document["client_id"], ID);
    for uri in client.redirect_uris.split(' ') {
        assert_safe_redirect(uri);
        assert!(document["redirect_uris"].as_array().unwrap().contains(&Value::from(uri)), "{uri}");
    }
    Some(())
}
