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
    let request = ListEntriesRequest { workspace_id: admin.workspace.clone() };
    let ListEntriesResponse { mut entries, sources } =
        admin.page.tools(None).catalog().list_entries(request).await?.into_inner();
    let headings = ["admin-source", "admin-state", "admin-tools", "admin-under-way", "admin-last-answered"];
    let shown = if admin.actor.operator { headings.len() } else { 2 };
    let sources = sources
        .into_iter()
        .map(|source| Row::new(Vec::from_iter(health(&admin, source).into_iter().take(shown))));
    let health = Table::new(&admin, &headings[..shown], sources.collect());

    entries.retain(|entry| admin.matches_search(&[&entry.name, &entry.title, &entry.source]));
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
    table.show(&admin, Some(health)).await
}

pub fn effect(admin: &AdminContext, entry: &Entry) -> Cell {
    match entry.read_only {
        true => Cell::new(admin.t("admin-reads")).badge(""),
        false => Cell::new(admin.t("admin-writes")).badge("warning"),
    }
}

fn health(admin: &AdminContext, source: Source) -> [Cell; 5] {
    let (line, tone) = match source.state() {
        SourceState::Up => ("admin-source-up", "success"),
        SourceState::Stale => ("admin-source-stale", "warning"),
        SourceState::Failing => ("admin-source-failing", "danger"),
        SourceState::Down | SourceState::Unspecified => ("admin-source-down", "danger"),
    };
    [
        Cell::new(source.name).note(source.kind),
        Cell::new(admin.t(line)).badge(tone).note(source.problem),
        Cell::new(admin.number(source.tools.into())),
        Cell::new(format!(
            "{} / {}",
            source.calls_under_way,
            admin.number(source.max_concurrent_calls.into())
        )),
        Cell::time(source.last_answered),
    ]
}
