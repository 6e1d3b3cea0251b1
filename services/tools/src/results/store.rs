//! Keeps pages in the database, sealed so that only their caller can open them, and only under the same policy.

use std::time::Duration;

use doorward_catalog::Tool;
use doorward_proto::{identity::v1::Caller, tools::v1::ToolResult};
use doorward_support::{
    Clock, Keyring,
    db::{Database, begin_write},
    housekeeping::Job,
    time,
};
use prost::Message;
use sea_orm::{IntoActiveModel, QueryOrder, QuerySelect, entity::prelude::*};
use serde_json::json;

use super::entity::{page, result};

const LIFETIME: Duration = Duration::from_mins(15);
/// For each person. Past either, the oldest results go.
const MAX_RESULTS: usize = 100;
const MAX_BYTES: i64 = 128 << 20;
/// A statement holds about this much.
const INSERT_BYTES: usize = 1 << 20;
const INSERT_ROWS: usize = 1000;

pub const WHOLE: i64 = 0;

/// Whose result it is, and where it came from.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub caller: &'a Caller,
    pub tool: &'a Tool,
    /// The JSONPath that made it of another result, and when that one expires.
    pub selected: Option<(&'a str, i64)>,
}

pub struct Store {
    db: Database,
    keyring: Keyring,
    clock: Clock,
}

/// What a result's seals depend on: all that allowed the call and shaped its reply.
struct Binding(String);

impl Binding {
    fn new(id: Uuid, caller: &Caller, tool: &Tool) -> Self {
        let policy = tool.exposure();
        let reads_facts =
            !(policy.rules.is_empty() && policy.bind.is_empty() && policy.from_caller.is_empty());
        let facts = reads_facts.then_some((caller.role, &caller.email, &caller.groups, &caller.claims));
        let who = [&caller.subject, &caller.workspace_id, &caller.client_id, &caller.resource];
        Self(json!([id, who, facts, tool.name(), policy.rules, policy.bind, policy.redact]).to_string())
    }

    fn context(&self, part: impl std::fmt::Display) -> String {
        format!("stored result {} {part}", self.0)
    }
}

impl Store {
    pub fn new(db: Database, keyring: Keyring, clock: Clock) -> Self {
        Self { db, keyring, clock }
    }

    /// `pages` are numbered from 1, or [`WHOLE`].
    pub async fn put(
        &self,
        id: Uuid,
        Origin { caller, tool, selected }: Origin<'_>,
        pages: Vec<(i64, ToolResult)>,
    ) -> Result<(), DbErr> {
        let binding = Binding::new(id, caller, tool);
        let (selection, expires_at) = selected.unwrap_or(("", self.clock.now() + time::micros(LIFETIME)));
        let row = result::Model {
            id,
            subject: caller.subject.clone(),
            tool: tool.name().to_owned(),
            selection: self.keyring.seal(&binding.context("selection"), selection.as_bytes()),
            pages: pages.iter().map(|(number, _)| *number).max().unwrap_or_default(),
            bytes: pages.iter().map(|(_, page)| page.encoded_len() as i64).sum(),
            expires_at,
        };
        let transaction = begin_write(&self.db).await?;
        result::Entity::insert(row.into_active_model()).exec_without_returning(&transaction).await?;
        let (mut batch, mut bytes, mut pages) = (Vec::new(), 0, pages.into_iter().peekable());
        while let Some((number, page)) = pages.next() {
            let sealed = self.keyring.seal(&binding.context(number), &page.encode_to_vec());
            bytes += sealed.len();
            batch.push(page::Model { result_id: id, number, sealed }.into_active_model());
            if bytes >= INSERT_BYTES || batch.len() == INSERT_ROWS || pages.peek().is_none() {
                page::Entity::insert_many(batch.split_off(0)).exec_without_returning(&transaction).await?;
                bytes = 0;
            }
        }
        transaction.commit().await?;
        // After the commit, so that the last of several racing replicas sees what all have stored.
        self.evict(&caller.subject, id).await
    }

    async fn evict(&self, subject: &str, spared: Uuid) -> Result<(), DbErr> {
        let own = result::Entity::find().filter(result::Column::Subject.eq(subject));
        let sizes = own.select_only().columns([result::Column::Id, result::Column::Bytes]);
        let newest_first: Vec<(Uuid, i64)> =
            sizes.order_by_desc(result::Column::Id).into_tuple().all(&self.db).await?;
        let mut total = 0;
        for (count, (id, bytes)) in newest_first.into_iter().enumerate() {
            total += bytes;
            if (count >= MAX_RESULTS || total > MAX_BYTES) && id != spared {
                result::Entity::delete_by_id(id).exec(&self.db).await?;
            }
        }
        Ok(())
    }

    pub async fn find(&self, id: Uuid, caller: &Caller) -> Result<Option<result::Model>, DbErr> {
        let own = result::Entity::find_by_id(id).filter(result::Column::Subject.eq(&caller.subject));
        own.filter(result::Column::ExpiresAt.gt(self.clock.now())).one(&self.db).await
    }

    /// `None` unless the result was stored for this caller, under this policy.
    pub fn selection(&self, stored: &result::Model, caller: &Caller, tool: &Tool) -> Option<Vec<u8>> {
        self.keyring.open(&Binding::new(stored.id, caller, tool).context("selection"), &stored.selection)
    }

    pub async fn page(
        &self,
        id: Uuid,
        number: i64,
        caller: &Caller,
        tool: &Tool,
    ) -> Result<Option<ToolResult>, DbErr> {
        let row = page::Entity::find_by_id((id, number)).one(&self.db).await?;
        let context = Binding::new(id, caller, tool).context(number);
        let bytes = row.and_then(|row| self.keyring.open(&context, &row.sealed));
        Ok(bytes.and_then(|bytes| ToolResult::decode(bytes::Bytes::from(bytes)).ok()))
    }

    pub fn housekeeping(&self) -> Job {
        Job::delete::<result::Entity>("stored results", Duration::from_mins(1), &self.db, |now| {
            result::Column::ExpiresAt.lt(now)
        })
    }
}
