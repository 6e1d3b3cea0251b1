//! Security events. Each is stored by the transaction that causes it and delivered to the audit service
//! afterwards, so none is lost and none tells of something that was rolled back.

use std::time::Duration;

use doorward_channel::Channel;
use doorward_proto::{
    audit::v1::{AppendRequest, Outcome, Record},
    tokens::v1::Actor,
};
use doorward_support::{
    db::{Database, Transaction, begin_write},
    time,
};
use doorward_trace as trace;
use prost::Message;
use sea_orm::{ColumnTrait, DbErr, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
use serde_json::{Map, Value};
use tokio::sync::Notify;
use uuid::Uuid;

use crate::{
    Tokens,
    entity::{self, outbox_event, person},
    error::Result,
};

const BATCH: u64 = 500;

/// How often to retry, and to look for events that another process left behind.
const SWEEP_INTERVAL: Duration = Duration::from_secs(2);

pub struct Event {
    record: Record,
    detail: Map<String, Value>,
}

impl Event {
    pub fn new(name: &str) -> Self {
        let record = Record {
            id: Uuid::now_v7().as_bytes().to_vec().into(),
            event: name.to_owned(),
            outcome: Outcome::Ok.into(),
            trace_id: trace::current_id(),
            ..Default::default()
        };
        Self { record, detail: Map::new() }
    }

    pub fn about(mut self, person: &person::Model) -> Self {
        self.record.subject = person.id.clone();
        self.record.email = person.email.clone();
        self
    }

    /// Someone who has no account here.
    pub fn about_stranger(mut self, email: String) -> Self {
        self.record.email = email;
        self
    }

    pub fn is_about(&self, subject: &str) -> bool {
        self.record.subject == subject
    }

    pub fn by(mut self, actor: &Actor) -> Self {
        self.record.subject = actor.id.clone();
        self.record.email = actor.email.clone();
        self
    }

    pub fn in_workspace(mut self, id: &str) -> Self {
        self.record.workspace_id = id.to_owned();
        self
    }

    pub fn for_credential(mut self, id: &str, resource: &str) -> Self {
        self.record.credential_id = id.to_owned();
        self.record.resource = resource.to_owned();
        self
    }

    pub fn for_client(mut self, id: &str) -> Self {
        self.record.client_id = id.to_owned();
        self
    }

    pub fn refused(mut self) -> Self {
        self.record.outcome = Outcome::Denied.into();
        self
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.detail.insert(key.to_owned(), value.into());
        self
    }

    /// For an event that no other write goes with.
    pub async fn commit(self, tokens: &Tokens) -> std::result::Result<(), DbErr> {
        let db = begin_write(&tokens.db).await?;
        self.enqueue(&db, tokens.clock.now()).await?;
        db.commit().await?;
        tokens.outbox.wake();
        Ok(())
    }

    pub async fn enqueue(self, db: &Transaction, now: i64) -> std::result::Result<(), DbErr> {
        let record = Record {
            time: Some(time::to_timestamp(now)),
            detail: Value::Object(self.detail).to_string(),
            ..self.record
        };
        entity::insert(db, outbox_event::Model { id: record.id.to_vec(), record: record.encode_to_vec() })
            .await
    }
}

pub struct Outbox {
    db: Database,
    audit: Channel,
    enqueued: Notify,
}

impl Outbox {
    pub fn new(db: Database, audit: Channel) -> Self {
        Self { db, audit, enqueued: Notify::new() }
    }

    /// Tells the relay that events have been committed.
    pub fn wake(&self) {
        self.enqueued.notify_one();
    }

    /// Runs until it is dropped.
    pub async fn relay(&self) {
        let mut failing = false;
        loop {
            let outcome = self.flush().await;
            if !failing && let Err(cause) = &outcome {
                tracing::warn!(%cause, "security events are queued until they can be delivered");
            }
            failing = outcome.is_err();
            let _ = tokio::time::timeout(SWEEP_INTERVAL, self.enqueued.notified()).await;
        }
    }

    /// Replicas may deliver the same event; the audit service keeps one row for each id.
    pub async fn flush(&self) -> Result<()> {
        loop {
            let oldest = outbox_event::Entity::find().order_by_asc(outbox_event::Column::Id).limit(BATCH);
            let events = oldest.all(&self.db).await?;
            if events.is_empty() {
                return Ok(());
            }
            let records = events.iter().filter_map(decode).collect();
            self.audit.append(AppendRequest { records }).await?;
            outbox_event::Entity::delete_many()
                .filter(outbox_event::Column::Id.is_in(events.into_iter().map(|event| event.id)))
                .exec(&self.db)
                .await?;
        }
    }
}

/// A damaged row must not hold up the events behind it.
fn decode(event: &outbox_event::Model) -> Option<Record> {
    Record::decode(event.record.as_slice())
        .inspect_err(|cause| tracing::error!(%cause, "dropped a damaged security event"))
        .ok()
}
