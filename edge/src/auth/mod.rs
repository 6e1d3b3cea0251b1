//! Who is calling, and in which session: the tokens service's answers, remembered for as long as they are true.

mod activity;
mod cache;
mod challenge;
mod error;
mod introspections;
mod revocations;
mod sessions;

use std::{collections::HashSet, sync::Arc, time::SystemTime};

use doorward_channel::Channel;
use doorward_proto::{
    identity::v1::{Caller, CredentialKind},
    tokens::v1::{
        ResolveTokenRequest, resolve_token_response::Verdict, session_service_client::SessionServiceClient,
        token_service_client::TokenServiceClient,
    },
};
use http::{HeaderMap, header};
use tonic::Status;

use self::{
    activity::Activity,
    cache::{Key, Revocable, RevocableCache, Versioned},
    introspections::Introspection,
};
pub use self::{
    challenge::Challenger, error::BearerError, introspections::IntrospectionError, sessions::Session,
};

#[derive(Clone, Debug)]
pub enum AuthError {
    Denied(BearerError),
    /// The tokens service gave no answer, which says nothing about the token.
    Unavailable(Status),
}

impl From<Status> for AuthError {
    fn from(status: Status) -> Self {
        Self::Unavailable(status)
    }
}

/// What an accepted token stands for.
pub struct Identity {
    pub caller: Caller,
    /// The token itself, or empty if no source takes it.
    pub forwarded_token: String,
    expiry: Option<SystemTime>,
}

impl Revocable for Identity {
    fn depends_on(&self, ids: &HashSet<&str>) -> bool {
        let Caller { subject, workspace_id, credential_id, .. } = &self.caller;
        [subject, workspace_id, credential_id].iter().any(|id| ids.contains(id.as_str()))
    }

    fn has_expired(&self) -> bool {
        self.expiry.is_some_and(|expiry| expiry <= SystemTime::now())
    }
}

pub struct Authenticator {
    token_service: TokenServiceClient<Channel>,
    session_service: SessionServiceClient<Channel>,
    tokens: RevocableCache<Identity, AuthError>,
    /// The error is `None` for a session that does not exist.
    sessions: RevocableCache<Session, Option<Status>>,
    introspections: RevocableCache<Introspection, IntrospectionError>,
    forwards_tokens: bool,
    pub activity: Activity,
}

impl Authenticator {
    pub fn new(channel: Channel, forwards_tokens: bool) -> Self {
        let token_service = TokenServiceClient::new(channel.clone());
        Self {
            activity: Activity::new(token_service.clone()),
            token_service,
            forwards_tokens,
            session_service: SessionServiceClient::new(channel),
            tokens: RevocableCache::new(),
            introspections: RevocableCache::new(),
            sessions: RevocableCache::new(),
        }
    }

    /// Whoever holds the request's bearer token for `resource`; `None` if it has no such token.
    pub async fn identify(
        &self,
        headers: &HeaderMap,
        resource: &str,
    ) -> Result<Option<Arc<Identity>>, AuthError> {
        let Some(token) = bearer(headers).map_err(AuthError::Denied)? else { return Ok(None) };
        let key = Key::new(resource, token);
        let identity = self.tokens.get_or_fetch(key, || self.resolve(token, resource)).await?;
        self.activity.credentials.note(&identity.caller.credential_id);
        Ok(Some(identity))
    }

    async fn resolve(&self, token: &str, resource: &str) -> Result<Versioned<Identity>, AuthError> {
        let request = ResolveTokenRequest { token: token.into(), resource: resource.into() };
        let reply = self.token_service.clone().resolve_token(request).await?.into_inner();
        match reply.verdict.ok_or_else(|| Status::internal("the reply has no verdict"))? {
            Verdict::Refusal(refusal) => Err(AuthError::Denied(BearerError::Refused(refusal))),
            Verdict::Caller(caller) => {
                // A time that cannot be represented counts as past, so the token is asked about every time.
                let expiry = reply.expire_time.map(|time| time.try_into().unwrap_or(SystemTime::UNIX_EPOCH));
                // The identity provider's token may be good elsewhere too.
                let is_ours = caller.credential_kind() != CredentialKind::ProviderToken;
                let forwarded_token =
                    if self.forwards_tokens && is_ours { token.to_owned() } else { String::new() };
                Ok(Versioned {
                    value: Identity { caller, forwarded_token, expiry },
                    revision: reply.revision,
                })
            }
        }
    }
}

/// RFC 6750, section 2.1. MCP forbids the other places for a token, so they are never read.
fn bearer(headers: &HeaderMap) -> Result<Option<&str>, BearerError> {
    let mut values = headers.get_all(header::AUTHORIZATION).iter();
    let Some(value) = values.next() else { return Ok(None) };
    let (Ok(value), None) = (value.to_str(), values.next()) else { return Err(BearerError::Malformed) };
    let credentials = value.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    Ok(credentials.map(|(_, token)| token.trim_start()))
}
