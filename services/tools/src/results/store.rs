//! Keeps pages in the database, sealed so that only their caller can open them, and only under the same policy.

use std::{ops::RangeInclusive, sync::Arc, time::Duration};

use doorward_catalog::Tool;
use doorward_proto::{identity::v1::Caller, tools::v1::ToolResult};
use doorward_support::{Clock, Keyring, db::Database, housekeeping::Job, time};
use sea_orm::{FromQueryResult, QueryOrder, QuerySelect, Statement, entity::prelude::*};
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use super::{
    codec,
    entity::{page, result},
    eviction::Evictor,
    writer::{NewResult, Writer},
};
use crate::memory;

const LIFETIME: Duration = Duration::from_mins(15);
const FIND: &str = "SELECT id, tool, selection, pages, expires_at, sealed AS page FROM stored_results
    LEFT JOIN stored_pages ON result_id = id AND number = $1 WHERE id = $2 AND subject = $3 AND expires_at > $4";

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
    writer: Writer,
    evictor: Arc<Evictor>,
    _watching_disk: AbortOnDropHandle<()>,
}

/// A result's row, and the page that was asked for with it. Both are still sealed.
#[derive(FromQueryResult)]
pub struct Stored {
    id: Uuid,
    pub tool: String,
    selection: Vec<u8>,
    pub pages: i64,
    pub expires_at: i64,
    page: Option<Vec<u8>>,
}

/// A result that is known to have been stored for the caller, under the policy that holds now.
pub struct Opened<'a> {
    store: &'a Store,
    stored: &'a Stored,
    associated: AssociatedData,
    /// The JSONPath that made it of another result, or nothing.
    pub selection: String,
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
        let evictor = Arc::new(Evictor::new(db.clone(), max_total_bytes));
        let _watching_disk = AbortOnDropHandle::new(tokio::spawn(evictor.clone().watch_disk()));
        Self { writer: Writer::start(evictor.clone()), db, keyring, clock, evictor, _watching_disk }
    }

    /// Says whether it was stored.
    pub(super) async fn put(
        &self,
        id: Uuid,
        ResultOrigin { caller, tool, selected }: ResultOrigin<'_>,
        pages: Vec<(i64, ToolResult)>,
    ) -> bool {
        let associated = AssociatedData::new(id, caller, tool);
        let (selection, expires_at) = selected.unwrap_or(("", self.clock.now() + time::micros(LIFETIME)));
        let selection = self.keyring.seal(&associated.context("selection"), selection.as_bytes());
        let bytes = pages.iter().map(|(_, page)| prost::Message::encoded_len(page)).sum();
        let seal = |(number, page)| {
            let sealed = self.keyring.seal(&associated.context(number), &codec::encode(&page));
            page::Model { result_id: id, number, sealed }
        };
        let pages = memory::work_on(bytes, || Vec::from_iter(pages.into_iter().map(seal)));
        let row = result::Model {
            id,
            subject: caller.subject.clone(),
            tool: tool.name().to_owned(),
            selection,
            pages: pages.iter().map(|page| page.number).max().unwrap_or_default(),
            bytes: pages.iter().map(|page| page.sealed.len() as i64).sum(),
            expires_at,
        };
        self.writer.write(NewResult { row, pages }).await
    }

    /// One statement reads the result and its page of that `number`, which counts from 1.
    pub async fn find(
        &self,
        id: Uuid,
        caller: &Caller,
        number: Option<u32>,
    ) -> Result<Option<Stored>, DbErr> {
        let number = number.filter(|number| *number > 0).map(i64::from);
        let values = [number.into(), id.into(), caller.subject.as_str().into(), self.clock.now().into()];
        let find = Statement::from_sql_and_values(self.db.get_database_backend(), FIND, values);
        Stored::find_by_statement(find).one(&self.db).await
    }

    /// `None` unless the result was stored for this caller, under this policy.
    pub fn open<'a>(&'a self, stored: &'a Stored, caller: &Caller, tool: &Tool) -> Option<Opened<'a>> {
        let associated = AssociatedData::new(stored.id, caller, tool);
        let selection = self.keyring.open(&associated.context("selection"), &stored.selection)?;
        Some(Opened { store: self, stored, associated, selection: String::from_utf8(selection).ok()? })
    }

    pub fn housekeeping(&self) -> Job {
        let (evictor, clock) = (self.evictor.clone(), self.clock.clone());
        Job::new("stored results", Duration::from_mins(1), move |limit| {
            evictor.clone().remove_expired(clock.now(), limit)
        })
    }
}

impl Opened<'_> {
    /// The page of the `number` that the result was found with.
    pub fn page(&self, number: u32) -> Option<ToolResult> {
        codec::decode(self.unseal(number.into(), self.stored.page.as_ref()?)?)
    }

    /// A file or the whole, which unlike a numbered page may be of any size.
    pub async fn large_page(&self, number: i64) -> Result<Option<ToolResult>, DbErr> {
        let (select, db) = (page::Entity::find_by_id((self.stored.id, number)), &self.store.db);
        let length = select.clone().select_only().expr(Expr::cust("CAST(length(sealed) AS BIGINT)"));
        let length: i64 = length.into_tuple().one(db).await?.unwrap_or_default();
        reserve(length as usize).await?;
        let row = select.one(db).await?;
        let Some(encoded) = row.and_then(|row| self.unseal(number, &row.sealed)) else { return Ok(None) };
        reserve(codec::decoded_length(&encoded)).await?;
        Ok(codec::decode(encoded))
    }

    /// In order. `None` if any is missing.
    pub(super) async fn numbered_pages(
        &self,
        numbers: RangeInclusive<i64>,
    ) -> Result<Option<Vec<ToolResult>>, DbErr> {
        let own = page::Entity::find().filter(page::Column::ResultId.eq(self.stored.id));
        let wanted = own.filter(page::Column::Number.between(*numbers.start(), *numbers.end()));
        let rows = wanted.order_by_asc(page::Column::Number).all(&self.store.db).await?;
        if rows.len() != numbers.count() {
            return Ok(None);
        }
        let bytes = rows.iter().map(|row| row.sealed.len()).sum();
        let decode = |row: page::Model| codec::decode(self.unseal(row.number, &row.sealed)?);
        Ok(memory::work_on(bytes, || rows.into_iter().map(decode).collect()))
    }

    fn unseal(&self, number: i64, sealed: &[u8]) -> Option<Vec<u8>> {
        self.store.keyring.open(&self.associated.context(number), sealed)
    }
}

/// Before so many bytes of a stored result are read.
pub(super) async fn reserve(bytes: usize) -> Result<(), DbErr> {
    memory::reserve_for_reply(bytes).await.map_err(|cause| DbErr::Custom(cause.to_string()))
}
