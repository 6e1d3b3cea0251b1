//! Connections: one for each person, workspace and client. A connection is those grants seen together, so there is
//! no second record to keep up, or to fail.

use std::collections::BTreeMap;

use doorward_proto::tokens::v1::*;
use doorward_support::time;
use sea_orm::{ColumnTrait, Condition, ConnectionTrait, DbErr, EntityTrait, QueryFilter, QueryOrder};
use tonic::Status;

use super::grants;
use crate::{
    Tokens,
    authority::Authority,
    directory::{accounts, workspaces},
    entity::{
        client,
        grant::{Column, Entity},
        person,
    },
    error, keys, text,
};

pub fn id(person_id: &str, workspace_id: &str, client_id: &str) -> String {
    let hash = keys::hash([person_id, workspace_id, client_id].join(" "));
    format!("con_{}", hex::encode(&hash[..12]))
}

pub async fn list(
    tokens: &Tokens,
    authority: &Authority,
    request: ListConnectionsRequest,
) -> error::Result<ListConnectionsResponse> {
    let db = &tokens.db;
    let mut which =
        Condition::all().add(authority.owned_or_administered(Column::PersonId, Column::WorkspaceId));
    if !request.user.is_empty() {
        which = which.add(Column::PersonId.eq(accounts::find(db, &request.user).await?.id));
    }
    if !request.workspace.is_empty() {
        which = which.add(Column::WorkspaceId.eq(workspaces::find(db, &request.workspace).await?.id));
    }
    Ok(ListConnectionsResponse { connections: load(tokens, db, which).await? })
}

pub async fn disconnect(
    tokens: &Tokens,
    authority: &Authority,
    request: DisconnectRequest,
) -> error::Result<DisconnectResponse> {
    use disconnect_request::Target;

    let mut change = authority.begin(tokens).await?;
    let visible =
        Condition::all().add(authority.owned_or_administered(Column::PersonId, Column::WorkspaceId));
    let connections = match request.target {
        Some(Target::Id(id)) => {
            load(tokens, &change.db, visible.add(Column::ConnectionId.eq(text::searchable(&id)))).await?
        }
        Some(Target::Assistant(disconnect_request::Assistant { user, name })) => {
            let person = accounts::find(&change.db, &user).await?;
            let mut theirs = load(tokens, &change.db, visible.add(Column::PersonId.eq(person.id))).await?;
            theirs.retain(|it| !it.assistant.is_empty() && text::fold(&it.assistant) == text::fold(&name));
            theirs
        }
        None => return Err(Status::invalid_argument("name a connection or an assistant").into()),
    };
    if connections.is_empty() {
        return Err(Status::not_found("there is no such connection; see `doorward connection list`").into());
    }
    for Connection { person_id, workspace_id, client_id, .. } in &connections {
        grants::withdraw(&mut change, person_id, workspace_id, Some(client_id), "disconnected").await?;
    }
    change.commit().await?;
    Ok(DisconnectResponse { connections })
}

/// The most recently used come first.
async fn load(
    tokens: &Tokens,
    db: &impl ConnectionTrait,
    which: Condition,
) -> Result<Vec<Connection>, DbErr> {
    let grants = Entity::find()
        .filter(which)
        .filter(Column::ExpiresAt.gt(tokens.clock.now()))
        .order_by_asc(Column::CreatedAt)
        .find_also_related(client::Entity)
        .find_also_related(person::Entity);
    let mut connections = BTreeMap::new();
    for row in grants.all(db).await? {
        let (grant, Some(client), Some(person)) = row else { continue };
        let connection = connections.entry(grant.connection_id.clone()).or_insert_with(|| Connection {
            id: grant.connection_id,
            person_id: person.id,
            email: person.email,
            workspace_id: grant.workspace_id,
            client_id: client.id.clone(),
            client_name: client.name.clone(),
            verified_host: client.verified_host().unwrap_or_default(),
            create_time: Some(time::to_timestamp(grant.created_at)),
            ..Default::default()
        });
        if let Some(assistant) = tokens.oauth.assistants.recognise(&client.id, &grant.destination) {
            connection.assistant = assistant.to_owned();
        }
        connection.destination = grant.destination;
        connection.scopes.extend(grant.scopes.split(' ').map(String::from));
        connection.resources.push(grant.resource);
        let last_used_at = connection.last_use_time.map(time::from_timestamp).max(grant.last_used_at);
        connection.last_use_time = last_used_at.map(time::to_timestamp);
    }
    let mut connections: Vec<_> = connections.into_values().collect();
    for list in connections.iter_mut().flat_map(|it| [&mut it.scopes, &mut it.resources]) {
        list.sort();
        list.dedup();
    }
    connections
        .sort_by_key(|it| std::cmp::Reverse(it.last_use_time.or(it.create_time).map(time::from_timestamp)));
    Ok(connections)
}
