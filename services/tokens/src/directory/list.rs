//! The list of people.

use std::collections::HashMap;

use doorward_proto::tokens::v1::{ListPeopleRequest, ListPeopleResponse, Person};
use doorward_support::{db::has_id, time};
use sea_orm::{
    ColumnTrait, Condition, EntityTrait, Order, QueryFilter, QueryOrder, QuerySelect,
    sea_query::{Expr, ExprTrait},
};
use tonic::Status;

use super::{people::describe, workspaces};
use crate::{
    Tokens,
    authority::Authority,
    entity::{
        membership,
        person::{Column, Entity, Model},
    },
    error::Result,
    listing::{self, BATCH, Page},
    sign_in::links,
    text,
};

pub async fn people(
    tokens: &Tokens,
    authority: &Authority,
    request: ListPeopleRequest,
) -> Result<ListPeopleResponse> {
    let ListPeopleRequest { workspace, query, users, page_size, page_token, skip, all_memberships } = request;
    let mut rows = Entity::find()
        .filter(listing::containing(&query, [Column::Email, Column::Id].map(Column::into_expr)));
    if users.len() > BATCH {
        return Err(Status::invalid_argument(format!("at most {BATCH} people can be named at once")).into());
    }
    if !users.is_empty() {
        let users = Vec::from_iter(users.iter().map(|user| text::fold(user)));
        rows = rows.filter(Column::Id.is_in(users.clone()).or(Column::FoldedEmail.is_in(users)));
    }
    let mut only = None;
    if !workspace.is_empty() {
        let id = workspaces::find(&tokens.db, &workspace).await?.id;
        authority.require_admin(&id)?;
        let there = Condition::all().add(membership::Column::WorkspaceId.eq(&id));
        rows = rows.filter(with_membership(tokens, there).await?);
        only = (!all_memberships).then_some(id);
    } else if !authority.is_operator() {
        rows = rows
            .filter(with_membership(tokens, authority.administered(membership::Column::WorkspaceId)).await?);
    }

    let page = Page { size: page_size, token: page_token, skip };
    let by_email = [Column::FoldedEmail, Column::Id].map(Column::into_expr);
    let mut rows = page.select::<String, _>(rows, by_email, Order::Asc)?.all(&tokens.db).await?;
    let next_page_token = page.finish(&mut rows, |row| (row.folded_email.clone(), row.id.clone()));
    let is_shown = |id: &str| authority.administers(id) && only.as_ref().is_none_or(|only| only == id);
    let mut people = Vec::new();
    for batch in rows.chunks(BATCH) {
        people.extend(with_details(tokens, batch).await?);
    }
    for person in &mut people {
        person.memberships.retain(|membership| is_shown(&membership.workspace_id));
    }
    Ok(ListPeopleResponse { people, next_page_token })
}

/// Matches the people who have one of these memberships.
async fn with_membership(tokens: &Tokens, which: Condition) -> Result<Expr> {
    let ids = membership::Entity::find().select_only().column(membership::Column::PersonId).filter(which);
    Ok(listing::among(&tokens.db, Column::Id.into_expr(), ids, "memberships.person_id = people.id").await?)
}

async fn with_details(tokens: &Tokens, people: &[Model]) -> Result<Vec<Person>> {
    let ids = Vec::from_iter(people.iter().map(|person| person.id.clone()));
    let theirs = membership::Entity::find().filter(has_id(&tokens.db, membership::Column::PersonId, &ids));
    let theirs =
        theirs.order_by_asc(membership::Column::PersonId).order_by_asc(membership::Column::WorkspaceId);
    let mut memberships = HashMap::<_, Vec<_>>::new();
    for membership in theirs.all(&tokens.db).await? {
        memberships.entry(membership.person_id.clone()).or_default().push(membership);
    }
    let links = links::expiries(&tokens.db, tokens.clock.now(), ids).await?;
    let detailed = |person: &Model| Person {
        link_expire_time: links.get(&person.id).copied().map(time::to_timestamp),
        ..describe(person.clone(), memberships.remove(&person.id).unwrap_or_default())
    };
    Ok(people.iter().map(detailed).collect())
}
