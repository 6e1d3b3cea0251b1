//! The catalogue, and how each source is doing.

use axum::response::Response;
use doorward_proto::tools::v1::{
    ApprovalNeed, Entry, ListEntriesRequest, ListEntriesResponse, Source, SourceState,
};

use super::{
    context::AdminContext,
    table::{Cell, Row, Table},
};
use crate::pages::error::PageError;

pub async fn show(admin: AdminContext) -> Result<Response, PageError> {
    let request = ListEntriesRequest {
        workspace_id: admin.workspace.clone(),
        query: admin.parameter("q").to_owned(),
        probe: true,
    };
    let ListEntriesResponse { entries, sources } =
        admin.page.tools(None).catalog().list_entries(request).await?.into_inner();
    let headings = [
        "admin-source",
        "admin-state",
        "admin-state-since",
        "admin-tools",
        "admin-under-way",
        "admin-last-answered",
    ];
    let shown = if admin.actor.operator { headings.len() } else { 3 };
    let sources = sources
        .into_iter()
        .map(|source| Row::new(Vec::from_iter(health(&admin, source).into_iter().take(shown))));
    let health = Table::new(&admin, &headings[..shown], sources.collect());

    let row = |entry: Entry| {
        let approval = match entry.approval() {
            ApprovalNeed::Always => admin.t("admin-needs-approval"),
            ApprovalNeed::ByRule => admin.t("admin-may-need-approval"),
            ApprovalNeed::Unspecified => String::new(),
        };
        let link = admin.link(super::TOOL, &[("name", &entry.name)]);
        Row::new([
            Cell::new(&entry.name).class("mono").note(&entry.title).link(link),
            Cell::new(&entry.source),
            effect(&admin, &entry).note(approval),
            Cell::new(admin.view().role(entry.role())),
        ])
    };
    let table = Table::paged(
        &admin,
        &["admin-tool", "admin-source", "admin-effect", "admin-least-role"],
        entries,
        row,
    );
    Ok(table.show_after(&admin, Some(health), None))
}

pub fn effect(admin: &AdminContext, entry: &Entry) -> Cell {
    match entry.read_only {
        true => Cell::new(admin.t("admin-reads")).badge(""),
        false => Cell::new(admin.t("admin-writes")).badge("warning"),
    }
}

fn health(admin: &AdminContext, source: Source) -> [Cell; 6] {
    let (line, tone) = match source.state() {
        SourceState::Up if source.since.is_none() => ("admin-source-uncalled", ""),
        SourceState::Up if source.probed => ("admin-source-reachable", "warning"),
        SourceState::Up => ("admin-source-up", "success"),
        SourceState::Stale => ("admin-source-stale", "warning"),
        SourceState::Failing if source.upstream_status > 0 => ("admin-source-erring", "danger"),
        SourceState::Failing => ("admin-source-failing", "danger"),
        SourceState::Down | SourceState::Unspecified => ("admin-source-down", "danger"),
    };
    let cause = admin.view().source_error(&source.reason, source.upstream_status).unwrap_or(source.problem);
    let note = if source.probed { format!("{} {cause}", admin.t("admin-source-probed")) } else { cause };
    [
        Cell::new(source.name).note(source.kind),
        Cell::new(admin.t(line)).badge(tone).note(note),
        Cell::time(source.since),
        Cell::new(admin.number(source.tools.into())),
        Cell::new(format!(
            "{} / {}",
            source.calls_under_way,
            admin.number(source.max_concurrent_calls.into())
        )),
        Cell::time(source.last_answered),
    ]
}
