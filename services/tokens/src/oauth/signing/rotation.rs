//! Makes, replaces and lists the stored signing keys.

use std::time::Duration;

use doorward_proto::tokens::v1::*;
use doorward_support::time;
use sea_orm::{ColumnTrait, DbErr, EntityTrait, QueryFilter, sea_query::Expr};
use tonic::Status;

use super::Key;
use crate::{
    Tokens,
    authority::Authority,
    change::Change,
    entity::{
        self,
        signing_key::{Column, Entity, Model},
        workspace,
    },
    error,
    outbox::Event,
};

/// How long a replaced key outlasts the last access token that it signed. It covers other, shorter-lived JWTs.
const MARGIN: Duration = Duration::from_mins(10);

pub(super) async fn create_first(tokens: &Tokens) -> Result<(), DbErr> {
    let mut change = Change::begin(tokens, "doorward").await?;
    if Entity::find().one(&change.db).await?.is_none() {
        let id = create(tokens, &mut change).await?;
        change.record(Event::new("key.created").with("kid", id)).await?;
    }
    change.commit().await
}

async fn create(tokens: &Tokens, change: &mut Change<'_>) -> Result<String, DbErr> {
    let (Key { id, .. }, pkcs8) = Key::generate();
    let sealed = super::seal(tokens, &id, &pkcs8);
    entity::insert(&change.db, Model { id: id.clone(), sealed, created_at: change.now, retires_at: None })
        .await?;
    change.invalidate(&id);
    Ok(id)
}

pub async fn rotate(
    tokens: &Tokens,
    authority: &Authority,
    request: RotateKeyRequest,
) -> error::Result<RotateKeyResponse> {
    authority.require_operator()?;
    if tokens.oauth.signing_keys.supplied.is_some() {
        let advice = "the key comes from oauth.signing_key; replace it, and list the old one in \
                      oauth.previous_signing_keys";
        return Err(Status::failed_precondition(advice).into());
    }
    let mut change = authority.begin(tokens).await?;
    if request.revoke_previous {
        Entity::delete_many().exec(&change.db).await?;
        // Every cached token belongs to some workspace.
        for workspace in workspace::Entity::find().all(&change.db).await? {
            change.invalidate(&workspace.id);
        }
    } else {
        let retires_at = change.now + time::micros(tokens.oauth.settings.access_token_lifetime + MARGIN);
        let retire = Entity::update_many().col_expr(Column::RetiresAt, Expr::value(retires_at));
        retire.filter(Column::RetiresAt.is_null()).exec(&change.db).await?;
    }
    let id = create(tokens, &mut change).await?;
    let rotated = Event::new("key.rotated").with("kid", id.as_str());
    change.record(rotated.with("revoked_previous", request.revoke_previous)).await?;
    change.commit().await?;
    tokio::time::sleep(super::SIGNING_LAG).await;
    Ok(RotateKeyResponse { id })
}

pub async fn list(
    tokens: &Tokens,
    authority: &Authority,
    _: ListKeysRequest,
) -> error::Result<ListKeysResponse> {
    authority.require_operator()?;
    let now = tokens.clock.now();
    let usable = super::latest(tokens).await?;
    let state = |id: &str| match usable.in_force(now).find(|key| key.id == id) {
        Some(key) if key.retires_at.is_none() => KeyState::Active,
        Some(_) => KeyState::Retiring,
        None => KeyState::Unreadable,
    };
    let describe = |id: &str| SigningKey { id: id.to_owned(), state: state(id).into(), ..Default::default() };
    if tokens.oauth.signing_keys.supplied.is_some() {
        return Ok(ListKeysResponse { keys: usable.in_force(now).map(|key| describe(&key.id)).collect() });
    }
    let rows = super::stored(tokens).await?;
    let keys = rows.iter().filter(|row| row.retires_at.is_none_or(|end| now < end)).map(|row| SigningKey {
        create_time: Some(time::to_timestamp(row.created_at)),
        retire_time: row.retires_at.map(time::to_timestamp),
        ..describe(&row.id)
    });
    Ok(ListKeysResponse { keys: keys.collect() })
}

/// Moves keys that an earlier `secrets.key` sealed to the current one, so that the earlier one can be dropped.
pub async fn reseal(tokens: &Tokens) -> Result<(), DbErr> {
    for row in super::stored(tokens).await?.iter().filter(|row| !tokens.keys.ring.is_current(&row.sealed)) {
        let Some(pkcs8) = super::open(tokens, row) else { continue };
        let sealed = Expr::value(super::seal(tokens, &row.id, &pkcs8));
        let update = Entity::update_many().col_expr(Column::Sealed, sealed).filter(Column::Id.eq(&row.id));
        update.exec(&tokens.db).await?;
    }
    Ok(())
}
