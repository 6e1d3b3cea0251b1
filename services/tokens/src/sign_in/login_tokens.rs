//! The tokens that are kept from a person's sign-in at a provider. Rechecks and APIs both need them refreshed.

use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, sea_query::Expr};

use super::{ProviderError, token_endpoint::TokenSet};
use crate::{
    Tokens,
    entity::provider_login::{Column, Entity},
    error::Result,
    renewal,
};

type Refreshed = Result<std::result::Result<TokenSet, ProviderError>>;

/// Refreshes the person's tokens. Given the one that an API has `rejected`, which may be empty, it makes do with
/// others that are fresh.
pub async fn refresh(tokens: &Tokens, person_id: &str, rejected: Option<&str>) -> Refreshed {
    renewal::with_lease(tokens, person_id, refresh_under_lease(tokens, person_id, rejected)).await
}

async fn refresh_under_lease(tokens: &Tokens, person_id: &str, rejected: Option<&str>) -> Refreshed {
    let gone = || ProviderError::Failed("no refresh token of theirs can be used".to_owned());
    let Some(login) = Entity::find_by_id(person_id).one(&tokens.db).await? else { return Ok(Err(gone())) };
    let Some(held) = TokenSet::open(tokens, &login) else { return Ok(Err(gone())) };
    if rejected.is_some_and(|rejected| held.is_fresh(rejected, tokens.clock.now())) {
        return Ok(Ok(held));
    }
    let Some((provider, refresh_token)) =
        tokens.sign_in.providers.get(&login.provider).zip(held.refresh_token)
    else {
        return Ok(Err(gone()));
    };
    let refreshed = provider.refresh(&tokens.clock, &refresh_token).await;
    if let Ok(issued) = &refreshed {
        // At once, since the old refresh token may be spent whatever fails next. A newer sign-in is left alone.
        let unchanged = Entity::update_many()
            .filter(Column::PersonId.eq(person_id))
            .filter(Column::SealedTokens.eq(login.sealed_tokens));
        let sealed = Expr::value(issued.seal(tokens, person_id));
        unchanged.col_expr(Column::SealedTokens, sealed).exec(&tokens.db).await?;
    }
    Ok(refreshed)
}
