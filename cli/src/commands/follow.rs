//! `doorward audit list --follow`.

use std::{
    collections::HashSet,
    fs,
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Context;
use doorward_channel::Channel;
use doorward_proto::audit::v1::{ListChangesRequest, ListChangesResponse, QueryRequest, Record};
use doorward_protocol::export;
use tonic::Code;

use crate::output::List;

const POLL_INTERVAL: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct Resume {
    /// With --follow: give each --json row a `cursor`, and start after the row that had this one. 0 is the start of
    /// the trail, and `latest` its last --limit rows
    #[arg(long, requires = "follow", value_parser = parse_cursor)]
    cursor: Option<Cursor>,
    /// With --follow: keep the cursor in this file, and start from it if it exists
    #[arg(long, value_name = "FILE", requires = "follow")]
    cursor_file: Option<PathBuf>,
}

#[derive(Clone, Copy)]
struct Cursor(Option<i64>);

fn parse_cursor(text: &str) -> Result<Cursor, &'static str> {
    match text.parse() {
        Ok(position @ 0..) => Ok(Cursor(Some(position))),
        _ if text == "latest" => Ok(Cursor(None)),
        _ => Err("expected a row's `cursor`, 0 or `latest`"),
    }
}

impl Resume {
    fn start(&self) -> anyhow::Result<Option<i64>> {
        let given = self.cursor.and_then(|Cursor(position)| position);
        let (None, Some(file)) = (given, &self.cursor_file) else { return Ok(given) };
        let cursor = match fs::read_to_string(file) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
            text => text.with_context(|| format!("cannot read {}", file.display()))?,
        };
        let cursor = cursor.trim_start_matches('\u{feff}').trim().parse();
        cursor.map(Some).with_context(|| format!("{} does not hold a cursor", file.display()))
    }

    /// After the rows are printed, so that a crash in between repeats them and loses none.
    fn save(&self, cursor: i64) -> anyhow::Result<()> {
        let Some(file) = &self.cursor_file else { return Ok(()) };
        let replace = || {
            let mut draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(Path::new("")))?;
            writeln!(draft, "{cursor}")?;
            draft.persist(file).map_err(|refused| refused.error)
        };
        replace().map(drop).with_context(|| format!("cannot write {}", file.display()))
    }
}

pub struct Follow<'a> {
    pub audit: Channel,
    pub filters: &'a QueryRequest,
    pub resume: Resume,
    pub list: List,
    pub columns: &'a [&'a str],
}

impl Follow<'_> {
    /// Without a cursor it starts with the rows that `newest` gives.
    pub async fn run(self, newest: impl Future<Output = anyhow::Result<Vec<Record>>>) -> anyhow::Result<()> {
        let mut listed = HashSet::new();
        let mut cursor = match self.resume.start()? {
            Some(cursor) => cursor,
            None => {
                // Taken first, so that nothing falls between the list and the changes. What is in both is printed once.
                let cursor = self.changes(None).await?.position;
                for record in newest.await?.into_iter().rev() {
                    self.print(&record, cursor)?;
                    listed.insert((record.id, record.outcome, record.detail));
                }
                cursor
            }
        };
        self.resume.save(cursor)?;
        loop {
            let ListChangesResponse { records, positions, position } = self.changes(Some(cursor)).await?;
            for (record, position) in records.iter().zip(positions) {
                if !listed.contains(&(record.id.clone(), record.outcome, record.detail.clone())) {
                    self.print(record, position)?;
                }
            }
            if std::mem::replace(&mut cursor, position) == position {
                tokio::time::sleep(POLL_INTERVAL).await;
            } else {
                self.resume.save(cursor)?;
            }
        }
    }

    /// Waits through an outage.
    async fn changes(&self, after: Option<i64>) -> anyhow::Result<ListChangesResponse> {
        let request = ListChangesRequest { filters: Some(self.filters.clone()), after };
        let mut has_warned = false;
        loop {
            match self.audit.clone().reports().list_changes(request.clone()).await {
                Err(status) if matches!(status.code(), Code::Unavailable | Code::DeadlineExceeded) => {
                    if !std::mem::replace(&mut has_warned, true) {
                        eprintln!("warning: waiting for the audit trail: {}", status.message());
                    }
                    tokio::time::sleep(POLL_INTERVAL).await;
                }
                reply => return Ok(reply?.into_inner()),
            }
        }
    }

    fn print(&self, record: &Record, cursor: i64) -> anyhow::Result<()> {
        let mut row = export::row(record);
        if self.resume.cursor.is_some() {
            row["cursor"] = cursor.into();
        }
        self.list.print_line(self.columns, &row)
    }
}
