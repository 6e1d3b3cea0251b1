//! The beginning and the end of a grant, each with its record.

use doorward_proto::tokens::v1::{OauthErrorCode::InvalidGrant, Refusal};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, DbErr, EntityTrait, QueryFilter, QuerySelect, QueryTrait,
    sea_query::IntoCondition,
};

use super::error::{self, refuse};
use crate::{
    change::Change,
    directory::members::Member,
    entity::{self, code, grant, person, session},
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
    change.record(event("grant.created", grant, owner).with("scopes", grant.scopes.as_str())).await
}

/// Ends the grants that match, and with them their refresh tokens, seals, access tokens and sessions.
pub async fn revoke(change: &mut Change<'_>, which: impl IntoCondition, reason: &str) -> Result<(), DbErr> {
    let which = which.into_condition();
    let grants = grant::Entity::find().filter(which.clone());
    for (grant, owner) in grants.clone().find_also_related(person::Entity).all(&change.db).await? {
        change.invalidate(&grant.id);
        change.record(event("grant.revoked", &grant, owner.as_ref()).with("reason", reason)).await?;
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

fn event(name: &str, grant: &grant::Model, owner: Option<&person::Model>) -> Event {
    let event = Event::new(name)
        .in_workspace(&grant.workspace_id)
        .for_credential(&grant.id, &grant.resource)
        .for_client(&grant.client_id);
    owner.into_iter().fold(event, Event::about)
}
