//! A person's own recent calls.

use askama::Template;
use axum::{extract::Query, response::Response};
use doorward_proto::{
    audit::v1::{QueryRequest, Record},
    tokens::v1::{Actor, Connection},
};
use http::StatusCode;
use serde::Deserialize;

use super::{
    context::PageContext,
    error::PageError,
    format, home, path,
    return_path::ReturnPath,
    sign_in,
    view::{View, render},
};

const CALLS: [&str; 3] = ["tool.call", "prompt.get", "resource.read"];
const PAGE_SIZE: u32 = 50;
/// A person's trail holds more than calls, so filling a page may take several queries.
const MAX_QUERIES: usize = 5;

#[derive(Template)]
#[template(path = "activity.html")]
struct Page<'a> {
    view: &'a View,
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

pub async fn show(context: PageContext, Query(query): Query<Parameters>) -> Result<Response, PageError> {
    let view = &context.view;
    let Some(actor) = &view.browser.actor else {
        return sign_in::require(&context, &ReturnPath::new(path::ACTIVITY)).await;
    };
    let (mut calls, mut next_page_token) = (Vec::new(), query.page);
    for _ in 0..MAX_QUERIES {
        let own = QueryRequest {
            subject: actor.id.clone(),
            page_size: PAGE_SIZE,
            page_token: next_page_token,
            ..Default::default()
        };
        let found = context.audit().audit().query(own).await?.into_inner();
        calls.extend(found.records.into_iter().filter(|record| CALLS.contains(&record.event.as_str())));
        next_page_token = found.next_page_token;
        if next_page_token.is_empty() || calls.len() >= PAGE_SIZE as usize / 2 {
            break;
        }
    }
    let connections = home::connections(&context, &actor.id).await?;
    Ok(render(StatusCode::OK, &Page { view, actor, calls, connections, next_page_token }))
}
