//! `WWW-Authenticate` (RFC 6750, section 3), from which a client finds its way in.

use doorward_protocol::{
    Site,
    oauth::{is_scope_token, path},
};
use http::{HeaderMap, HeaderValue, header};

use super::BearerError;
use crate::settings::Settings;

pub struct Challenger {
    site: Site,
    offers_oauth: bool,
}

impl Challenger {
    pub fn new(settings: &Settings) -> Self {
        Self { site: settings.site.clone(), offers_oauth: settings.oauth.enabled }
    }

    /// Adds the challenge to a response that carries a [`BearerError`] as an extension.
    pub fn complete<B>(&self, resource: &str, request: &HeaderMap, response: &mut http::Response<B>) {
        let Some(error) = response.extensions().get::<BearerError>() else { return };
        // Write tools are hidden from a read token, so a client that began with less would never ask for more.
        let usual = self.site.scopes();
        let (error, scopes) = match error {
            BearerError::NoToken => (None, usual),
            BearerError::Malformed => (Some("invalid_request"), usual),
            BearerError::Refused(_) => (Some("invalid_token"), usual),
            BearerError::InsufficientScope { scopes, .. } => (Some("insufficient_scope"), scopes.as_slice()),
        };
        let scopes: Vec<_> =
            scopes.iter().map(String::as_str).filter(|scope| is_scope_token(scope)).collect();
        let metadata = self.site.base_for(request).url(path::RESOURCE_METADATA) + resource;
        let parameters = [
            ("error", error),
            ("scope", Some(&scopes.join(" "))),
            ("resource_metadata", self.offers_oauth.then_some(&metadata)),
        ]
        .map(|(name, value)| Some(format!("{name}=\"{}\"", value?)));
        let challenge = format!("Bearer {}", parameters.into_iter().flatten().collect::<Vec<_>>().join(", "));
        let challenge = challenge.try_into().unwrap_or(HeaderValue::from_static("Bearer"));
        response.headers_mut().insert(header::WWW_AUTHENTICATE, challenge);
    }
}
