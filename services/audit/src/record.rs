//! A record as it is stored.

use doorward_proto::audit::v1::{Outcome, Record};
use doorward_support::time;
use sea_orm::entity::prelude::*;
use tonic::Status;

/// A caller chooses the tool name that a denied call records, so names are cut to this.
const MAX_NAME_BYTES: usize = 320;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "audit_records")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: Uuid,
    /// In the order of writing, which a commit may overtake. The database gives it, and gives a new one when the outcome is supplied.
    pub position: i64,
    pub time: i64,
    pub event: String,
    pub workspace_id: String,
    pub resource: String,
    pub subject: String,
    pub email: String,
    pub client_id: String,
    pub credential_id: String,
    pub tool: String,
    pub outcome: String,
    pub duration_micros: i64,
    pub upstream_status: i32,
    pub trace_id: String,
    pub detail: String,
    pub parent_id: Option<Uuid>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}

/// True of every record. Only a statement that says it can use the index of time.
pub fn by_time() -> Expr {
    Expr::cust("duration_micros >= 0")
}

/// PostgreSQL refuses a NUL in text, and one refused record would fail everyone else's in its group.
fn storable(text: String) -> String {
    if text.contains('\0') { text.replace('\0', "\u{fffd}") } else { text }
}

pub fn name(text: String) -> String {
    let mut text = storable(text);
    text.truncate(text.floor_char_boundary(MAX_NAME_BYTES));
    text
}

impl TryFrom<Record> for Model {
    type Error = Status;

    fn try_from(record: Record) -> Result<Self, Status> {
        let invalid = Status::invalid_argument;
        if record.outcome() == Outcome::Unspecified {
            return Err(invalid("a record needs an outcome"));
        }
        Ok(Self {
            id: Uuid::from_slice(&record.id).map_err(|_| invalid("a record's id must be 16 bytes"))?,
            time: time::from_timestamp(record.time.ok_or_else(|| invalid("a record needs a time"))?),
            position: 0,
            outcome: record.outcome().to_string(),
            event: name(record.event),
            workspace_id: name(record.workspace_id),
            resource: name(record.resource),
            subject: name(record.subject),
            email: name(record.email),
            client_id: name(record.client_id),
            credential_id: name(record.credential_id),
            tool: name(record.tool),
            duration_micros: record.duration_micros.try_into().unwrap_or(i64::MAX),
            upstream_status: record.upstream_status.try_into().unwrap_or_default(),
            trace_id: name(record.trace_id),
            detail: storable(record.detail),
            parent_id: Uuid::from_slice(&record.parent_id).ok(),
        })
    }
}

impl From<Model> for Record {
    fn from(row: Model) -> Self {
        Self {
            id: row.id.as_bytes().to_vec().into(),
            time: Some(time::to_timestamp(row.time)),
            event: row.event,
            workspace_id: row.workspace_id,
            resource: row.resource,
            subject: row.subject,
            email: row.email,
            client_id: row.client_id,
            credential_id: row.credential_id,
            tool: row.tool,
            outcome: row.outcome.parse::<Outcome>().unwrap_or_default().into(),
            duration_micros: row.duration_micros.unsigned_abs(),
            upstream_status: row.upstream_status.unsigned_abs(),
            trace_id: row.trace_id,
            detail: row.detail,
            parent_id: row.parent_id.map(|id| id.as_bytes().to_vec().into()).unwrap_or_default(),
        }
    }
}
