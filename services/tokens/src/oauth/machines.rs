//! Clients that act for themselves (RFC 6749, section 4.4).

use doorward_proto::{
    identity::v1::{Caller, CallerKind, Role},
    tokens::v1::{IssueTokensRequest, IssuedTokens, OauthErrorCode::UnauthorizedClient},
};
use doorward_support::{db::Database, time};
use sea_orm::{DbErr, EntityTrait};

use super::{
    access::TokenIssuer,
    clients::{self, Authenticated},
    connections,
    error::{self, refuse},
    grants, parameters,
};
use crate::{
    Tokens,
    entity::{self, client, grant, workspace},
    resolve::TokenError,
};

pub async fn issue(tokens: &Tokens, request: &IssueTokensRequest) -> error::Result<IssuedTokens> {
    let Authenticated { client, proved } =
        clients::authenticate(tokens, request.client.as_ref(), None).await?;
    let Some(workspace_id) = client.workspace_id.filter(|_| proved) else {
        let advice =
            "Only a machine client may. An operator adds one with `doorward client add NAME --machine`.";
        return Err(refuse(UnauthorizedClient, advice));
    };
    let site = &tokens.site;
    let now = tokens.clock.now();
    let grant = grant::Model {
        id: entity::new_id("grt"),
        connection_id: connections::id("", &workspace_id, &client.id),
        client_id: client.id,
        workspace_id,
        scopes: client.scope_ceiling.unwrap_or_else(|| site.scopes().join(" ")),
        resource: parameters::resource(site, &request.resources)?
            .unwrap_or(site.default_resource())
            .to_owned(),
        created_at: now,
        expires_at: now + time::micros(tokens.oauth.settings.refresh_token_lifetime),
        ..Default::default()
    };
    if caller(&tokens.db, &grant).await?.is_err() {
        return Err(refuse(UnauthorizedClient, "The client's workspace is disabled."));
    }
    let issuer = TokenIssuer::prepare(tokens, request, &grant).await?;
    let grant = grants::renew_or_create(tokens, grant, None).await?;
    Ok(issuer.issue(&grant, String::new()))
}

/// The part of a caller that does not depend on its token.
pub async fn caller(db: &Database, grant: &grant::Model) -> Result<Result<Caller, TokenError>, DbErr> {
    let client = client::Entity::find_by_id(&grant.client_id).one(db).await?;
    let workspace = workspace::Entity::find_by_id(&grant.workspace_id).one(db).await?;
    Ok(match client.filter(|client| !client.disabled).zip(workspace) {
        None => Err(TokenError::Revoked),
        Some((_, workspace)) if workspace.disabled => Err(TokenError::WorkspaceDisabled),
        Some((client, workspace)) => Ok(Caller {
            role: client.role.and_then(|role| role.parse().ok()).unwrap_or(Role::Unspecified).into(),
            kind: CallerKind::Machine.into(),
            subject: client.id,
            workspace_id: workspace.id,
            workspace_name: workspace.name,
            ..Default::default()
        }),
    })
}
