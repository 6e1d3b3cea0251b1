//! The parts of OAuth's wire format that both the edge and the tokens service speak.

use std::{borrow::Cow, collections::BTreeMap};

use doorward_proto::tokens::v1::{OauthError, OauthErrorCode};

/// Relative to a [`Base`](crate::Base).
pub mod path {
    pub const AUTHORIZE: &str = "/oauth/authorize";
    pub const TOKEN: &str = "/oauth/token";
    pub const REGISTER: &str = "/oauth/register";
    pub const REVOKE: &str = "/oauth/revoke";
    pub const INTROSPECT: &str = "/oauth/introspect";
    pub const LINKED_ACCOUNTS: &str = "/linked-accounts";
    /// Followed by the name of a source.
    pub const LINK_CALLBACK: &str = "/linked-accounts/callback";
    /// Followed by the name of a source.
    pub const CLIENT_DOCUMENT: &str = "/linked-accounts/client";
    pub const JWKS: &str = "/.well-known/jwks.json";
    pub const SERVER_METADATA: &str = "/.well-known/oauth-authorization-server";
    pub const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";
}

/// The grant type of RFC 7523, section 2.1.
pub const JWT_BEARER: &str = "urn:ietf:params:oauth:grant-type:jwt-bearer";

/// What a client may sign an assertion with.
pub const ASSERTION_ALGORITHMS: [&str; 9] =
    ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "EdDSA"];

/// RFC 6749, section 3.3. Anything else could break out of a quoted string.
pub fn is_scope_token(scope: &str) -> bool {
    !scope.is_empty() && scope.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'"' && byte != b'\\')
}

/// The parameters of a query or a form. One without a value counts as absent (RFC 6749, section 3.1).
pub struct Form<'a>(BTreeMap<Cow<'a, str>, Vec<Cow<'a, str>>>);

/// The name of a parameter that was sent with different values.
#[derive(Clone, Copy, Debug)]
pub struct RepeatedParameterError(pub &'static str);

impl<'a> Form<'a> {
    pub fn parse(encoded: &'a [u8]) -> Self {
        let mut parameters = BTreeMap::<_, Vec<_>>::new();
        for (name, value) in url::form_urlencoded::parse(encoded).filter(|(_, value)| !value.is_empty()) {
            parameters.entry(name).or_default().push(value);
        }
        Self(parameters)
    }

    pub fn get(&self, name: &'static str) -> Result<Option<&str>, RepeatedParameterError> {
        let mut values = self.all(name);
        let first = values.next();
        if values.all(|value| Some(value) == first) { Ok(first) } else { Err(RepeatedParameterError(name)) }
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.get(name).into_iter().flatten().map(AsRef::as_ref)
    }
}

impl From<RepeatedParameterError> for OauthError {
    fn from(RepeatedParameterError(name): RepeatedParameterError) -> Self {
        Self::new(OauthErrorCode::InvalidRequest, format!("Send {name} only once."))
    }
}
