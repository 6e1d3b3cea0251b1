//! Personal tokens: the credentials that people paste into a client.

pub mod admin;
mod options;
pub mod secret;

use std::borrow::Borrow;

use doorward_proto::tokens::v1::*;
use doorward_support::time;
use sea_orm::{
    ActiveModelTrait, ColumnTrait, Condition, DbErr, EntityTrait, IntoActiveModel, Order, QueryFilter, Set,
};
use tonic::Status;

use crate::{
    Tokens,
    authority::Authority,
    change::Change,
    directory::{accounts, members::Member, workspaces},
    entity::{
        self, person,
        personal_token::{Column, Entity, Model},
        session,
    },
    error, keys,
    listing::{self, Page},
    outbox::Event,
    resolve::TokenError,
    text,
};

/// The row of a token whose MAC is good, unless it has been revoked or has expired.
pub fn live<T: Borrow<Model>>(token: Option<T>, now: i64) -> Result<T, TokenError> {
    // It was minted here, so if its row is gone, it went with its owner.
    let token = token.filter(|token| token.borrow().revoked_at.is_none()).ok_or(TokenError::Revoked)?;
    if token.borrow().expires_at.is_some_and(|expiry| expiry <= now) {
        Err(TokenError::Expired)
    } else {
        Ok(token)
    }
}

/// `None` stands for any endpoint. An admin token is for no endpoint.
pub fn check_resource(token: &Model, resource: Option<&str>) -> Result<(), TokenError> {
    let is_elsewhere = resource.is_some_and(|resource| token.resource != options::endpoint(resource));
    if admin::is_admin(token) || is_elsewhere { Err(TokenError::WrongResource) } else { Ok(()) }
}

pub async fn create(
    tokens: &Tokens,
    authority: &Authority,
    request: CreatePersonalTokenRequest,
) -> error::Result<CreatePersonalTokenResponse> {
    let name = text::label("a token's name", &request.name)?;
    let (scopes, resource) = options::access(&tokens.site, &request)?;
    let lifetime = options::lifetime(&request)?;

    let change = authority.begin(tokens).await?;
    let Member { person, workspace, .. } =
        Member::find(&change.db, change.now, authority, &request.user, &request.workspace).await?;
    // An admin who could make a member's token could act under that member's name at the API.
    authority.require_owner(&person.id)?;
    if person.id != authority.name() {
        authority.refuse_token("make a token for someone else")?;
    }
    let token = secret::mint(&tokens.keys);
    let now = change.now;
    let row = Model {
        id: entity::new_id("tok"),
        hash: keys::hash(&token),
        key_id: tokens.keys.ring.current().id.to_vec(),
        person_id: person.id.clone(),
        workspace_id: workspace.id,
        name: name.to_owned(),
        scopes,
        resource: resource.to_owned(),
        created_at: now,
        expires_at: lifetime.map(|lifetime| now + lifetime),
        last_used_at: None,
        revoked_at: None,
    };
    entity::insert(&change.db, row.clone()).await?;
    change.record(event("token.created", &row, &person).with("scopes", row.scopes())).await?;
    change.commit().await?;
    Ok(CreatePersonalTokenResponse { token, personal_token: Some(describe(row, person)) })
}

