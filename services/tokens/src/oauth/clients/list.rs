//! Lists and searches clients, and says who uses them.

use doorward_proto::tokens::v1::*;
use sea_orm::{
    ColumnTrait, Condition, EntityTrait, Order, QueryFilter, QuerySelect, QueryTrait, sea_query::Expr,
};
use tonic::Status;

use super::administration::{administered, describe};
use crate::{
    Tokens,
    authority::Authority,
    directory::workspaces,
    entity::{
        client::{Column, Entity},
        grant, person,
    },
    error::Result,
    listing::{self, Page},
    text,
};

const MAX_IDS: usize = 100;
const MAX_MATCHES: usize = 900;
const MAX_USERS: usize = 100;

pub async fn list(
    tokens: &Tokens,
    authority: &Authority,
    request: ListClientsRequest,
) -> Result<ListClientsResponse> {
    let mut rows = administered(authority).filter(containing(&request.query));
    if !request.workspace.is_empty() {
        let id = workspaces::find(&tokens.db, &request.workspace).await?.id;
        authority.require_admin(&id)?;
        rows =
            rows.filter(Condition::any().add(Column::WorkspaceId.is_null()).add(Column::WorkspaceId.eq(id)));
    }
    let page = Page { size: request.page_size, token: request.page_token, skip: request.skip };
    let by_age = [Column::CreatedAt, Column::Id].map(Column::into_expr);
    let mut rows = page.select::<i64, _>(rows, by_age, Order::Desc)?.all(&tokens.db).await?;
    let next_page_token = page.finish(&mut rows, |row| (row.created_at, row.id.clone()));
    Ok(ListClientsResponse { clients: rows.into_iter().map(describe).collect(), next_page_token })
}

pub async fn names(
    tokens: &Tokens,
    authority: &Authority,
    request: GetClientNamesRequest,
) -> Result<GetClientNamesResponse> {
    authority.require_some_admin()?;
    let mut clients = Entity::find().filter(Column::Id.is_in(checked(&request.ids)?)).all(&tokens.db).await?;
    let mut incomplete = false;
    if !request.query.is_empty() {
        let mut matching = Entity::find().filter(containing(&request.query));
        if !authority.is_operator() {
            let grants = grant::Entity::find()
                .filter(Expr::cust("oauth_grants.client_id = oauth_clients.id"))
                .filter(authority.administered(grant::Column::WorkspaceId));
            let is_theirs = Condition::any().add(authority.administered(Column::WorkspaceId));
            matching = matching.filter(is_theirs.add(Expr::exists(grants.into_query())));
        }
        let matches = matching.limit(MAX_MATCHES as u64 + 1).all(&tokens.db).await?;
        incomplete = matches.len() > MAX_MATCHES;
        clients.extend(matches);
    }
    clients.retain(|client| client.workspace_id.as_deref().is_none_or(|id| authority.administers(id)));
    let names = clients.into_iter().map(|client| (client.id, client.name)).collect();
    Ok(GetClientNamesResponse { names, incomplete })
}

pub async fn users(
    tokens: &Tokens,
    authority: &Authority,
    request: ListClientUsersRequest,
) -> Result<ListClientUsersResponse> {
    authority.require_operator()?;
    let mut reply = ListClientUsersResponse::default();
    for client_id in checked(&request.ids)? {
        let live = grant::Entity::find()
            .select_only()
            .column(grant::Column::WorkspaceId)
            .column(person::Column::Email)
            .inner_join(person::Entity)
            .filter(grant::Column::ClientId.eq(&client_id))
            .filter(grant::Column::ExpiresAt.gt(tokens.clock.now()));
        let found: Vec<(String, String)> =
            live.limit(MAX_USERS as u64 + 1).into_tuple().all(&tokens.db).await?;
        reply.incomplete.extend((found.len() > MAX_USERS).then(|| client_id.clone()));
        let user = |(workspace_id, email)| ClientUser { client_id: client_id.clone(), workspace_id, email };
        reply.users.extend(found.into_iter().take(MAX_USERS).map(user));
    }
    Ok(reply)
}

pub fn containing(query: &str) -> Condition {
    listing::containing(query, [Column::Name, Column::Id].map(Column::into_expr))
}

fn checked(ids: &[String]) -> Result<Vec<String>> {
    if ids.len() > MAX_IDS {
        return Err(
            Status::invalid_argument(format!("at most {MAX_IDS} clients can be named at once")).into()
        );
    }
    Ok(ids.iter().map(|id| text::searchable(id)).collect())
}
