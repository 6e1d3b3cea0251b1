//! `doorward audit`.

use std::{io::Write, pin::pin, time::SystemTime};

use anyhow::Context;
use doorward_audit::Audit;
use doorward_channel::Channel;
use doorward_proto::{
    Timestamp,
    audit::v1::{Outcome, QueryRequest, Record, TextSearch},
    tokens::v1::ListWorkspacesRequest,
};
use doorward_protocol::export::{self, Format};
use doorward_support::Clock;
use futures_util::TryStreamExt;

use super::{
    DEADLINE,
    follow::{Follow, Resume},
};
use crate::{config::Config, output::List, remote, server::Stores, storage};

const COLUMNS: [&str; 8] =
    ["time", "event", "email", "tool", "outcome", "upstream_status", "duration_ms", "trace_id"];

#[derive(clap::Subcommand)]
pub enum Command {
    /// List tool calls and security events, newest first
    List {
        /// The most rows to print
        #[arg(long, value_name = "N", default_value_t = 100)]
        limit: usize,
        /// Print them oldest first, a line each, and then each new one until stopped
        #[arg(long, short)]
        follow: bool,
        #[command(flatten)]
        resume: Resume,
        #[command(flatten)]
        filters: Filters,
        #[command(flatten)]
        list: List,
    },
    /// Print every matching row as CSV or JSON Lines, newest first
    Export {
        /// csv or jsonl
        #[arg(long, default_value = "csv")]
        format: Format,
        #[command(flatten)]
        filters: Filters,
    },
}

#[derive(clap::Args)]
pub struct Filters {
    /// Only calls of this tool
    #[arg(long)]
    tool: Option<String>,
    /// Only this person, by email or id
    #[arg(long, value_name = "EMAIL")]
    user: Option<String>,
    /// Only what this person or program did, by any part of their email or id
    #[arg(long, value_name = "EMAIL")]
    actor: Option<String>,
    /// Only this workspace, by id or name
    #[arg(long)]
    workspace: Option<String>,
    /// Only this OAuth client
    #[arg(long, value_name = "ID")]
    client: Option<String>,
    /// Only this event, such as tool.call or token.revoked
    #[arg(long)]
    event: Option<String>,
    /// Only ok, error, denied, invalid, cancelled or unknown
    #[arg(long)]
    outcome: Option<Outcome>,
    /// Only since this long ago (2h, 7d) or this UTC time (2027-01-31, 2027-01-31T09:00:00Z)
    #[arg(long, value_name = "WHEN", value_parser = parse_time)]
    since: Option<Timestamp>,
    /// Only before this, written like --since
    #[arg(long, value_name = "WHEN", value_parser = parse_time)]
    until: Option<Timestamp>,
}

impl Filters {
    async fn into_request(self, config: &Config) -> anyhow::Result<QueryRequest> {
        let workspace_id = match &self.workspace {
            Some(workspace) => workspace_id(config, workspace).await?,
            None => String::new(),
        };
        Ok(QueryRequest {
            tool: self.tool.unwrap_or_default(),
            workspace_id,
            client_id: self.client.unwrap_or_default(),
            event: self.event.unwrap_or_default(),
            outcome: self.outcome.unwrap_or_default().into(),
            since: self.since,
            until: self.until,
            containing: self.actor.map(|actor| TextSearch { actor, ..Default::default() }),
            ..QueryRequest::about(self.user.unwrap_or_default())
        })
    }
}

async fn workspace_id(config: &Config, wanted: &str) -> anyhow::Result<String> {
    let mut directory = match &config.remote {
        Some(server) => remote::connect(config, server)?.directory(),
        None => Stores::open(config).await?.console().directory(),
    };
    let all = directory.list_workspaces(ListWorkspacesRequest {}).await?.into_inner().workspaces;
    let is_wanted = |text: &String| text.to_lowercase() == wanted.to_lowercase();
    let found = all
        .into_iter()
        .filter(|it| is_wanted(&it.id) || is_wanted(&it.name))
        .max_by_key(|it| it.id == wanted);
    found
        .map(|it| it.id)
        .with_context(|| format!("there is no workspace {wanted:?}; see `doorward workspace list`"))
}

impl Command {
    pub async fn run(self, config: &Config) -> anyhow::Result<()> {
        let audit = match &config.remote {
            Some(server) => remote::connect(config, server)?,
            None => {
                let routes = Audit::new(storage::database(config).await?, Clock::default()).routes();
                Channel::local(routes).for_console().with_deadline(DEADLINE)
            }
        };
        match self {
            Self::List { limit, follow: true, resume, filters, list } => {
                let filters = &filters.into_request(config).await?;
                let newest = newest(audit.clone(), filters.clone(), limit);
                Follow { audit, filters, resume, list, columns: &COLUMNS }.run(newest).await
            }
            Self::List { limit, filters, list, .. } => list.print(
                &COLUMNS,
                newest(audit, filters.into_request(config).await?, limit).await?.iter().map(export::row),
            ),
            Self::Export { format, filters } => {
                let mut parts = pin!(export::stream(audit, filters.into_request(config).await?, format));
                while let Some(part) = parts.try_next().await? {
                    std::io::stdout().write_all(&part)?;
                }
                Ok(std::io::stdout().flush()?)
            }
        }
    }
}

async fn newest(audit: Channel, mut request: QueryRequest, limit: usize) -> anyhow::Result<Vec<Record>> {
    let (mut audit, mut records) = (audit.audit(), Vec::new());
    while records.len() < limit {
        request.page_size = (limit - records.len()).try_into().unwrap_or(u32::MAX);
        let page = audit.query(request.clone()).await?.into_inner();
        records.extend(page.records);
        if page.next_page_token.is_empty() {
            break;
        }
        request.page_token = page.next_page_token;
    }
    Ok(records)
}

fn parse_time(text: &str) -> Result<Timestamp, &'static str> {
    let ago = humantime::parse_duration(text).ok().and_then(|ago| SystemTime::now().checked_sub(ago));
    ago.map(Timestamp::from)
        .or_else(|| text.parse().ok())
        .ok_or("expected a duration such as 2h, or a time such as 2027-01-31T09:00:00Z")
}
