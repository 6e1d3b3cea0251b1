//! Calls, errors and latency over time, and by tool, person and client.

use askama::Template;
use axum::response::Response;
use doorward_proto::{
    audit::v1::{Period, Share, SummarizeRequest, SummarizeResponse},
    tokens::v1::Actor,
};
use http::StatusCode;

use super::{
    chart::{self, Chart, Reading},
    desk::{Choice, Desk, Layout},
    table::{Cell, Row, Table},
};
use crate::pages::{
    frame::{Frame, render},
    problem::Problem,
};

const RANGES: [(u32, &str); 3] = [(1, "admin-today"), (7, "admin-week"), (30, "admin-month")];
const USUAL_DAYS: u32 = 7;

#[derive(Template)]
#[template(path = "admin/overview.html")]
struct Page<'a> {
    frame: &'a Frame,
    actor: &'a Actor,
    desk: &'a Desk,
    layout: Layout,
    ranges: Vec<Choice>,
    is_empty: bool,
    is_behind: bool,
    totals: Vec<(String, String)>,
    charts: [Chart; 3],
    /// What the charts show, for those who cannot see them.
    figures: Table<'a>,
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

pub async fn show(desk: Desk) -> Result<Response, Problem> {
    let days = desk.parameter("days").parse().ok().filter(|days| RANGES.iter().any(|range| range.0 == *days));
    let days = days.unwrap_or(USUAL_DAYS);
    let request = SummarizeRequest { workspace_id: desk.workspace.clone(), days };
    let SummarizeResponse { whole, periods, tools, people, clients, behind } =
        desk.visitor.audit().reports().summarize(request).await?.into_inner();
    let name_of = desk.client_names(clients.iter().map(|client| client.name.clone()).collect()).await?;
    let layout = desk.layout(super::OVERVIEW).await?;

    let whole = whole.unwrap_or_default();
    let since = whole.start.unwrap_or_default().to_string().replace('Z', "");
    let client_name = |id: &str| if id.is_empty() { desk.say("admin-no-client") } else { name_of(id) };
    let range = |(length, line): (u32, &str)| Choice {
        value: desk.link(super::OVERVIEW, &[("days", &length.to_string())]),
        label: desk.say(line),
        is_chosen: length == days,
    };
    let headings =
        ["admin-time", "admin-calls", "admin-errors", "admin-refused", "admin-median", "admin-p95"];
    let row = |period: &Period| {
        let cells = [label(period, days)].into_iter().chain(figures(&desk, period));
        Row::new(cells.map(Cell::new).collect::<Vec<_>>())
    };
    let page = Page {
        frame: desk.frame(),
        actor: &desk.actor,
        desk: &desk,
        layout,
        ranges: RANGES.map(range).into(),
        is_empty: whole.calls == 0,
        is_behind: behind,
        totals: headings[1..].iter().map(|line| desk.say(line)).zip(figures(&desk, &whole)).collect(),
        charts: charts(&desk, &periods, days),
        figures: Table::new(&desk, &headings, periods.iter().map(row).collect()),
        rankings: [
            (desk.say("admin-by-tool"), ranks(&desk, &tools, "tool", &since, str::to_owned)),
            (desk.say("admin-by-person"), ranks(&desk, &people, "user", &since, str::to_owned)),
            (desk.say("admin-by-client"), ranks(&desk, &clients, "client", &since, client_name)),
        ],
    };
    Ok(render(StatusCode::OK, &page))
}

fn figures(desk: &Desk, period: &Period) -> [String; 5] {
    [
        desk.number(period.calls),
        desk.number(period.errors),
        desk.number(period.refusals),
        desk.duration(period.median_micros),
        desk.duration(period.p95_micros),
    ]
}

/// The hour within one day, and otherwise the date.
fn label(period: &Period, days: u32) -> String {
    let time = period.start.unwrap_or_default().to_string();
    time.get(if days == 1 { 11..16 } else { 0..10 }).unwrap_or_default().to_owned()
}

fn charts(desk: &Desk, periods: &[Period], days: u32) -> [Chart; 3] {
    let read = |values: fn(&Period) -> (u64, u64)| {
        let reading = |period: &Period| {
            let (outer, inner) = values(period);
            Reading { label: label(period, days), outer, inner }
        };
        periods.iter().map(reading).collect::<Vec<_>>()
    };
    let legend = |lines: [&str; 2]| lines.map(|line| desk.say(line));
    let (number, duration) = (|count| desk.number(count), |micros| desk.duration(micros));
    let calls = read(|it| (it.calls, it.calls.saturating_sub(it.errors + it.refusals)));
    let errors = read(|it| (it.errors + it.refusals, it.errors));
    let latency = read(|it| (it.p95_micros, it.median_micros));
    [
        Chart::new(desk.say("admin-calls"), "", legend(["admin-all", "admin-without-fault"]), &calls, number),
        Chart::new(
            desk.say("admin-errors"),
            "danger",
            legend(["admin-with-refused", "admin-errors"]),
            &errors,
            number,
        ),
        Chart::new(desk.say("admin-latency"), "", legend(["admin-p95", "admin-median"]), &latency, duration),
    ]
}

/// `filter` is the audit log's parameter for these shares' names.
fn ranks(
    desk: &Desk,
    shares: &[Share],
    filter: &str,
    since: &str,
    name: impl Fn(&str) -> String,
) -> Vec<Rank> {
    let most = shares.first().map_or(0, |share| share.calls) as f64;
    let rank = |share: &Share| {
        let (errors, mean) = (desk.number(share.errors), desk.duration(share.mean_micros));
        let href = desk.link(super::LOG, &[(filter, &share.name), ("since", since)]);
        Rank {
            name: name(&share.name),
            href: if share.name.is_empty() { String::new() } else { href },
            calls: desk.number(share.calls),
            note: desk.frame().say_with("admin-share", &[("errors", &errors), ("mean", &mean)]),
            width: chart::percent(share.calls as f64, most),
            error_width: chart::percent(share.errors as f64, most),
        }
    };
    shares.iter().map(rank).collect()
}
