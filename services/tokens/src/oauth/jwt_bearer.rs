//! The JWT bearer grant (RFC 7523) with an ID-JAG. The identity provider has approved, so nobody is asked.

use doorward_proto::{
    scope,
    tokens::v1::{IssueTokensRequest, IssuedTokens, OauthErrorCode::*, Refusal},
};
use doorward_support::time;

use super::{
    access::TokenIssuer,
    clients::{self, Client, Kind, documents},
    connections,
    error::{EndpointError, Result, refuse},
    grants, parameters,
};
use crate::{
    Tokens,
    entity::{self, grant},
    error::ServiceError,
    resolve::TokenError,
    sign_in::enterprise::{AssertionError, id_jag::IdJag},
};

pub async fn issue(tokens: &Tokens, request: &IssueTokensRequest, assertion: &str) -> Result<IssuedTokens> {
    if !tokens.sign_in.takes_id_jags() {
        return Err(refuse(UnsupportedGrantType, "No identity provider's assertions are accepted here."));
    }
    let id_jag = IdJag::verify(tokens, assertion).await;
    // A document is fetched only for someone who is signed in, which a verified assertion amounts to.
    if let Ok(id_jag) = &id_jag
        && let Some(url) = documents::locate(tokens, id_jag.client_id())
    {
        let stored = clients::stored(tokens, url.as_str()).await?;
        documents::current(tokens, &url, stored).await??;
    }
    let client = clients::authenticate(tokens, request.client.as_ref(), None).await?.client;
    if client.kind == Kind::Registered {
        return Err(refuse(
            UnauthorizedClient,
            "The client must be added by an operator, or have a metadata document.",
        ));
    }
    let id_jag = id_jag?;
    if id_jag.client_id() != client.id {
        return Err(refuse(InvalidGrant, "The assertion was issued to another client."));
    }
    let (scopes, resource) = (scopes(tokens, &id_jag, &client)?, resource(tokens, &id_jag, request)?);
    let member = id_jag.member(tokens).await?;

    let now = tokens.clock.now();
    let grant = grant::Model {
        id: entity::new_id("grt"),
        connection_id: connections::id(&member.person.id, &member.workspace.id, &client.id),
        client_id: client.id,
        person_id: Some(member.person.id.clone()),
        workspace_id: member.workspace.id,
        scopes,
        resource: resource.to_owned(),
        created_at: now,
        expires_at: now + time::micros(tokens.oauth.settings.access_token_lifetime),
        ..Default::default()
    };
    let issuer = TokenIssuer::prepare(tokens, request, &grant).await?;
    clients::mark_used(&tokens.db, &grant.client_id, now).await?;
    let grant = grants::renew_or_create(tokens, grant, Some(&member.person)).await?;
    let resource = tokens.site.base(&request.issuer).url(resource);
    Ok(IssuedTokens { resource, ..issuer.issue(&grant, String::new()) })
}

/// At most what the provider has approved. If it names no scope, that is reading.
fn scopes(tokens: &Tokens, id_jag: &IdJag<'_>, client: &Client) -> Result<String> {
    let approved = Some(id_jag.scopes().join(" ")).filter(|scopes| !scopes.is_empty());
    let approved = approved.as_deref().unwrap_or(scope::READ);
    let mut scopes = parameters::narrow(&tokens.site, "", client.scope_ceiling.as_deref());
    scopes.retain(|scope| parameters::covers(approved, scope));
    let none = || refuse(InvalidScope, "The assertion has no scope that the client can be granted here.");
    Some(scopes.join(" ")).filter(|scopes| !scopes.is_empty()).ok_or_else(none)
}

/// The endpoint that the client asks for, among those that the provider has approved.
fn resource<'a>(tokens: &'a Tokens, id_jag: &IdJag<'_>, request: &IssueTokensRequest) -> Result<&'a str> {
    let (site, approved) = (&tokens.site, id_jag.resources());
    let asked = parameters::resource(site, &request.resources)?;
    if approved.is_empty() {
        return Ok(asked.unwrap_or(site.default_resource()));
    }
    let mut ours = approved.iter().filter_map(|identifier| site.resource(identifier));
    let chosen = ours.find(|resource| asked.is_none_or(|asked| asked == *resource));
    chosen.ok_or_else(|| refuse(InvalidTarget, "The assertion is for a different resource."))
}

impl From<AssertionError> for EndpointError {
    fn from(error: AssertionError) -> Self {
        match error {
            AssertionError::Token(TokenError::Invalid) => {
                refuse(InvalidGrant, "The assertion is not a valid ID-JAG from a trusted identity provider.")
            }
            AssertionError::Token(TokenError::NeedsRefresh) => {
                refuse(InvalidGrant, "The assertion has expired.")
            }
            AssertionError::Token(TokenError::WrongResource) => {
                refuse(InvalidGrant, "The assertion's aud must be this server's issuer, and nothing else.")
            }
            AssertionError::Token(error) => refuse(InvalidGrant, Refusal::from(error).message),
            AssertionError::Service(ServiceError::Database(cause)) => cause.into(),
            AssertionError::Service(ServiceError::Status(_)) => refuse(
                TemporarilyUnavailable,
                "The identity provider's keys could not be fetched. Try again shortly.",
            ),
        }
    }
}
