//! `doorward audit`.

use std::time::SystemTime;

use doorward_audit::Audit;
use doorward_proto::{
    Channel, Timestamp,
    audit::v1::{QueryRequest, Record},
};
use serde_json::{Value, json};

use crate::{config::Config, output::List, storage};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List tool calls and security events, newest first
    List {
        #[arg(long, value_name = "N", default_value_t = 100)]
        limit: usize,
        /// Only calls of this tool
        #[arg(long)]
        tool: Option<String>,
        /// Only this person, by email or id
        #[arg(long, value_name = "EMAIL")]
        user: Option<String>,
        /// Only since this long ago (2h, 7d) or this UTC time (2027-01-31, 2027-01-31T09:00:00Z)
        #[arg(long, value_name = "WHEN", value_parser = parse_since)]
        since: Option<Timestamp>,
        #[command(flatten)]
        list: List,
    },
}

impl Command {
    pub async fn run(self, config: &Config) -> anyhow::Result<()> {
        let Self::List { limit, tool, user, since, list } = self;
        let mut audit =
            Channel::local(Audit::new(storage::database(config).await?).routes()).for_console().audit();
        let mut request = QueryRequest { tool: tool.unwrap_or_default(), since, ..Default::default() };
        match user {
            Some(email) if email.contains('@') => request.email = email,
            subject => request.subject = subject.unwrap_or_default(),
        }
        let mut records = Vec::new();
        while records.len() < limit {
            request.page_size = (limit - records.len()).try_into().unwrap_or(u32::MAX);
            let page = audit.query(request.clone()).await?.into_inner();
            records.extend(page.records);
            if page.next_page_token.is_empty() {
                break;
            }
            request.page_token = page.next_page_token;
        }
        let columns =
            ["time", "event", "email", "tool", "outcome", "upstream_status", "duration_ms", "trace_id"];
        list.print(&columns, records.iter().map(row))
    }
}

fn row(record: &Record) -> Value {
    let some = |text: &'_ str| (!text.is_empty()).then(|| text.to_owned());
    let time = record.time.and_then(|time| SystemTime::try_from(time).ok());
    json!({
        "id": uuid::Uuid::from_slice(&record.id).ok(),
        "time": time.map(|time| humantime::format_rfc3339_micros(time).to_string()),
        "event": record.event,
        "tool": some(&record.tool),
        "outcome": record.outcome().to_string(),
        "subject": some(&record.subject),
        "email": some(&record.email),
        "workspace_id": some(&record.workspace_id),
        "resource": some(&record.resource),
        "client_id": some(&record.client_id),
        "credential_id": some(&record.credential_id),
        "duration_ms": record.duration_micros as f64 / 1e3,
        "upstream_status": (record.upstream_status > 0).then_some(record.upstream_status),
        "trace_id": some(&record.trace_id),
        "detail": serde_json::from_str::<Value>(&record.detail).ok(),
    })
}

fn parse_since(text: &str) -> Result<Timestamp, &'static str> {
    let ago = humantime::parse_duration(text).ok().and_then(|ago| SystemTime::now().checked_sub(ago));
    ago.map(Timestamp::from)
        .or_else(|| text.parse().ok())
        .ok_or("expected a duration such as 2h, or a time such as 2027-01-31T09:00:00Z")
}
