//! Keeps pages in the database, sealed so that only their caller can open them, and only under the same policy.

use std::{sync::Arc, time::Duration};

use doorward_catalog::Tool;
use doorward_proto::{identity::v1::Caller, tools::v1::ToolResult};
use doorward_support::{Clock, Keyring, db::Database, housekeeping::Job, time};
use prost::Message;
use sea_orm::{QuerySelect, entity::prelude::*};
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use super::{
    entity::{page, result},
    quota::Quota,
};
use crate::memory;

const LIFETIME: Duration = Duration::from_mins(15);

pub const WHOLE: i64 = 0;

/// Whose result it is, and where it came from.
#[derive(Clone, Copy)]
pub struct ResultOrigin<'a> {
    pub caller: &'a Caller,
    pub tool: &'a Tool,
    /// The JSONPath that made it of another result, and when that one expires.
    pub selected: Option<(&'a str, i64)>,
}

pub struct Store {
    db: Database,
    keyring: Keyring,
    clock: Clock,
    quota: Arc<Quota>,
    _watching_disk: AbortOnDropHandle<()>,
}

/// What a result's seals depend on: all that allowed the call and shaped its reply.
struct AssociatedData(String);

impl AssociatedData {
    fn new(id: Uuid, caller: &Caller, tool: &Tool) -> Self {
        let policy = tool.exposure();
        let reads_facts =
            !(policy.rules.is_empty() && policy.bind.is_empty() && policy.from_caller.is_empty());
        let facts = reads_facts.then_some((caller.role, &caller.email, &caller.groups, &caller.claims));
        let who = [&caller.subject, &caller.workspace_id, &caller.client_id, &caller.resource];
        let terms = json!([id, who, facts, tool.name(), policy.rules, policy.bind, policy.redact]);
        if tool.script().is_none() {
            return Self(terms.to_string());
        }
        // Which tools a script called is not known here, so all of the caller's rights count.
        let rights = (caller.role, &caller.scopes, &caller.email, &caller.groups, &caller.claims);
        Self(json!([terms, rights, tool.path()]).to_string())
    }

    fn context(&self, part: impl std::fmt::Display) -> String {
        format!("stored result {} {part}", self.0)
    }
}

impl Store {
    pub fn new(db: Database, keyring: Keyring, clock: Clock, max_total_bytes: u64) -> Self {
        let quota = Arc::new(Quota::new(db.clone(), max_total_bytes));
        let _watching_disk = AbortOnDropHandle::new(tokio::spawn(quota.clone().watch_disk()));
        Self { db, keyring, clock, quota, _watching_disk }
    }

    /// `pages` are numbered from 1, or [`WHOLE`].
    pub async fn put(
        &self,
        id: Uuid,
        ResultOrigin { caller, tool, selected }: ResultOrigin<'_>,
        pages: Vec<(i64, ToolResult)>,
    ) -> Result<(), DbErr> {
        let associated = AssociatedData::new(id, caller, tool);
        let (selection, expires_at) = selected.unwrap_or(("", self.clock.now() + time::micros(LIFETIME)));
        let row = result::Model {
            id,
            subject: caller.subject.clone(),
            tool: tool.name().to_owned(),
            selection: self.keyring.seal(&associated.context("selection"), selection.as_bytes()),
            pages: pages.iter().map(|(number, _)| *number).max().unwrap_or_default(),
            bytes: pages.iter().map(|(_, page)| page.encoded_len() as i64).sum(),
            expires_at,
        };
        let seal = |(number, page): (i64, ToolResult)| {
            let sealed = self.keyring.seal(&associated.context(number), &page.encode_to_vec());
            page::Model { result_id: id, number, sealed }
        };
        self.quota.insert(row, pages.into_iter().map(seal)).await
    }

    pub async fn find(&self, id: Uuid, caller: &Caller) -> Result<Option<result::Model>, DbErr> {
        let own = result::Entity::find_by_id(id).filter(result::Column::Subject.eq(&caller.subject));
        own.filter(result::Column::ExpiresAt.gt(self.clock.now())).one(&self.db).await
    }

    /// `None` unless the result was stored for this caller, under this policy.
    pub fn selection(&self, stored: &result::Model, caller: &Caller, tool: &Tool) -> Option<Vec<u8>> {
        self.keyring
            .open(&AssociatedData::new(stored.id, caller, tool).context("selection"), &stored.selection)
    }

    pub async fn page(
        &self,
        id: Uuid,
        number: i64,
        caller: &Caller,
        tool: &Tool,
    ) -> Result<Option<ToolResult>, DbErr> {
        let select = page::Entity::find_by_id((id, number));
        // Unlike a numbered page, a file or the whole may be of any size.
        if number <= WHOLE {
            let length = select.clone().select_only().expr(Expr::cust("CAST(length(sealed) AS BIGINT)"));
            let length: i64 = length.into_tuple().one(&self.db).await?.unwrap_or_default();
            memory::reserve_for_reply(length as usize)
                .await
                .map_err(|cause| DbErr::Custom(cause.to_string()))?;
        }
        let row = select.one(&self.db).await?;
        let context = AssociatedData::new(id, caller, tool).context(number);
        let bytes = row.and_then(|row| self.keyring.open(&context, &row.sealed));
        Ok(bytes.and_then(|bytes| ToolResult::decode(bytes::Bytes::from(bytes)).ok()))
    }

    pub fn housekeeping(&self) -> Job {
        let (quota, clock) = (self.quota.clone(), self.clock.clone());
        Job::new("stored results", Duration::from_mins(1), move |limit| {
            quota.clone().remove_expired(clock.now(), limit)
        })
    }
}
