//! Calls, errors and latency over time, and by tool, person and client.

use std::iter::repeat;

use askama::Template;
use axum::response::Response;
use doorward_proto::{
    audit::v1::{Period, Share, SummarizeRequest, SummarizeResponse},
    tokens::v1::Actor,
};
use http::StatusCode;

use super::{
    chart::{self, Chart, DataPoint},
    context::{AdminContext, Choice, Layout},
    table::{Cell, Row, Table},
};
use crate::pages::{
    error::PageError,
    view::{View, render},
};

const RANGES: [(u32, &str); 3] = [(1, "admin-today"), (7, "admin-week"), (30, "admin-month")];
const DEFAULT_DAYS: u32 = 7;

#[derive(Template)]
#[template(path = "admin/overview.html")]
struct Page<'a> {
    view: &'a View,
    actor: &'a Actor,
    admin: &'a AdminContext,
    layout: Layout,
    ranges: Vec<Choice>,
    is_empty: bool,
    is_behind: bool,
    /// Each has a name, a figure, and a link to the rows that it counts.
    totals: Vec<(String, String, String)>,
    charts: [Chart; 3],
    /// What the charts show, for those who cannot see them.
    figures: Table<'a>,
    webhooks: Option<Table<'a>>,
    rankings: [(String, Vec<Rank>); 3],
}

struct Rank {
    name: String,
    href: String,
    calls: String,
    note: String,
    width: String,
    error_width: String,
}

pub async fn show(admin: AdminContext) -> Result<Response, PageError> {
    let days =
        admin.parameter("days").parse().ok().filter(|days| RANGES.iter().any(|range| range.0 == *days));
    let days = days.unwrap_or(DEFAULT_DAYS);
    let request = SummarizeRequest { workspace_id: admin.workspace.clone(), days };
    let SummarizeResponse { whole, periods, tools, people, clients, behind } =
        admin.page.audit().reports().summarize(request).await?.into_inner();
    let name_of = admin.client_names(clients.iter().map(|client| client.name.clone()).collect()).await?;
    let webhooks = super::webhooks::table(&admin).await;
    let layout = admin.layout(super::OVERVIEW);

    let whole = whole.unwrap_or_default();
    let since = whole.start.unwrap_or_default().to_string().replace('Z', "");
    let client_name = |id: &str| if id.is_empty() { admin.t("admin-no-client") } else { name_of(id) };
    let range = |(length, line): (u32, &str)| Choice {
        value: admin.link(super::OVERVIEW, &[("days", &length.to_string())]),
        label: admin.t(line),
        is_chosen: length == days,
    };
    let headings = [
        "admin-time",
        "admin-calls",
        "admin-errors",
        "outcome-unknown",
        "admin-refused",
        "admin-median",
        "admin-p95",
    ];
    let row = |period: &Period| {
        let cells = [label(period, days)].into_iter().chain(figures(&admin, period));
        Row::new(cells.map(Cell::new).collect::<Vec<_>>())
    };
    let rows = ["", "error", "unknown", "denied"].map(|outcome| {
        admin.link(super::LOG, &[("event", "tool.call"), ("outcome", outcome), ("since", &since)])
    });
    let totals =
        headings[1..].iter().zip(figures(&admin, &whole)).zip(rows.into_iter().chain(repeat(String::new())));
    let page = Page {
        view: admin.view(),
        actor: &admin.actor,
        admin: &admin,
        layout,
        ranges: RANGES.map(range).into(),
        is_empty: whole.calls == 0,
        is_behind: behind,
        totals: totals.map(|((line, figure), rows)| (admin.t(line), figure, rows)).collect(),
        charts: charts(&admin, &periods, days),
        figures: Table::new(&admin, &headings, periods.iter().map(row).collect()),
        webhooks,
        rankings: [
            (admin.t("admin-by-tool"), ranks(&admin, &tools, "tool", &since, str::to_owned)),
            (admin.t("admin-by-person"), ranks(&admin, &people, "user", &since, str::to_owned)),
            (admin.t("admin-by-client"), ranks(&admin, &clients, "client", &since, client_name)),
        ],
    };
    Ok(render(StatusCode::OK, &page))
}

fn figures(admin: &AdminContext, period: &Period) -> [String; 6] {
    [
        admin.number(period.calls),
        admin.number(period.errors),
        admin.number(period.unknown),
        admin.number(period.refusals),
        admin.duration(period.median_micros),
        admin.duration(period.p95_micros),
    ]
}

/// The hour within one day, and otherwise the date.
fn label(period: &Period, days: u32) -> String {
    let time = period.start.unwrap_or_default().to_string();
    time.get(if days == 1 { 11..16 } else { 0..10 }).unwrap_or_default().to_owned()
}

fn charts(admin: &AdminContext, periods: &[Period], days: u32) -> [Chart; 3] {
    let read = |values: fn(&Period) -> (u64, u64)| {
        let point = |period: &Period| {
            let (outer, inner) = values(period);
            DataPoint { label: label(period, days), outer, inner }
        };
        periods.iter().map(point).collect::<Vec<_>>()
    };
    let legend = |lines: [&str; 2]| lines.map(|line| admin.t(line));
    let (number, duration) = (|count| admin.number(count), |micros| admin.duration(micros));
    let calls = read(|it| (it.calls, it.calls.saturating_sub(it.errors + it.unknown + it.refusals)));
    let errors = read(|it| (it.errors + it.unknown + it.refusals, it.errors + it.unknown));
    let latency = read(|it| (it.p95_micros, it.median_micros));
    [
        Chart::new(admin.t("admin-calls"), "", legend(["admin-all", "admin-without-fault"]), &calls, number),
        Chart::new(
            admin.t("admin-errors"),
            "danger",
            legend(["admin-with-refused", "admin-with-unknown"]),
            &errors,
            number,
        ),
        Chart::new(admin.t("admin-latency"), "", legend(["admin-p95", "admin-median"]), &latency, duration),
    ]
}

/// `filter` is the audit log's parameter for these shares' names.
fn ranks(
    admin: &AdminContext,
    shares: &[Share],
    filter: &str,
    since: &str,
    name: impl Fn(&str) -> String,
) -> Vec<Rank> {
    let most = shares.first().map_or(0, |share| share.calls) as f64;
    let rank = |share: &Share| {
        let (errors, mean) = (admin.number(share.errors + share.unknown), admin.duration(share.mean_micros));
        let href = admin.link(super::LOG, &[(filter, &share.name), ("since", since)]);
        Rank {
            name: name(&share.name),
            href: if share.name.is_empty() { String::new() } else { href },
            calls: admin.number(share.calls),
            note: admin.view().t_with("admin-share", &[("errors", &errors), ("mean", &mean)]),
            width: chart::percent(share.calls as f64, most),
            error_width: chart::percent((share.errors + share.unknown) as f64, most),
        }
    };
    shares.iter().map(rank).collect()
}
