//! The browsers in which a person is signed in, as that person sees and ends them.

use std::time::Duration;

use doorward_proto::tokens::v1::*;
use doorward_support::time;
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter,
    sea_query::{Expr, ExprTrait},
};

use super::browser::{self, Browser};
use crate::{
    Tokens,
    change::Change,
    entity::browser_session::{Column, Entity, Model},
    error::Result,
    keys,
    outbox::Event,
    text,
};

const NOTE_USE_EVERY: Duration = Duration::from_mins(5);
const MAX_USER_AGENT_CHARS: usize = 300;

pub async fn note_use(tokens: &Tokens, browser: &Browser, visit: &VisitRequest) -> Result<()> {
    let now = tokens.clock.now();
    let last = browser.session(&tokens.db).await?.and_then(|session| session.last_used_at);
    if last.is_some_and(|last| now < super::after(last, NOTE_USE_EVERY)) {
        return Ok(());
    }
    let user_agent = visit.user_agent.chars().filter(|c| !c.is_control()).take(MAX_USER_AGENT_CHARS);
    let update = Entity::update_many()
        .filter(Column::Hash.eq(browser.hash()))
        .col_expr(Column::UserAgent, Expr::value(String::from_iter(user_agent)))
        .col_expr(Column::Address, Expr::value(text::clip(&visit.address)))
        .col_expr(Column::LastUsedAt, Expr::value(now));
    update.exec(&tokens.db).await?;
    Ok(())
}

pub async fn list(tokens: &Tokens, actor: &Actor, browser: &Browser) -> Result<Vec<BrowserSession>> {
    let mut sessions = open(&tokens.db, tokens.clock.now(), actor).await?;
    sessions.sort_by_key(|session| std::cmp::Reverse(session.last_used_at));
    let describe = |session: Model| BrowserSession {
        id: id(&session),
        current: session.hash == browser.hash(),
        user_agent: session.user_agent.unwrap_or_default(),
        address: session.address.unwrap_or_default(),
        last_use_time: session.last_used_at.map(time::to_timestamp),
        expire_time: Some(time::to_timestamp(session.expires_at)),
    };
    Ok(sessions.into_iter().map(describe).collect())
}

/// Ends the session with the id `chosen`, or all if that is empty, but never that of `browser`.
pub async fn end_others(tokens: &Tokens, actor: &Actor, browser: &Browser, chosen: &str) -> Result<u32> {
    let change = Change::begin(tokens, &actor.id).await?;
    let mut which = Column::PersonId.eq(&actor.id).and(Column::Hash.ne(browser.hash()));
    if !chosen.is_empty() {
        let named = open(&change.db, change.now, actor).await?.into_iter().filter(|it| id(it) == chosen);
        which = which.and(Column::Hash.is_in(named.map(|session| session.hash)));
    }
    let ended = browser::end(&change.db, change.now, which).await?;
    if ended > 0 {
        change.record(Event::new("user.sessions_ended").by(actor).with("count", ended)).await?;
    }
    change.commit().await?;
    Ok(ended.try_into().unwrap_or(u32::MAX))
}

async fn open(db: &impl ConnectionTrait, now: i64, actor: &Actor) -> Result<Vec<Model>> {
    Ok(Entity::find()
        .filter(Column::PersonId.eq(&actor.id))
        .filter(Column::ExpiresAt.gt(now))
        .all(db)
        .await?)
}

fn id(session: &Model) -> String {
    format!("brw_{}", hex::encode(&keys::hash(&session.hash)[..12]))
}
