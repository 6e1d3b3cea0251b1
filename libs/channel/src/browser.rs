//! The credentials of someone at a browser or with an admin token, and how a service learns who that is.

use doorward_proto::{
    PERSONAL_TOKEN_PREFIX, RpcRequest,
    tokens::v1::{Actor, IdentifyRequest, SignInError, sign_in_service_client::SignInServiceClient},
};
use http::{HeaderMap, header};
use tonic::{
    Status,
    metadata::{MetadataMap, MetadataValue},
};

use crate::Channel;

const COOKIE: &str = "doorward-cookie-bin";
const CSRF_TOKEN: &str = "doorward-csrf-bin";
const ADMIN_TOKEN: &str = "doorward-admin-token";

/// What a browser sent. Only the tokens service can tell whose they are.
#[derive(Clone, Default)]
pub struct UserCredentials {
    pub cookie: String,
    /// Empty unless the browser sent a form.
    pub csrf_token: String,
    /// In place of both, for a method that accepts one. If there is one, such a method looks at nothing else.
    pub admin_token: String,
}

impl UserCredentials {
    pub fn of(metadata: &MetadataMap) -> Self {
        let text = |key| String::from_utf8(metadata.get_bin(key)?.to_bytes().ok()?.into()).ok();
        let given = metadata.get(ADMIN_TOKEN).and_then(|it| it.to_str().ok()).filter(|it| !it.is_empty());
        Self {
            cookie: text(COOKIE).unwrap_or_default(),
            csrf_token: text(CSRF_TOKEN).unwrap_or_default(),
            admin_token: given.or_else(|| personal_bearer(metadata.as_ref())).unwrap_or_default().to_owned(),
        }
    }

    /// `None` unless the request has a personal token.
    pub fn of_bearer(headers: &HeaderMap) -> Option<Self> {
        Some(Self { admin_token: personal_bearer(headers)?.to_owned(), ..Self::default() })
    }

    pub(crate) fn to_headers(&self) -> HeaderMap {
        let mut metadata = MetadataMap::new();
        for (key, text) in [(COOKIE, &self.cookie), (CSRF_TOKEN, &self.csrf_token)] {
            let mut value = MetadataValue::from_bytes(text.as_bytes());
            value.set_sensitive(true);
            metadata.insert_bin(key, value);
        }
        if let (false, Ok(mut value)) =
            (self.admin_token.is_empty(), MetadataValue::try_from(&self.admin_token))
        {
            value.set_sensitive(true);
            metadata.insert(ADMIN_TOKEN, value);
        }
        metadata.into_headers()
    }
}

/// The bearer in `Authorization`, if it has the form of a personal token.
pub fn personal_bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    Some(token.trim())
        .filter(|token| scheme.eq_ignore_ascii_case("bearer") && token.starts_with(PERSONAL_TOKEN_PREFIX))
}

/// What a call does for its actor. Only a form that the person sent can change anything.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    Read,
    Change,
}

impl Intent {
    /// As the RPC declares it in its `.proto` file.
    pub fn of<T: RpcRequest>(_: &tonic::Request<T>) -> Self {
        if T::CHANGES_STATE { Self::Change } else { Self::Read }
    }
}

/// The person at the browser for which the call with this `metadata` is made, according to the `tokens` service.
pub async fn actor(tokens: &Channel, metadata: &MetadataMap, intent: Intent) -> Result<Actor, Status> {
    identify(
        tokens,
        metadata,
        IdentifyRequest { read_only: intent == Intent::Read, accepts_admin_token: false },
    )
    .await
}

/// Like [`actor`], but to read, an admin token will do.
pub async fn administrator(
    tokens: &Channel,
    metadata: &MetadataMap,
    intent: Intent,
) -> Result<Actor, Status> {
    let read_only = intent == Intent::Read;
    identify(tokens, metadata, IdentifyRequest { read_only, accepts_admin_token: read_only }).await
}

async fn identify(
    tokens: &Channel,
    metadata: &MetadataMap,
    request: IdentifyRequest,
) -> Result<Actor, Status> {
    let mut client = SignInServiceClient::new(tokens.clone().for_browser(&UserCredentials::of(metadata)));
    client.identify(request).await?.into_inner().actor.ok_or_else(|| SignInError::SignedOut.into())
}
