//! The beginning and the end of a grant, each with its record.

use doorward_proto::{
    scope,
    tokens::v1::{OauthErrorCode::InvalidGrant, Refusal},
};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, DbErr, EntityTrait, QueryFilter, QuerySelect, QueryTrait,
    Select,
    sea_query::{Expr, IntoCondition},
};

use super::error::{self, refuse};
use crate::{
    Tokens,
    change::Change,
    directory::members::Member,
    entity::{self, client, code, grant, person, session},
    outbox::Event,
};

/// The person behind a grant, if they may still act in its workspace.
pub async fn owner(db: &impl ConnectionTrait, now: i64, grant: &grant::Model) -> error::Result<Member> {
    let member =
        Member::load(db, now, grant.person_id.as_deref().unwrap_or_default(), &grant.workspace_id).await?;
    member.map_err(|error| refuse(InvalidGrant, Refusal::from(error).message))
}

pub async fn create(
    change: &Change<'_>,
    grant: &grant::Model,
    owner: Option<&person::Model>,
) -> Result<(), DbErr> {
    entity::insert(&change.db, grant.clone()).await?;
    let client = client::Entity::find_by_id(&grant.client_id).one(&change.db).await?;
    change.record(event("grant.created", grant, owner, client).with("scopes", grant.scopes.as_str())).await
}

/// For tokens that come without a refresh token. They share one grant, so that sessions, approvals and rate limits
/// carry over from each to the next.
pub async fn renew_or_create(
    tokens: &Tokens,
    grant: grant::Model,
    owner: Option<&person::Model>,
) -> Result<grant::Model, DbErr> {
    let alike = Condition::all()
        .add(grant::Column::ConnectionId.eq(&grant.connection_id))
        .add(grant::Column::Resource.eq(&grant.resource))
        .add(grant::Column::FamilyHash.is_null())
        .add_option(owner.map(|_| grant::Column::Scopes.eq(&grant.scopes)));
    let renew = grant::Entity::update_many()
        .col_expr(grant::Column::ExpiresAt, Expr::value(grant.expires_at))
        .filter(alike);
    let mut existing = renew.clone().exec_with_returning(&tokens.db).await?.pop();
    if existing.is_none() {
        let change = Change::begin(tokens, &grant.client_id).await?;
        existing = renew.exec_with_returning(&change.db).await?.pop();
        if existing.is_none() {
            create(&change, &grant, owner).await?;
        }
        change.commit().await?;
    }
    Ok(existing.unwrap_or(grant))
}

/// The live grants with which a client can do more for a person than read.
pub fn wider_than_reading(person_id: &str, client_id: &str, now: i64) -> Select<grant::Entity> {
    grant::Entity::find()
        .filter(grant::Column::PersonId.eq(person_id))
        .filter(grant::Column::ClientId.eq(client_id))
        .filter(grant::Column::Scopes.ne(scope::READ))
        .filter(grant::Column::ExpiresAt.gt(now))
}

/// Takes back all but reading from a connection, with its access tokens and the codes on their way.
pub async fn narrow_to_reading(
    tokens: &Tokens,
    member: &Member,
    client: &client::Model,
) -> Result<(), DbErr> {
    let Member { person, workspace, .. } = member;
    let mut change = Change::begin(tokens, &person.id).await?;
    code::Entity::update_many()
        .col_expr(code::Column::Scopes, Expr::value(scope::READ))
        .filter(code::Column::PersonId.eq(&person.id))
        .filter(code::Column::WorkspaceId.eq(&workspace.id))
        .filter(code::Column::ClientId.eq(&client.id))
        .exec(&change.db)
        .await?;
    let wider = wider_than_reading(&person.id, &client.id, change.now);
    for grant in wider.filter(grant::Column::WorkspaceId.eq(&workspace.id)).all(&change.db).await? {
        let narrow = grant::Entity::update_many().col_expr(grant::Column::Scopes, Expr::value(scope::READ));
        narrow.filter(grant::Column::Id.eq(&grant.id)).exec(&change.db).await?;
        change.invalidate(&grant.id);
        change
            .record(
                event("grant.narrowed", &grant, Some(person), Some(client.clone()))
                    .with("previous", grant.scopes.as_str()),
            )
            .await?;
    }
    change.commit().await
}

/// Ends the grants that match, and with them their refresh tokens, seals, access tokens and sessions.
pub async fn revoke(change: &mut Change<'_>, which: impl IntoCondition, reason: &str) -> Result<(), DbErr> {
    let which = which.into_condition();
    let grants = grant::Entity::find().filter(which.clone());
    let rows = grants.clone().find_also_related(person::Entity).find_also_related(client::Entity);
    for (grant, owner, client) in rows.all(&change.db).await? {
        change.invalidate(&grant.id);
        change.record(event("grant.revoked", &grant, owner.as_ref(), client).with("reason", reason)).await?;
    }
    let ids = grants.select_only().column(grant::Column::Id).into_query();
    session::Entity::delete_many()
        .filter(session::Column::CredentialId.in_subquery(ids))
        .exec(&change.db)
        .await?;
    grant::Entity::delete_many().filter(which).exec(&change.db).await.map(drop)
}

/// Ends what a person has approved in a workspace, for one client or all, codes on their way included.
pub async fn withdraw(
    change: &mut Change<'_>,
    person_id: &str,
    workspace_id: &str,
    client_id: Option<&str>,
    reason: &str,
) -> Result<(), DbErr> {
    let codes = Condition::all()
        .add(code::Column::PersonId.eq(person_id))
        .add(code::Column::WorkspaceId.eq(workspace_id))
        .add_option(client_id.map(|id| code::Column::ClientId.eq(id)));
    code::Entity::delete_many().filter(codes).exec(&change.db).await?;
    let grants = Condition::all()
        .add(grant::Column::PersonId.eq(person_id))
        .add(grant::Column::WorkspaceId.eq(workspace_id))
        .add_option(client_id.map(|id| grant::Column::ClientId.eq(id)));
    revoke(change, grants, reason).await
}

fn event(
    name: &str,
    grant: &grant::Model,
    owner: Option<&person::Model>,
    client: Option<client::Model>,
) -> Event {
    let event = Event::new(name)
        .in_workspace(&grant.workspace_id)
        .for_credential(&grant.id, &grant.resource)
        .for_client(&grant.client_id)
        .with("name", client.map(|client| client.name));
    owner.into_iter().fold(event, Event::about)
}
