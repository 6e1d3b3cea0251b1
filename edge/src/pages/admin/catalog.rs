//! The catalogue, and how each source is doing.

use axum::response::Response;
use doorward_proto::tools::v1::{
    ApprovalNeed, Entry, ListEntriesRequest, ListEntriesResponse, Source, SourceState,
};

use super::{
    desk::Desk,
    table::{Cell, Row, Table},
};
use crate::pages::problem::Problem;

pub async fn show(desk: Desk) -> Result<Response, Problem> {
    let request = ListEntriesRequest { workspace_id: desk.workspace.clone() };
    let ListEntriesResponse { mut entries, sources } =
        desk.visitor.tools(None).catalog().list_entries(request).await?.into_inner();
    let headings = ["admin-source", "admin-state", "admin-tools", "admin-under-way", "admin-last-answered"];
    let shown = if desk.actor.operator { headings.len() } else { 2 };
    let sources = sources
        .into_iter()
        .map(|source| Row::new(Vec::from_iter(health(&desk, source).into_iter().take(shown))));
    let health = Table::new(&desk, &headings[..shown], sources.collect());

    entries.retain(|entry| desk.finds(&[&entry.name, &entry.title, &entry.source]));
    let row = |entry: Entry| {
        let approval = match entry.approval() {
            ApprovalNeed::Always => desk.say("admin-needs-approval"),
            ApprovalNeed::ByRule => desk.say("admin-may-need-approval"),
            ApprovalNeed::Unspecified => String::new(),
        };
        let link = desk.link(super::TOOL, &[("name", &entry.name)]);
        Row::new([
            Cell::new(&entry.name).class("mono").note(&entry.title).link(link),
            Cell::new(&entry.source),
            effect(&desk, &entry).note(approval),
            Cell::new(desk.frame().role(entry.role())),
        ])
    };
    let table = Table::paged(
        &desk,
        &["admin-tool", "admin-source", "admin-effect", "admin-least-role"],
        entries,
        row,
    );
    table.show(&desk, Some(health)).await
}

pub fn effect(desk: &Desk, entry: &Entry) -> Cell {
    match entry.read_only {
        true => Cell::new(desk.say("admin-reads")).badge(""),
        false => Cell::new(desk.say("admin-writes")).badge("warning"),
    }
}

fn health(desk: &Desk, source: Source) -> [Cell; 5] {
    let (line, tone) = match source.state() {
        SourceState::Up => ("admin-source-up", "success"),
        SourceState::Stale => ("admin-source-stale", "warning"),
        SourceState::Failing => ("admin-source-failing", "danger"),
        SourceState::Down | SourceState::Unspecified => ("admin-source-down", "danger"),
    };
    [
        Cell::new(source.name).note(source.kind),
        Cell::new(desk.say(line)).badge(tone).note(source.problem),
        Cell::new(desk.number(source.tools.into())),
        Cell::new(format!(
            "{} / {}",
            source.calls_under_way,
            desk.number(source.max_concurrent_calls.into())
        )),
        Cell::time(source.last_answered),
    ]
}
