//! Authorization codes: a person's approval, on its way to the client.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_proto::{
    scope,
    tokens::v1::{
        IssueTokensRequest, IssuedTokens, OauthErrorCode::InvalidGrant,
        issue_tokens_request::AuthorizationCode,
    },
};
use doorward_support::{db::begin_write, time};
use sea_orm::{ColumnTrait, DbErr, EntityTrait, QueryFilter, sea_query::Expr};

use super::{
    access::TokenIssuer,
    authorization::{Redirect, Request},
    clients, connections,
    error::{self, EndpointError, refuse},
    grants, refresh,
};
use crate::{
    Tokens,
    change::Change,
    directory::members::Member,
    entity::{self, code, grant},
    keys,
};

/// What a person who has proved who they are agreed to.
pub struct Approval<'a> {
    pub member: &'a Member,
    pub read_only: bool,
}

/// The URL that gives the client its code.
pub async fn issue(tokens: &Tokens, request: &Request, approval: Approval<'_>) -> Result<String, DbErr> {
    if approval.read_only {
        grants::narrow_to_reading(tokens, approval.member, &request.client).await?;
    }
    let secret = keys::new_secret("dw_ac_");
    let now = tokens.clock.now();
    let code = code::Model {
        hash: keys::hash(&secret),
        client_id: request.client.id.clone(),
        person_id: approval.member.person.id.clone(),
        workspace_id: approval.member.workspace.id.clone(),
        scopes: if approval.read_only { scope::READ.to_owned() } else { request.scopes.join(" ") },
        resource: request.resource.clone(),
        redirect_uri: request.redirect.as_str().to_owned(),
        challenge: request.challenge.clone(),
        grant_id: entity::new_id("grt"),
        expires_at: now + time::micros(tokens.oauth.settings.code_lifetime),
        redeemed_at: None,
    };
    let db = begin_write(&tokens.db).await?;
    clients::mark_used(&db, &code.client_id, now).await?;
    entity::insert(&db, code).await?;
    db.commit().await?;
    Ok(request.response.respond(&request.redirect, &[("code", &secret)]))
}

/// One answer for all, so that it does not tell which codes exist.
fn dead() -> EndpointError {
    refuse(InvalidGrant, "The code is unknown, expired or already used. Authorize again.")
}

/// OAuth 2.1, section 4.1.3.
pub async fn redeem(
    tokens: &Tokens,
    request: &IssueTokensRequest,
    presented: &AuthorizationCode,
) -> error::Result<IssuedTokens> {
    let client = clients::authenticate(tokens, request.client.as_ref(), None).await?.client;
    let code = code::Entity::find_by_id(keys::hash(&presented.code)).one(&tokens.db).await?;
    let code = code.filter(|code| code.client_id == client.id).ok_or_else(dead)?;
    check(&code, presented)?;
    if let Some(redeemed_at) = code.redeemed_at {
        notice_reuse(tokens, &code, redeemed_at).await?;
        return Err(dead());
    }

    let token = refresh::Token::first();
    let grant = grant_for(tokens, &code, &token);
    let issuer = TokenIssuer::prepare(tokens, request, &grant).await?;
    let change = Change::begin(tokens, &client.id).await?;
    let now = tokens.clock.now();
    let claim = code::Entity::update_many()
        .col_expr(code::Column::RedeemedAt, Expr::value(now))
        .filter(code::Column::Hash.eq(code.hash))
        .filter(code::Column::RedeemedAt.is_null())
        // The person may have narrowed it since it was read.
        .filter(code::Column::Scopes.eq(&code.scopes))
        .filter(code::Column::ExpiresAt.gt(now));
    if claim.exec(&change.db).await?.rows_affected != 1 {
        return Err(dead());
    }
    let owner = grants::owner(&change.db, now, &grant).await?;
    grants::create(&change, &grant, Some(&owner.person)).await?;
    change.commit().await?;
    Ok(issuer.issue(&grant, token.text))
}

fn check(code: &code::Model, presented: &AuthorizationCode) -> error::Result<()> {
    let AuthorizationCode { code_verifier, redirect_uri, .. } = presented;
    // RFC 7636, sections 4.1 and 4.6.
    let challenge = BASE64_URL_SAFE_NO_PAD.encode(keys::hash(code_verifier));
    if !(43..=128).contains(&code_verifier.len()) || challenge != code.challenge {
        return Err(refuse(
            InvalidGrant,
            "The code_verifier must have 43 to 128 characters and match the challenge.",
        ));
    }
    // OAuth 2.1 lets a client leave it out, since PKCE does its job.
    if !redirect_uri.is_empty() && *redirect_uri != code.redirect_uri {
        return Err(refuse(InvalidGrant, "The redirect_uri is not the one that the code was sent to."));
    }
    Ok(())
}

/// A client that sends its request twice is forgiven for as long as one that refreshes twice. Later, the code and
/// its verifier must have leaked, and so what they bought is revoked.
async fn notice_reuse(tokens: &Tokens, code: &code::Model, redeemed_at: i64) -> Result<(), DbErr> {
    if tokens.clock.now() - redeemed_at < time::micros(tokens.oauth.settings.refresh_grace) {
        return Ok(());
    }
    let mut change = Change::begin(tokens, &code.client_id).await?;
    grants::revoke(&mut change, grant::Column::Id.eq(&code.grant_id), "code_reused").await?;
    change.commit().await
}

fn grant_for(tokens: &Tokens, code: &code::Model, token: &refresh::Token) -> grant::Model {
    let code::Model { grant_id, client_id, person_id, workspace_id, scopes, resource, .. } = code.clone();
    grant::Model {
        id: grant_id,
        connection_id: connections::id(&person_id, &workspace_id, &client_id),
        client_id,
        person_id: Some(person_id),
        workspace_id,
        scopes,
        resource,
        destination: Redirect::parse(&code.redirect_uri).map(|it| it.destination()).unwrap_or_default(),
        created_at: tokens.clock.now(),
        expires_at: refresh::expiry(tokens),
        family_hash: Some(token.family_hash()),
        generation: token.generation,
        refresh_hash: Some(token.hash()),
        ..Default::default()
    }
}