pub async fn list(
    tokens: &Tokens,
    authority: &Authority,
    request: ListPersonalTokensRequest,
) -> error::Result<ListPersonalTokensResponse> {
    let db = &tokens.db;
    let mut query =
        Entity::find().filter(authority.owned_or_administered(Column::PersonId, Column::WorkspaceId));
    if request.user.is_empty() {
        query = query.filter(listing::by_workspace("personal_tokens"));
    } else {
        query = query.filter(Column::PersonId.eq(accounts::find(db, &request.user).await?.id));
    }
    if !request.workspace.is_empty() {
        query = query.filter(Column::WorkspaceId.eq(workspaces::find(db, &request.workspace).await?.id));
    }
    if !request.include_revoked {
        query = query.filter(Column::RevokedAt.is_null());
    }
    if !request.query.trim().is_empty() {
        let correlation = "people.id = personal_tokens.person_id";
        let by_owner =
            listing::owner_containing(db, &request.query, Column::PersonId.into_expr(), correlation).await?;
        let by_name = listing::containing(&request.query, [Column::Name, Column::Id].map(Column::into_expr));
        query = query.filter(Condition::any().add(by_name).add(by_owner));
    }
    let page = Page { size: request.page_size, token: request.page_token, skip: request.skip };
    let by_age = [Column::CreatedAt, Column::Id].map(Column::into_expr);
    let mut rows =
        page.select::<i64, _>(query, by_age, Order::Desc)?.find_also_related(person::Entity).all(db).await?;
    let next_page_token = page.finish(&mut rows, |(token, _)| (token.created_at, token.id.clone()));
    let described = rows.into_iter().filter_map(|(token, owner)| Some(describe(token, owner?)));
    Ok(ListPersonalTokensResponse { personal_tokens: described.collect(), next_page_token })
}

pub async fn revoke(
    tokens: &Tokens,
    authority: &Authority,
    request: RevokePersonalTokenRequest,
) -> error::Result<RevokePersonalTokenResponse> {
    let id = text::searchable(&request.id);
    let named =
        if id.starts_with(secret::PREFIX) { Column::Hash.eq(keys::hash(&id)) } else { Column::Id.eq(id) };

    let mut change = authority.begin(tokens).await?;
    let found = Entity::find().filter(named).find_also_related(person::Entity).one(&change.db).await?;
    let Some((mut token, Some(owner))) = found else {
        // What was given may be a secret, so it is not repeated.
        return Err(Status::not_found("there is no such token; see `doorward token list`").into());
    };
    authority.require_owner_or_admin(&owner.id, &token.workspace_id)?;
    if token.revoked_at.is_none() {
        token = mark_revoked(&mut change, token, &owner).await?;
    }
    change.commit().await?;
    Ok(RevokePersonalTokenResponse { personal_token: Some(describe(token, owner)) })
}

pub async fn revoke_all(
    change: &mut Change<'_>,
    owner: &person::Model,
    workspace_id: &str,
) -> Result<(), DbErr> {
    let live = Entity::find()
        .filter(Column::PersonId.eq(&owner.id))
        .filter(Column::WorkspaceId.eq(workspace_id))
        .filter(Column::RevokedAt.is_null());
    for token in live.all(&change.db).await? {
        mark_revoked(change, token, owner).await?;
    }
    Ok(())
}

async fn mark_revoked(change: &mut Change<'_>, token: Model, owner: &person::Model) -> Result<Model, DbErr> {
    change.invalidate(&token.id);
    change.record(event("token.revoked", &token, owner)).await?;
    session::Entity::delete_many()
        .filter(session::Column::CredentialId.eq(&token.id))
        .exec(&change.db)
        .await?;
    let mut row = token.into_active_model();
    row.revoked_at = Set(Some(change.now));
    row.update(&change.db).await
}

fn event(name: &str, token: &Model, owner: &person::Model) -> Event {
    Event::new(name)
        .about(owner)
        .in_workspace(&token.workspace_id)
        .for_credential(&token.id, &token.resource)
        .with("name", token.name.as_str())
}

fn describe(token: Model, owner: person::Model) -> PersonalToken {
    PersonalToken {
        scopes: token.scopes(),
        id: token.id,
        name: token.name,
        person_id: owner.id,
        email: owner.email,
        workspace_id: token.workspace_id,
        resource: token.resource,
        create_time: Some(time::to_timestamp(token.created_at)),
        expire_time: token.expires_at.map(time::to_timestamp),
        last_use_time: token.last_used_at.map(time::to_timestamp),
        revoke_time: token.revoked_at.map(time::to_timestamp),
    }
}
