//! A person's own recent calls.

use askama::Template;
use axum::{Extension, extract::Query, response::Response};
use doorward_proto::{
    audit::v1::{QueryRequest, Record},
    tokens::v1::{Actor, Connection},
};
use http::StatusCode;
use serde::Deserialize;

use super::{
    frame::{Frame, render},
    home,
    next::Next,
    path, phrases,
    problem::Problem,
    sign_in,
    visit::Visit,
};

const CALLS: [&str; 3] = ["tool.call", "prompt.get", "resource.read"];
const PAGE_SIZE: u32 = 50;
/// A person's trail holds more than calls, so filling a page may take several queries.
const MAX_QUERIES: usize = 5;

#[derive(Template)]
#[template(path = "activity.html")]
struct Page<'a> {
    frame: &'a Frame,
    actor: &'a Actor,
    calls: Vec<Record>,
    connections: Vec<Connection>,
    next_page_token: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Parameters {
    page: String,
}

pub async fn show(Extension(visitor): Visit, Query(query): Query<Parameters>) -> Result<Response, Problem> {
    let frame = &visitor.frame;
    let Some(actor) = &frame.browser.actor else {
        return sign_in::ask(&visitor, &Next::new(path::ACTIVITY)).await;
    };
    let (mut calls, mut next_page_token) = (Vec::new(), query.page);
    for _ in 0..MAX_QUERIES {
        let own = QueryRequest {
            subject: actor.id.clone(),
            page_size: PAGE_SIZE,
            page_token: next_page_token,
            ..Default::default()
        };
        let found = visitor.audit().audit().query(own).await?.into_inner();
        calls.extend(found.records.into_iter().filter(|record| CALLS.contains(&record.event.as_str())));
        next_page_token = found.next_page_token;
        if next_page_token.is_empty() || calls.len() >= PAGE_SIZE as usize / 2 {
            break;
        }
    }
    let connections = home::connections(&visitor, &actor.id).await?;
    Ok(render(StatusCode::OK, &Page { frame, actor, calls, connections, next_page_token }))
}
