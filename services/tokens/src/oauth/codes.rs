//! Authorization codes: a person's approval, on its way to the client.

use doorward_proto::scope;
use doorward_support::{db::begin_write, time};
use sea_orm::{ColumnTrait, DbErr, EntityTrait, QueryFilter, sea_query::Expr};

use super::authorization::Request;
use crate::{
    Tokens,
    directory::members::Member,
    entity::{self, client, code},
    keys,
};

/// What a person who has proved who they are agreed to.
pub struct Approval<'a> {
    pub member: &'a Member,
    pub read_only: bool,
    /// When the grant ends, however often it is refreshed.
    pub until: Option<i64>,
}

/// The URL that gives the client its code.
pub async fn issue(tokens: &Tokens, request: &Request, approval: Approval<'_>) -> Result<String, DbErr> {
    let secret = keys::new_secret("dw_ac_");
    let now = time::now();
    let code = code::Model {
        hash: keys::hash(&secret),
        client_id: request.client.id.clone(),
        person_id: approval.member.person.id.clone(),
        workspace_id: approval.member.workspace.id.clone(),
        scopes: if approval.read_only { scope::READ.to_owned() } else { request.scopes.join(" ") },
        resource: request.resource.clone(),
        redirect_uri: request.redirect.as_str().to_owned(),
        challenge: request.challenge.clone(),
        grant_id: entity::new_id("grt"),
        grant_ends_at: approval.until,
        expires_at: now + time::micros(tokens.oauth.settings.code_lifetime),
        redeemed_at: None,
    };
    let db = begin_write(&tokens.db).await?;
    // From here on the client is never pruned: some keep presenting a dead id for ever.
    client::Entity::update_many()
        .col_expr(client::Column::FirstUsedAt, Expr::value(now))
        .filter(client::Column::Id.eq(&code.client_id))
        .filter(client::Column::FirstUsedAt.is_null())
        .exec(&db)
        .await?;
    entity::insert(&db, code).await?;
    db.commit().await?;
    Ok(request.echo.respond(&request.redirect, &[("code", &secret)]))
}
