//! Short-lived, sealed values that one replica leaves in the database for whichever needs them.

use std::time::Duration;

use doorward_support::{Clock, Keyring, db::Database, housekeeping::Job, time};
use sea_orm::{IntoActiveModel, entity::prelude::*, sea_query::OnConflict};
use tokio::sync::Notify;

/// How soon a value from another replica is noticed.
const POLL_EVERY: Duration = Duration::from_millis(250);

mod entry {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
    #[sea_orm(table_name = "relay_mailbox")]
    pub struct Model {
        /// A keyed digest of its key.
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub sealed: Vec<u8>,
        pub expires_at: i64,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

pub struct Mailbox {
    db: Database,
    keyring: Keyring,
    clock: Clock,
    posted: Notify,
}

impl Mailbox {
    pub fn new(db: Database, keyring: Keyring, clock: Clock) -> Self {
        Self { db, keyring, clock, posted: Notify::new() }
    }

    /// The same on every replica, and of no help in guessing `key`.
    pub fn digest(&self, key: &str) -> String {
        Uuid::from_slice(&self.keyring.current().derive(&format!("mailbox {key}"))[..16])
            .unwrap_or_default()
            .to_string()
    }

    /// The keys must differ. A failure is logged.
    pub async fn put_all(
        &self,
        values: impl IntoIterator<Item = (String, Vec<u8>)>,
        lifetime: Duration,
    ) -> Option<()> {
        let expires_at = self.clock.now() + time::micros(lifetime);
        let row = |(key, value): (String, Vec<u8>)| {
            let id = self.digest(&key);
            entry::Model { sealed: self.keyring.seal(&context(&id), &value), id, expires_at }
                .into_active_model()
        };
        let rows = Vec::from_iter(values.into_iter().map(row));
        let mut replace = OnConflict::column(entry::Column::Id);
        replace.update_columns([entry::Column::Sealed, entry::Column::ExpiresAt]);
        logged(entry::Entity::insert_many(rows).on_conflict(replace).exec_without_returning(&self.db).await)
            .map(drop)
    }

    /// For whoever [`wait`](Self::wait)s for it.
    pub async fn post(&self, key: &str, value: Vec<u8>, lifetime: Duration) -> Option<()> {
        self.put_all([(key.to_owned(), value)], lifetime).await?;
        self.posted.notify_waiters();
        Some(())
    }

    pub async fn get(&self, key: &str) -> Option<Vec<u8>> {
        let live =
            entry::Entity::find_by_id(self.digest(key)).filter(entry::Column::ExpiresAt.gt(self.clock.now()));
        let row = logged(live.one(&self.db).await)??;
        self.keyring.open(&context(&row.id), &row.sealed)
    }

    /// Of several who ask, one gets it.
    pub async fn take(&self, key: &str) -> Option<Vec<u8>> {
        let value = self.get(key).await?;
        let deleted = logged(entry::Entity::delete_by_id(self.digest(key)).exec(&self.db).await)?;
        (deleted.rows_affected == 1).then_some(value)
    }

    /// Takes it once it is there, however long that is.
    pub async fn wait(&self, key: &str) -> Vec<u8> {
        loop {
            let posted = self.posted.notified();
            if let Some(value) = self.take(key).await {
                return value;
            }
            _ = tokio::time::timeout(POLL_EVERY, posted).await;
        }
    }

    pub fn housekeeping(&self) -> Job {
        Job::delete::<entry::Entity>("relay mailbox", Duration::from_mins(10), &self.db, |now| {
            entry::Column::ExpiresAt.lt(now)
        })
    }
}

fn context(id: &str) -> String {
    format!("mailbox entry {id}")
}

fn logged<T>(outcome: Result<T, DbErr>) -> Option<T> {
    outcome.inspect_err(|cause| tracing::warn!(%cause, "cannot keep what is relayed for an MCP source")).ok()
}
