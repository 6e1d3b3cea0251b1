//! What the authorization server removes once it is of no more use.

use std::time::Duration;

use doorward_support::{
    housekeeping::{Job, Settings, one_batch},
    time::micros,
};
use sea_orm::{
    ColumnTrait, DbErr, EntityTrait, QueryFilter,
    sea_query::{Expr, ExprTrait},
};

use crate::{
    Tokens,
    entity::{assertion, client, code, grant, signing_key},
};

/// How long a code is remembered after it has expired, so that its reuse is noticed.
const CODE_MEMORY: Duration = Duration::from_hours(24);

pub fn jobs(tokens: &Tokens, settings: &Settings) -> Vec<Job> {
    let (db, every, oauth) = (&tokens.db, settings.expired_every, &tokens.oauth.settings);
    let (access, unused) = (micros(oauth.access_token_lifetime), micros(oauth.registration.unused_lifetime));
    let tokens = tokens.clone();
    vec![
        Job::delete::<code::Entity>("oauth_codes", every, db, |now| {
            code::Column::ExpiresAt.lt(now - micros(CODE_MEMORY))
        }),
        Job::delete::<assertion::Entity>("oauth_assertions", every, db, |now| {
            assertion::Column::ExpiresAt.lt(now)
        }),
        // By then its access tokens have expired too, so no cache has to be told.
        Job::delete::<grant::Entity>("oauth_grants", every, db, move |now| {
            grant::Column::ExpiresAt.lt(now - access)
        }),
        Job::delete::<client::Entity>("oauth_clients", every, db, move |now| {
            client::Column::FirstUsedAt.is_null().and(client::Column::CreatedAt.lt(now - unused))
        }),
        Job::delete::<signing_key::Entity>("signing_keys", every, db, |now| {
            signing_key::Column::RetiresAt.lt(now)
        }),
        Job::new("oauth_seals", every, move |size| clear_seals(tokens.clone(), size)),
    ]
}

/// The seal of a grant that has gone quiet is of use only to someone with a copy of the table.
async fn clear_seals(tokens: Tokens, size: u64) -> Result<u64, DbErr> {
    let spent_before = tokens.clock.now() - 2 * micros(tokens.oauth.settings.refresh_grace);
    let due = grant::Column::Seal.is_not_null().and(grant::Column::RotatedAt.lt(spent_before));
    let clear = grant::Entity::update_many().col_expr(grant::Column::Seal, Expr::value(None::<Vec<u8>>));
    Ok(clear.filter(one_batch::<grant::Entity>(due, size)).exec(&tokens.db).await?.rows_affected)
}
