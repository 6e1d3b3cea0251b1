//! The audit trail as a file, for the command line and the pages alike.

use std::{str::FromStr, time::SystemTime};

use bytes::Bytes;
use doorward_channel::Channel;
use doorward_proto::audit::v1::{QueryRequest, Record};
use futures_util::{Stream, stream};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use tonic::Status;
use uuid::Uuid;

use crate::actor::AuditActor;

const PAGE_SIZE: u32 = 1_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Csv,
    JsonLines,
}

impl FromStr for Format {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.to_ascii_lowercase().as_str() {
            "csv" => Ok(Self::Csv),
            "jsonl" => Ok(Self::JsonLines),
            _ => Err("expected csv or jsonl"),
        }
    }
}

impl Format {
    fn heading(self) -> String {
        match (self, row(&Record::default())) {
            (Self::Csv, Value::Object(fields)) => csv_line(fields.into_iter().map(|(name, _)| name.into())),
            _ => String::new(),
        }
    }

    fn line(self, record: &Record) -> String {
        match (self, row(record)) {
            (Self::Csv, Value::Object(fields)) => csv_line(fields.into_iter().map(|(_, value)| value)),
            (_, row) => format!("{row}\n"),
        }
    }
}

/// Every record that matches, newest first. It holds one page at a time, and fetches none before it is wanted.
pub fn stream(
    audit: Channel,
    filters: QueryRequest,
    format: Format,
) -> impl Stream<Item = Result<Bytes, Status>> + Send + 'static {
    let first = QueryRequest { page_size: PAGE_SIZE, page_token: String::new(), ..filters };
    stream::try_unfold(Some(first), move |request| next_part(audit.clone(), request, format))
}

async fn next_part(
    audit: Channel,
    request: Option<QueryRequest>,
    format: Format,
) -> Result<Option<(Bytes, Option<QueryRequest>)>, Status> {
    let Some(request) = request else { return Ok(None) };
    let page = audit.audit().query(request.clone()).await?.into_inner();
    let mut text = if request.page_token.is_empty() { format.heading() } else { String::new() };
    text.extend(page.records.iter().map(|record| format.line(record)));
    let next = QueryRequest { page_token: page.next_page_token, ..request };
    Ok(Some((text.into(), Some(next).filter(|next| !next.page_token.is_empty()))))
}

/// A record as people's programs see it.
#[derive(Serialize, JsonSchema)]
pub struct Row<'a> {
    #[schemars(with = "Option<String>")]
    id: Option<Uuid>,
    /// RFC 3339.
    time: Option<String>,
    event: &'a str,
    tool: Option<&'a str>,
    /// `ok`, `error`, `denied`, `invalid`, `cancelled` or `unknown`.
    outcome: String,
    subject: Option<&'a str>,
    email: Option<&'a str>,
    workspace_id: Option<&'a str>,
    resource: Option<&'a str>,
    client_id: Option<&'a str>,
    credential_id: Option<&'a str>,
    duration_ms: f64,
    upstream_status: Option<u32>,
    trace_id: Option<&'a str>,
    #[schemars(with = "Option<serde_json::Map<String, Value>>")]
    detail: Option<Value>,
    /// For a call that a script made, the `id` of the script's row.
    #[schemars(with = "Option<String>")]
    parent_id: Option<Uuid>,
    /// Who acted. The subject is whom the row is about.
    actor: Option<String>,
    actor_id: Option<String>,
}

impl<'a> From<&'a Record> for Row<'a> {
    fn from(record: &'a Record) -> Self {
        fn some(text: &str) -> Option<&str> {
            (!text.is_empty()).then_some(text)
        }
        let time = record.time.and_then(|time| SystemTime::try_from(time).ok());
        let actor = AuditActor::of(record);
        Self {
            id: Uuid::from_slice(&record.id).ok(),
            time: time.map(|time| humantime::format_rfc3339_micros(time).to_string()),
            event: &record.event,
            tool: some(&record.tool),
            outcome: record.outcome().to_string(),
            subject: some(&record.subject),
            email: some(&record.email),
            workspace_id: some(&record.workspace_id),
            resource: some(&record.resource),
            client_id: some(&record.client_id),
            credential_id: some(&record.credential_id),
            duration_ms: record.duration_micros as f64 / 1e3,
            upstream_status: (record.upstream_status > 0).then_some(record.upstream_status),
            trace_id: some(&record.trace_id),
            detail: some(&record.detail).and_then(|detail| doorward_json::parse(detail).ok()),
            parent_id: Uuid::from_slice(&record.parent_id).ok(),
            actor: some(actor.name()).map(String::from),
            actor_id: Some(actor.id).filter(|id| !id.is_empty()),
        }
    }
}

pub fn row(record: &Record) -> Value {
    json!(Row::from(record))
}

/// RFC 4180.
fn csv_line(values: impl Iterator<Item = Value>) -> String {
    let cells = values.map(|value| match value {
        Value::Null => String::new(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => text_cell(&text),
        other => text_cell(&other.to_string()),
    });
    cells.collect::<Vec<_>>().join(",") + "\r\n"
}

/// Puts an apostrophe before whatever a spreadsheet would run as a formula. That can also follow a semicolon, tab
/// or line break, because a spreadsheet that expects another separator does not honour the quotes.
fn text_cell(text: &str) -> String {
    let mut cell = String::from('"');
    for (index, part) in text.split_inclusive([';', '\t', '\r', '\n']).enumerate() {
        let start = part.trim_start_matches(|char: char| char.is_whitespace() || char == '"');
        let is_formula = start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        if is_formula || (index == 0 && part.starts_with(char::is_control)) {
            cell.push('\'');
        }
        // JSON Lines has the exact text; this may well be shown on a terminal.
        let shown = part.replace(|char: char| char.is_control() && !"\t\r\n".contains(char), "\u{fffd}");
        cell.push_str(&shown.replace('"', "\"\""));
    }
    cell + "\""
}
