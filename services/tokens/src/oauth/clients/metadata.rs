//! What a client says about itself (RFC 7591, section 2), in a registration or in a document.

use doorward_json::Json;
use jsonwebtoken::{DecodingKey, jwk::Jwk};
use serde::Deserialize;
use url::Url;

use super::Client;
use crate::text;

/// Members that are not listed are ignored, and `null` counts as absent.
#[derive(Deserialize)]
pub struct Metadata {
    pub client_id: Option<String>,
    pub client_name: Option<String>,
    pub redirect_uris: Option<Vec<String>>,
    pub scope: Option<String>,
    pub token_endpoint_auth_method: Option<String>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
    grant_types: Option<Vec<String>>,
    response_types: Option<Vec<String>>,
    jwks: Option<Json>,
    jwks_uri: Option<String>,
}

impl Metadata {
    pub fn parse(json: &[u8]) -> Result<Self, String> {
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        if !json.trim_ascii_start().starts_with(b"{") {
            return Err("it is not a JSON object".to_owned());
        }
        serde_json::from_slice(json).map_err(|cause| cause.to_string())
    }

    /// The client's name and keys. Grants that this server lacks are passed over, as long as codes are among them.
    pub fn client(&self) -> Result<Client, String> {
        let lacks = |list: &Option<Vec<String>>, needed| {
            list.as_ref().is_some_and(|list| !list.is_empty() && !list.iter().any(|item| item == needed))
        };
        if lacks(&self.grant_types, "authorization_code") || lacks(&self.response_types, "code") {
            return Err("grant_types must include authorization_code, and response_types code".to_owned());
        }
        let jwks = self.jwks.as_ref().map(|Json(set)| set.to_string());
        let jwks_uri = self.jwks_uri.clone().filter(|uri| !uri.is_empty());
        check_keys(jwks.as_deref(), jwks_uri.as_deref())?;
        let name = display_name(self.client_name.as_deref().unwrap_or_default());
        Ok(Client { name, jwks, jwks_uri, ..Default::default() })
    }
}

/// Without the invisible characters by which a name could reorder the text around it.
fn display_name(name: &str) -> String {
    let is_invisible = |c| matches!(c, '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{61c}' | '\u{feff}');
    match text::clip(name.replace(is_invisible, "").trim()) {
        name if name.is_empty() => "Unnamed app".to_owned(),
        name => name,
    }
}

pub fn check_keys(jwks: Option<&str>, jwks_uri: Option<&str>) -> Result<(), String> {
    match (jwks, jwks_uri) {
        (Some(_), Some(_)) => Err("give jwks or jwks_uri, not both".to_owned()),
        (Some(jwks), None) if public_keys(jwks).is_empty() => Err("jwks holds no public key".to_owned()),
        (None, Some(uri)) if fetchable(uri).is_none() => Err("jwks_uri must be an https URL".to_owned()),
        _ => Ok(()),
    }
}

/// An https URL that has only one reading.
pub fn fetchable(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok().filter(|url| text.len() <= 1_000 && url.as_str() == text)?;
    let is_plain = url.fragment().is_none() && url.username().is_empty() && url.password().is_none();
    (url.scheme() == "https" && is_plain).then_some(url)
}

/// The keys of a JWK Set, each with its `kid`. Kinds that are not understood are passed over (RFC 7517, section 5).
pub fn public_keys(jwks: &str) -> Vec<(Option<String>, DecodingKey)> {
    const MAX_KEYS: usize = 16;

    let set = doorward_json::parse(jwks).unwrap_or_default();
    let keys =
        set["keys"].as_array().into_iter().flatten().filter(|key| key["kty"] != "oct" && key["use"] != "enc");
    let read = |key| {
        let key = Jwk::deserialize(key).ok()?;
        Some((key.common.key_id.clone(), DecodingKey::from_jwk(&key).ok()?))
    };
    keys.filter_map(read).take(MAX_KEYS).collect()
}
