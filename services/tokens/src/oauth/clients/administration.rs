//! The methods that administer clients.

use doorward_proto::{identity::v1::Role, scope, tokens::v1::*};
use doorward_support::time;
use sea_orm::{ActiveModelTrait, ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter};
use tonic::Status;

use super::{Kind, metadata};
use crate::{
    Tokens,
    authority::{Authority, via_token},
    change::Change,
    directory::workspaces,
    entity::{self, client, grant},
    error::Result,
    keys,
    oauth::grants,
    outbox::Event,
    text,
};

pub async fn add(
    tokens: &Tokens,
    authority: &Authority,
    request: AddClientRequest,
) -> Result<AddClientResponse> {
    authority.require_operator()?;
    let change = authority.begin(tokens).await?;
    let (client, secret) = prepare(tokens, &change, &request).await?;
    if client::Entity::find_by_id(&client.id).one(&change.db).await?.is_some() {
        return Err(Status::already_exists(format!("there is already a client {}", client.id)).into());
    }
    insert(&change, &client).await?;
    change.commit().await?;
    Ok(AddClientResponse { client: Some(describe(client)), secret })
}

/// The client that a request describes, not yet stored, and its secret if it needs one.
pub async fn prepare(
    tokens: &Tokens,
    change: &Change<'_>,
    request: &AddClientRequest,
) -> Result<(client::Model, String)> {
    let mut client = read(tokens, request).map_err(Status::invalid_argument)?;
    let secret = (!client.public && !client.has_keys()).then(|| keys::new_secret(super::SECRET_PREFIX));
    client.secret_hash = secret.as_ref().map(keys::hash);
    if let Some(machine) = &request.machine {
        let role = Some(machine.role()).filter(|role| *role != Role::Unspecified).unwrap_or(Role::Editor);
        client.workspace_id = Some(workspaces::find_or_default(change, &machine.workspace).await?.id);
        client.role = Some(role.to_string());
    }
    Ok((client, secret.unwrap_or_default()))
}

pub async fn insert(change: &Change<'_>, client: &client::Model) -> Result<()> {
    check_pre_approval(change, client)?;
    entity::insert(&change.db, client.clone()).await?;
    let added = event("client.added", client).with("pre_approved", client.pre_approved);
    Ok(change.record(added.with("role", client.role.clone())).await?)
}

/// A pre-approved client gets the token of whoever opens its link, and an admin token gets nobody else's token.
pub fn check_pre_approval(change: &Change<'_>, client: &client::Model) -> Result<()> {
    if client.pre_approved && change.token_id.is_some() {
        return Err(via_token("add or change a pre-approved client").into());
    }
    Ok(())
}

fn name(text: &str) -> std::result::Result<&str, String> {
    let name = text::label("a client's name", text).map_err(|status| status.message().to_owned())?;
    if name.is_empty() { Err("a client needs a name".to_owned()) } else { Ok(name) }
}

fn read(tokens: &Tokens, request: &AddClientRequest) -> std::result::Result<client::Model, String> {
    let name = name(&request.name)?;
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    // A machine's id is the subject of its calls, so it must not pass for a person's.
    if request.id.len() > 64 || !request.id.chars().all(is_plain) || request.id.starts_with("usr_") {
        return Err(
            "a client's id has up to 64 letters, digits, '.', '_' and '-', and does not start with usr_"
                .into(),
        );
    }
    let offered = tokens.site.scopes();
    if let Some(unknown) = request.scopes.iter().find(|scope| !offered.contains(scope)) {
        return Err(format!("there is no scope {unknown:?}; use {}", offered.join(" or ")));
    }
    if !request.scopes.is_empty() && !request.scopes.iter().any(|it| it == scope::READ || it == scope::WRITE)
    {
        return Err(format!("a client can do nothing without {} or {}", scope::READ, scope::WRITE));
    }
    let given = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
    let (jwks, jwks_uri) = (given(&request.jwks), given(&request.jwks_uri));
    metadata::check_keys(jwks.as_deref(), jwks_uri.as_deref())?;
    if request.public && (request.machine.is_some() || request.redirect_uris.is_empty()) {
        return Err(
            "a public client has no secret, so it needs a redirect URI and cannot be a machine".into()
        );
    }
    let now = tokens.clock.now();
    Ok(client::Model {
        id: given(&request.id).unwrap_or_else(|| entity::new_id("cli")),
        kind: Kind::Added,
        name: name.to_owned(),
        redirect_uris: super::redirect_uris(&request.redirect_uris)?,
        public: request.public,
        jwks,
        jwks_uri,
        scope_ceiling: given(&request.scopes.join(" ")),
        pre_approved: request.pre_approved,
        created_at: now,
        // It is never pruned.
        first_used_at: Some(now),
        ..Default::default()
    })
}

