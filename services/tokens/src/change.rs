//! A transaction that changes who may do what.

use doorward_support::db::{Transaction, begin_write};
use sea_orm::{DbErr, EntityTrait};

use crate::{
    Tokens,
    entity::person,
    outbox::{Event, Outbox},
    revocations,
};

/// Commits its writes, its security events and its revocations together; dropping it rolls all of them back.
///
/// It holds the revocation counter's lock, so changes happen one at a time across all replicas: what one has
/// checked stays true until it commits, and revisions commit in order. Do slow work before beginning one.
pub struct Change<'a> {
    pub db: Transaction,
    /// When it got the lock.
    pub now: i64,
    outbox: &'a Outbox,
    actor: &'a str,
    /// The admin token with which the actor acts.
    pub token_id: Option<&'a str>,
    revision: i64,
    stale: Vec<String>,
}

impl<'a> Change<'a> {
    pub async fn begin(tokens: &'a Tokens, actor: &'a str) -> Result<Self, DbErr> {
        let db = begin_write(&tokens.db).await?;
        let revision = revocations::lock(&db).await?;
        Ok(Self {
            db,
            now: tokens.clock.now(),
            outbox: &tokens.outbox,
            actor,
            token_id: None,
            revision,
            stale: Vec::new(),
        })
    }

    /// Has every cache forget what it knows about a person, workspace, credential or session.
    pub fn invalidate(&mut self, id: &str) {
        self.stale.push(id.to_owned());
    }

    pub async fn record(&self, mut event: Event) -> Result<(), DbErr> {
        if !event.is_about(self.actor)
            && let Some(actor) = person::Entity::find_by_id(self.actor).one(&self.db).await?
        {
            event = event.with("actor_email", actor.email);
        }
        if let Some(id) = self.token_id {
            event = event.with("actor_token", id);
        }
        event.with("actor", self.actor).enqueue(&self.db, self.now).await
    }

    pub async fn commit(mut self) -> Result<(), DbErr> {
        self.stale.dedup();
        if !self.stale.is_empty() {
            revocations::append(&self.db, self.revision + 1, &self.stale).await?;
        }
        self.db.commit().await?;
        self.outbox.wake();
        Ok(())
    }
}
