//! Connections: one for each person, workspace and client. A connection is those grants seen together, so there is
//! no second record to keep up, or to fail.

use std::collections::BTreeMap;

use doorward_proto::tokens::v1::*;
use doorward_support::time;
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, DbErr, EntityTrait, Order, QueryFilter, QueryOrder, QuerySelect,
    sea_query::{Expr, ExprTrait, Query},
};
use tonic::Status;

use super::{clients, grants};
use crate::{
    Tokens,
    authority::Authority,
    directory::{accounts, workspaces},
    entity::{
        client,
        grant::{Column, Entity},
        person,
    },
    error, keys,
    listing::{self, BATCH, Page},
    text,
};

/// As the indexes have it.
const RECENCY: &str = "coalesce(oauth_grants.last_used_at, oauth_grants.created_at)";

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
    if request.user.is_empty() {
        which = which.add(listing::by_workspace("oauth_grants"));
    } else {
        which = which.add(Column::PersonId.eq(accounts::find(db, &request.user).await?.id));
    }
    if !request.workspace.is_empty() {
        which = which.add(Column::WorkspaceId.eq(workspaces::find(db, &request.workspace).await?.id));
    }
    let matches = containing(tokens, &request.query).await?;
    let grants = Entity::find()
        .select_only()
        .column(Column::ConnectionId)
        .column_as(Expr::cust(RECENCY), "recency")
        .column(Column::Id)
        .filter(which)
        .filter(matches)
        .filter(most_recent(tokens.clock.now()));
    let page = Page { size: request.page_size, token: request.page_token, skip: request.skip };
    let grants = page.select::<i64, _>(grants, [Expr::cust(RECENCY), Column::Id.into_expr()], Order::Desc)?;
    let mut grants: Vec<(String, i64, String)> = grants.into_tuple().all(db).await?;
    let next_page_token = page.finish(&mut grants, |(_, recency, id)| (*recency, id.clone()));

    let mut connections = Vec::new();
    for batch in grants.chunks(BATCH) {
        let ids = Vec::from_iter(batch.iter().map(|(id, ..)| id.clone()));
        let mut found = load(
            tokens,
            db,
            Condition::all().add(doorward_support::db::has_id(db, Column::ConnectionId, &ids)),
        )
        .await?;
        connections.extend(ids.iter().filter_map(|id| found.remove(id)));
    }
    Ok(ListConnectionsResponse { connections, next_page_token })
}

/// Matches one grant of each connection: the live one that was used last.
fn most_recent(now: i64) -> Condition {
    let is_later = format!(
        "other.connection_id = oauth_grants.connection_id \
         AND (coalesce(other.last_used_at, other.created_at), other.id) > ({RECENCY}, oauth_grants.id)"
    );
    let mut later = Query::select();
    later.expr(Expr::cust("1")).from_as(Entity, "other");
    later.and_where(Expr::cust(is_later)).and_where(Expr::col(("other", "expires_at")).gt(now));
    Condition::all()
        .add(Column::PersonId.is_not_null())
        .add(Column::ExpiresAt.gt(now))
        .add(Expr::not_exists(later))
}

/// An assistant's name is not stored, so it is found by the addresses that it is recognised by.
async fn containing(tokens: &Tokens, query: &str) -> Result<Condition, DbErr> {
    if query.trim().is_empty() {
        return Ok(Condition::all());
    }
    let (db, mut any) = (&tokens.db, Condition::any());
    for address in tokens.oauth.assistants.addresses(&text::fold(query)) {
        any = any.add(listing::containing(
            &address,
            [Column::ClientId, Column::Destination].map(Column::into_expr),
        ));
    }
    let clients = client::Entity::find()
        .select_only()
        .column(client::Column::Id)
        .filter(clients::list::containing(query));
    let by_client = listing::among(
        db,
        Column::ClientId.into_expr(),
        clients,
        "oauth_clients.id = oauth_grants.client_id",
    );
    let by_owner = listing::owner_containing(
        db,
        query,
        Column::PersonId.into_expr(),
        "people.id = oauth_grants.person_id",
    );
    let (by_client, by_owner) = (by_client.await?, by_owner.await?);
    Ok(any.add(by_client).add(by_owner))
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
            theirs.retain(|_, it| !it.assistant.is_empty() && text::fold(&it.assistant) == text::fold(&name));
            theirs
        }
        None => return Err(Status::invalid_argument("name a connection or an assistant").into()),
    };
    let connections = Vec::from_iter(connections.into_values());
    if connections.is_empty() {
        return Err(Status::not_found("there is no such connection; see `doorward connection list`").into());
    }
    for Connection { person_id, workspace_id, client_id, .. } in &connections {
        grants::withdraw(&mut change, person_id, workspace_id, Some(client_id), "disconnected").await?;
    }
    change.commit().await?;
    Ok(DisconnectResponse { connections })
}

/// By id.
async fn load(
    tokens: &Tokens,
    db: &impl ConnectionTrait,
    which: Condition,
) -> Result<BTreeMap<String, Connection>, DbErr> {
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
        let last_used_at = Ord::max(connection.last_use_time.map(time::from_timestamp), grant.last_used_at);
        connection.last_use_time = last_used_at.map(time::to_timestamp);
    }
    for list in connections.values_mut().flat_map(|it| [&mut it.scopes, &mut it.resources]) {
        list.sort();
        list.dedup();
    }
    Ok(connections)
}