pub async fn update(
    tokens: &Tokens,
    authority: &Authority,
    request: UpdateClientRequest,
) -> Result<UpdateClientResponse> {
    authority.require_operator()?;
    let name = request.name.as_deref().map(name).transpose().map_err(Status::invalid_argument)?;
    let mut change = authority.begin(tokens).await?;
    let added = client::Entity::find_by_id(text::searchable(&request.id))
        .filter(client::Column::Kind.eq(Kind::Added));
    let old =
        added.one(&change.db).await?.ok_or_else(|| Status::not_found("no operator added such a client"))?;
    let client = client::Model {
        name: name.unwrap_or(&old.name).to_owned(),
        disabled: request.disabled.unwrap_or(old.disabled),
        ..old.clone()
    };
    if client.name != old.name {
        change.record(event("client.renamed", &client).with("previous", old.name)).await?;
    }
    if client.disabled && !old.disabled {
        if client.workspace_id.is_none() {
            return Err(Status::failed_precondition("only a machine client can be disabled").into());
        }
        grants::revoke(&mut change, grant::Column::ClientId.eq(&client.id), "client_disabled").await?;
    }
    if client.disabled != old.disabled {
        change
            .record(event(if client.disabled { "client.disabled" } else { "client.enabled" }, &client))
            .await?;
    }
    client.clone().into_active_model().reset_all().update(&change.db).await?;
    change.invalidate(&client.id);
    change.commit().await?;
    Ok(UpdateClientResponse { client: Some(describe(client)) })
}

pub async fn remove(
    tokens: &Tokens,
    authority: &Authority,
    request: RemoveClientRequest,
) -> Result<RemoveClientResponse> {
    let mut change = authority.begin(tokens).await?;
    let wanted = text::searchable(&request.client);
    let mut found = administered(authority).filter(client::Column::Id.eq(&wanted)).all(&change.db).await?;
    if found.is_empty() {
        // Other clients choose their own names.
        let added = administered(authority).filter(client::Column::Kind.eq(Kind::Added));
        found = added.filter(client::Column::Name.eq(&wanted)).all(&change.db).await?;
    }
    let Ok([client]) = <[_; 1]>::try_from(found) else {
        let advice = format!("{wanted:?} does not name one client; use an id from `doorward client list`");
        return Err(Status::not_found(advice).into());
    };
    delete(&mut change, &client).await?;
    change.commit().await?;
    Ok(RemoveClientResponse { client: Some(describe(client)) })
}

pub async fn delete(change: &mut Change<'_>, client: &client::Model) -> Result<()> {
    grants::revoke(change, grant::Column::ClientId.eq(&client.id), "client_removed").await?;
    client::Entity::delete_by_id(&client.id).exec(&change.db).await?;
    change.invalidate(&client.id);
    Ok(change.record(event("client.removed", client)).await?)
}

/// Only machines belong to a workspace, so every other client is the operators' alone.
pub fn administered(authority: &Authority) -> sea_orm::Select<client::Entity> {
    client::Entity::find().filter(authority.administered(client::Column::WorkspaceId))
}

pub fn event(name: &str, client: &client::Model) -> Event {
    let workspace = client.workspace_id.as_deref().unwrap_or_default();
    Event::new(name).for_client(&client.id).in_workspace(workspace).with("name", client.name.as_str())
}

pub fn describe(client: client::Model) -> Client {
    let words = |text: &str| text.split_whitespace().map(String::from).collect();
    let origin = match client.kind {
        Kind::Registered => ClientOrigin::Registered,
        Kind::Document => ClientOrigin::Document,
        Kind::Added => ClientOrigin::Added,
    };
    let role = client.role.and_then(|role| role.parse().ok()).unwrap_or(Role::Unspecified);
    Client {
        origin: origin.into(),
        redirect_uris: words(&client.redirect_uris),
        scopes: words(client.scope_ceiling.as_deref().unwrap_or_default()),
        machine: client.workspace_id.map(|workspace| Machine { workspace, role: role.into() }),
        public: client.public,
        disabled: client.disabled,
        pre_approved: client.pre_approved,
        create_time: Some(time::to_timestamp(client.created_at)),
        id: client.id,
        name: client.name,
    }
}
