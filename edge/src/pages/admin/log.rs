//! The audit log, and its export.

use askama::Template;
use axum::{
    body::Body,
    response::{IntoResponse, Response},
};
use doorward_proto::{
    audit::v1::{Outcome, QueryRequest, Record},
    tokens::v1::Actor,
};
use doorward_protocol::{
    actor::AuditActor,
    export::{self, Format},
};
use futures_util::{StreamExt, TryStreamExt, stream};
use http::{StatusCode, header};

use super::{
    context::{AdminContext, Choice, Layout},
    log_filters::{Field, Filters, unreadable},
    table::{Cell, PAGE_SIZE, Row, Table},
};
use crate::pages::{
    error::PageError,
    view::{View, render},
};

/// `denied` stands for `invalid` too.
const OUTCOMES: [Outcome; 5] =
    [Outcome::Ok, Outcome::Error, Outcome::Denied, Outcome::Unknown, Outcome::Cancelled];
/// Without it, Excel reads a CSV file in the system's legacy code page.
const BYTE_ORDER_MARK: &str = "\u{feff}";

const HEADINGS: [&str; 7] = [
    "admin-time",
    "admin-event",
    "admin-person",
    "admin-actor",
    "admin-client",
    "admin-outcome",
    "admin-trace",
];

#[derive(Template)]
#[template(path = "admin/log.html")]
struct Page<'a> {
    view: &'a View,
    actor: &'a Actor,
    admin: &'a AdminContext,
    layout: Layout,
    fields: [Field; 7],
    outcomes: Vec<Choice>,
    /// Present if the search stopped before the page was full.
    stopped: Option<String>,
    table: Table<'a>,
}

impl Page<'_> {
    fn export(&self, format: &str) -> String {
        self.admin.link_with_filters(super::EXPORT, &[("format", format), ("page", "")])
    }

    fn unfiltered(&self) -> String {
        self.admin.link(super::LOG, &[])
    }
}

pub async fn show(admin: AdminContext) -> Result<Response, PageError> {
    let filters = Filters::load(&admin).await;
    let fields = filters.fields(&admin).await?;
    let page_token = admin.parameter("page").to_owned();
    let request = QueryRequest { page_size: PAGE_SIZE, page_token, ..filters.query(&admin).await? };
    let found = admin.page.audit().audit().query(request).await?.into_inner();
    let layout = admin.layout(super::LOG);
    let name_of = admin.client_names(found.records.iter().map(|it| it.client_id.clone()).collect()).await?;

    let rows = found.records.into_iter().map(|record| row(&admin, &name_of(&record.client_id), record));
    let mut table = Table::new(&admin, &HEADINGS, rows.collect());
    table.empty = admin.t("admin-no-match");
    if !admin.parameter("page").is_empty() {
        table.pages.push((admin.t("admin-newest"), admin.link_with_filters(super::LOG, &[("page", "")])));
    }
    if !found.next_page_token.is_empty() {
        table.pages.push((
            admin.t("admin-older"),
            admin.link_with_filters(super::LOG, &[("page", &found.next_page_token)]),
        ));
    }
    let outcomes = OUTCOMES.into_iter().map(|outcome| {
        Choice::new(&outcome.to_string(), admin.view().outcome(outcome), admin.parameter("outcome"))
    });
    let stopped = found.searched_back_to.map(|time| Cell::time(Some(time)).text);
    let stopped = stopped.map(|time| admin.view().t_with("admin-stopped", &[("time", &time)]));
    let (view, actor, outcomes) = (admin.view(), &admin.actor, outcomes.collect());
    Ok(render(StatusCode::OK, &Page { view, actor, admin: &admin, layout, fields, outcomes, stopped, table }))
}

fn row(admin: &AdminContext, client_name: &str, record: Record) -> Row {
    let (ending, actor) = (admin.view().explain(&record), AuditActor::of(&record));
    let only = |name: &str, value: &str| {
        Cell::new(value).link(admin.link_with_filters(super::LOG, &[(name, value), ("page", "")]))
    };
    let what = if record.tool.is_empty() { only("event", &record.event) } else { only("tool", &record.tool) };
    let is_call = record.tool.is_empty() || record.event == "tool.call";
    let who = only("user", if record.email.is_empty() { &record.subject } else { &record.email });
    let trace = admin.page.pages.admin.trace_url.as_ref().map(|url| url.of(&record.trace_id));
    let time = Cell::time(record.time).text;
    let (date, clock) = time.split_once(' ').unwrap_or_default();
    let actor_name = if actor.id == record.client_id { client_name } else { actor.name() };
    let duration = (record.duration_micros > 0).then(|| admin.duration(record.duration_micros));
    let cells = [
        Cell::new(clock).class("figure").note(date),
        what.class("mono").note(if is_call { "" } else { &record.event }),
        who.note(if admin.workspace.is_empty() { record.workspace_id.as_str() } else { "" }),
        Cell { text: actor_name.to_owned(), ..only("actor", actor.name()) },
        Cell { text: client_name.to_owned(), ..only("client", &record.client_id) },
        Cell::new(ending.outcome).badge(ending.tone).note(ending.cause),
        Cell::new(format!("{:.8}", record.trace_id))
            .class("mono figure")
            .link(trace.unwrap_or_default())
            .note(duration.unwrap_or_default()),
    ];
    let status = Some(record.upstream_status).filter(|status| *status > 0).map(|status| status.to_string());
    let details = [
        ("admin-subject", record.subject),
        ("admin-actor", actor.id),
        ("admin-client-id", record.client_id),
        ("admin-credential", record.credential_id),
        ("admin-endpoint", record.resource),
        ("admin-upstream-status", status.unwrap_or_default()),
        ("admin-trace", record.trace_id),
        ("admin-details", record.detail),
    ];
    let details = details.into_iter().filter(|(_, value)| !value.is_empty());
    Row { details: details.map(|(line, value)| (admin.t(line), value)).collect(), ..Row::new(cells) }
}

pub async fn export(admin: AdminContext) -> Result<Response, PageError> {
    let format = admin.parameter("format").parse::<Format>().map_err(unreadable)?;
    let (media_type, disposition) = match format {
        Format::Csv => ("text/csv; charset=utf-8", "attachment; filename=\"audit.csv\""),
        Format::JsonLines => ("application/jsonl", "attachment; filename=\"audit.jsonl\""),
    };
    let query = Filters::load(&admin).await.query(&admin).await?;
    let mut parts = export::stream(admin.page.audit(), query, format).boxed();
    // A refusal must come before the headers. A later failure breaks the download, so it never looks complete.
    let first = parts.try_next().await?;
    let mark = (format == Format::Csv).then(|| BYTE_ORDER_MARK.into());
    let body = Body::from_stream(stream::iter(mark.into_iter().chain(first).map(Ok)).chain(parts));
    Ok(([(header::CONTENT_TYPE, media_type), (header::CONTENT_DISPOSITION, disposition)], body)
        .into_response())
}
