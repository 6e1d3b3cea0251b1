//! The refresh grant (OAuth 2.1, section 4.3). A grant's row holds its one live token, so a single conditional
//! update spends the parent, writes the successor and replaces the seal.

mod history;
mod token;

use doorward_proto::tokens::v1::{IssueTokensRequest, IssuedTokens, OauthErrorCode::InvalidGrant};
use doorward_support::time;
use sea_orm::{ColumnTrait, DbErr, EntityTrait, QueryFilter, Set};

use self::history::History;
pub use self::token::Token;
use super::{
    access::TokenIssuer,
    clients::{self, Client},
    error::{EndpointError, Result, refuse},
    grants,
};
use crate::{
    Tokens,
    change::Change,
    entity::{client, grant},
};

/// The grant that a token belongs to, whether or not the token is spent.
pub async fn find(
    tokens: &Tokens,
    token: &Token,
) -> std::result::Result<Option<(grant::Model, Option<Client>)>, DbErr> {
    let grant = grant::Entity::find()
        .filter(grant::Column::FamilyHash.eq(token.family_hash()))
        .filter(grant::Column::ExpiresAt.gt(tokens.clock.now()));
    grant.find_also_related(client::Entity).one(&tokens.db).await
}

/// When a token that is minted now stops working.
pub fn expiry(tokens: &Tokens) -> i64 {
    tokens.clock.now() + time::micros(tokens.oauth.settings.refresh_token_lifetime)
}

/// One answer for all, so that it does not tell which tokens exist.
fn dead() -> EndpointError {
    refuse(InvalidGrant, "The refresh token is unknown, expired or revoked. Authorize again.")
}

pub async fn exchange(tokens: &Tokens, request: &IssueTokensRequest, text: &str) -> Result<IssuedTokens> {
    let token = Token::parse(text);
    let found = match &token {
        Some(token) => find(tokens, token).await?,
        None => None,
    };
    let (grant, client) = found.unzip();
    let client = clients::authenticate(tokens, request.client.as_ref(), client.flatten()).await?.client;
    let (token, mut grant) =
        token.zip(grant).filter(|(_, grant)| grant.client_id == client.id).ok_or_else(dead)?;

    if grant.refresh_hash == Some(token.hash()) {
        let issuer = prepare(tokens, request, &grant).await?;
        if let Some(successor) = rotate(tokens, &grant, &token).await? {
            return Ok(issuer.issue(&grant, successor.text));
        }
        // Another request has spent it in the meantime.
        (grant, _) = find(tokens, &token).await?.ok_or_else(dead)?;
    }
    let successor = replay(tokens, &grant, &token).await?;
    Ok(prepare(tokens, request, &grant).await?.issue(&grant, successor))
}

async fn prepare<'a>(
    tokens: &'a Tokens,
    request: &IssueTokensRequest,
    grant: &grant::Model,
) -> Result<TokenIssuer<'a>> {
    grants::owner(&tokens.db, tokens.clock.now(), grant).await?;
    TokenIssuer::prepare(tokens, request, grant).await
}

/// `None` if the token is no longer the live one.
async fn rotate(tokens: &Tokens, grant: &grant::Model, parent: &Token) -> Result<Option<Token>> {
    let (now, grace) = (tokens.clock.now(), time::micros(tokens.oauth.settings.refresh_grace));
    let successor = parent.successor();
    let rotated = grant::ActiveModel {
        generation: Set(successor.generation),
        refresh_hash: Set(Some(successor.hash())),
        seal: Set((grace > 0).then(|| parent.seal(&successor))),
        rotated_at: Set(now),
        rotations: Set(History::read(&grant.rotations, now, grace).after_spending(parent.generation)),
        expires_at: Set(expiry(tokens)),
        ..Default::default()
    };
    let claim = grant::Entity::update_many()
        .set(rotated)
        .filter(grant::Column::Id.eq(&grant.id))
        .filter(grant::Column::Generation.eq(parent.generation));
    Ok((claim.exec(&tokens.db).await?.rows_affected == 1).then_some(successor))
}

/// The successor of a token that has only just been spent: honest clients refresh in parallel, and lose replies.
async fn replay(tokens: &Tokens, grant: &grant::Model, token: &Token) -> Result<String> {
    if token.generation >= grant.generation {
        return Err(dead());
    }
    let grace = time::micros(tokens.oauth.settings.refresh_grace);
    if History::read(&grant.rotations, tokens.clock.now(), grace).is_recent(token.generation) {
        let successor = grant.seal.as_ref().and_then(|seal| token.open(seal));
        return successor
            .ok_or_else(|| refuse(InvalidGrant, "The refresh token has been replaced by a newer one."));
    }
    // Two parties hold this grant's tokens, and nothing shows which is the thief (RFC 9700, section 4.14.2).
    let mut change = Change::begin(tokens, &grant.client_id).await?;
    grants::revoke(&mut change, grant::Column::Id.eq(&grant.id), "refresh_token_reused").await?;
    change.commit().await?;
    Err(dead())
}
