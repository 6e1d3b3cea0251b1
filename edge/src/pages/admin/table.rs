//! The one table that every list is shown in. All that is in it is text, which the template escapes.

use askama::Template;
use axum::response::Response;
use doorward_proto::{Timestamp, tokens::v1::Actor};
use http::StatusCode;

use super::{
    action::Action,
    context::{AdminContext, Layout},
};
use crate::pages::{
    format,
    view::{View, render},
};

pub const PAGE_SIZE: u32 = 50;

/// How many rows come before the page that the URL asks for.
pub fn skipped(admin: &AdminContext) -> u32 {
    (page_number(admin) - 1).saturating_mul(PAGE_SIZE)
}

fn page_number(admin: &AdminContext) -> u32 {
    admin.parameter("page").parse::<u32>().unwrap_or(1).max(1)
}

#[derive(Default)]
pub struct Cell {
    pub text: String,
    /// In small type, below.
    pub note: String,
    pub href: String,
    /// Such as `mono` or `figure`.
    pub class: String,
}

impl Cell {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// In UTC, to the second.
    pub fn time(time: Option<Timestamp>) -> Self {
        Self::new(time.map(|time| format::utc(&time, " ")).unwrap_or_default()).class("figure")
    }

    /// Says that the row works, or else has the line that says why it does not.
    pub fn state(admin: &AdminContext, cause: Option<&str>) -> Self {
        Self::new(admin.t(cause.unwrap_or("admin-live"))).badge(if cause.is_some() {
            "danger"
        } else {
            "success"
        })
    }

    pub fn note(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }

    pub fn link(self, href: String) -> Self {
        Self { href, ..self }
    }

    pub fn class(self, class: &str) -> Self {
        Self { class: class.to_owned(), ..self }
    }

    pub fn badge(self, tone: &str) -> Self {
        self.class(&format!("badge {tone}"))
    }
}

#[derive(Default)]
pub struct Row {
    pub cells: Vec<Cell>,
    pub actions: Vec<Action>,
    /// Names and values that are shown on request.
    pub details: Vec<(String, String)>,
}

impl Row {
    pub fn new(cells: impl Into<Vec<Cell>>) -> Self {
        Self { cells: cells.into(), ..Self::default() }
    }
}

#[derive(Template)]
#[template(path = "admin/table.html")]
pub struct Table<'a> {
    view: &'a View,
    here: String,
    headings: Vec<String>,
    rows: Vec<Row>,
    /// Said when there are no rows.
    pub empty: String,
    /// Links to other pages of it: each one's text and URL.
    pub pages: Vec<(String, String)>,
}

impl<'a> Table<'a> {
    /// `headings` are the ids of lines.
    pub fn new(admin: &'a AdminContext, headings: &[&str], rows: Vec<Row>) -> Self {
        Self {
            view: admin.view(),
            here: admin.here(),
            headings: headings.iter().map(|id| admin.t(id)).collect(),
            rows,
            empty: admin.t(if admin.parameter("q").is_empty() { "admin-none" } else { "admin-no-match" }),
            pages: Vec::new(),
        }
    }

    /// The page of `items` that the URL asks for.
    pub fn paged<T>(
        admin: &'a AdminContext,
        headings: &[&str],
        items: Vec<T>,
        row: impl Fn(T) -> Row,
    ) -> Self {
        let last = items.len().div_ceil(PAGE_SIZE as usize).max(1);
        let page = (page_number(admin) as usize).min(last);
        let shown = items.into_iter().skip((page - 1) * PAGE_SIZE as usize).take(PAGE_SIZE as usize);
        Self::new(admin, headings, shown.map(row).collect()).with_neighbours(admin, page, page < last)
    }

    /// For rows that a service has paged, having passed over [`skipped`] others.
    pub fn continued(self, admin: &AdminContext, next_page_token: &str) -> Self {
        self.with_neighbours(admin, page_number(admin) as usize, !next_page_token.is_empty())
    }

    fn with_neighbours(self, admin: &AdminContext, page: usize, has_next: bool) -> Self {
        let neighbours =
            [(page > 1).then(|| ("admin-previous", page - 1)), has_next.then(|| ("admin-next", page + 1))];
        let pages = neighbours.into_iter().flatten().map(|(line, page)| {
            (admin.t(line), admin.link_with_filters(&admin.path, &[("page", page.to_string().as_str())]))
        });
        Self { pages: pages.collect(), ..self }
    }

    fn has_more(&self) -> bool {
        self.rows.iter().any(|row| !row.actions.is_empty() || !row.details.is_empty())
    }

    /// Answers with a page that has a search box and this table, after the form that adds to it if there is one.
    pub fn show(self, admin: &'a AdminContext, addition: Option<Action>) -> Response {
        self.show_after(admin, None, addition.map(|action| action.refilled(&admin.sent)))
    }

    pub fn show_after(
        self,
        admin: &'a AdminContext,
        health: Option<Self>,
        addition: Option<Action>,
    ) -> Response {
        let (view, layout) = (admin.view(), admin.layout(&admin.path));
        let page = Page { view, actor: &admin.actor, admin, layout, table: self, health, addition };
        render(admin.error.as_ref().map_or(StatusCode::OK, |error| error.status), &page)
    }
}

#[derive(Template)]
#[template(path = "admin/list.html")]
struct Page<'a> {
    view: &'a View,
    actor: &'a Actor,
    admin: &'a AdminContext,
    layout: Layout,
    table: Table<'a>,
    health: Option<Table<'a>>,
    addition: Option<Action>,
}
