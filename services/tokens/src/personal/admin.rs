//! Personal tokens with the scope `admin`. They open the administrative methods, and nothing else does with a token.

use doorward_proto::{
    ADMIN_RESOURCE, scope,
    tokens::v1::{Actor, Refusal},
};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};
use tonic::Status;

use super::secret;
use crate::{
    Tokens, activity,
    directory::members::Member,
    entity::personal_token::{Column, Entity, Model},
    error::Result,
    resolve::TokenError,
    sign_in::browser,
};

/// An earlier release let tools ask for a scope of this name, but never gave it alone.
pub fn is_admin(token: &Model) -> bool {
    token.scopes == scope::ADMIN && token.resource == ADMIN_RESOURCE
}

/// The token's owner, with the rights that they have now.
pub async fn actor(tokens: &Tokens, token: &str) -> Result<Actor> {
    let hash = secret::verify(&tokens.keys, token).ok_or_else(|| refused(TokenError::Invalid))?;
    let token = Entity::find().filter(Column::Hash.eq(hash)).one(&tokens.db).await?;
    let token = super::live(token, tokens.clock.now()).map_err(refused)?;
    if !is_admin(&token) {
        return Err(Status::unauthenticated("this needs a personal token with the scope admin").into());
    }
    let now = tokens.clock.now();
    let member =
        Member::load(&tokens.db, now, &token.person_id, &token.workspace_id).await?.map_err(refused)?;
    if activity::is_due(token.last_used_at, now) {
        activity::record_use(tokens, vec![token.id.clone()]).await;
    }
    Ok(Actor { via_token: true, token_id: token.id, ..browser::describe(&tokens.db, member.person).await? })
}

fn refused(error: TokenError) -> Status {
    Status::unauthenticated(Refusal::from(error).message)
}
