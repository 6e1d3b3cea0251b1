//! A person's own recent calls.

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;
use axum::{extract::Query, response::Response};
use doorward_proto::{
    audit::v1::{QueryRequest, Record},
    tokens::v1::Actor,
    tools::v1::{GetToolTitlesRequest, ability_service_client::AbilityServiceClient},
};
use http::StatusCode;
use serde::Deserialize;

use super::{
    context::PageContext,
    credential_names::CredentialNames,
    error::PageError,
    outcomes::is_about_calls,
    path,
    return_path::ReturnPath,
    sign_in,
    view::{View, render},
};

const PAGE_SIZE: u32 = 50;
/// A person's trail holds more than calls, so filling a page may take several queries.
const MAX_QUERIES: usize = 5;

#[derive(Template)]
#[template(path = "activity.html")]
struct Page<'a> {
    view: &'a View,
    actor: &'a Actor,
    calls: Vec<Record>,
    credentials: CredentialNames,
    /// By the tool's name.
    titles: BTreeMap<String, String>,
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
        calls.extend(found.records.into_iter().filter(is_about_calls));
        next_page_token = found.next_page_token;
        if next_page_token.is_empty() || calls.len() >= PAGE_SIZE as usize / 2 {
            break;
        }
    }
    let used =
        Vec::from_iter(calls.iter().map(|call| (call.client_id.as_str(), call.credential_id.as_str())));
    let credentials = CredentialNames::load(&context, &actor.id, &used).await;
    let titles = titles(&context, &calls).await;
    Ok(render(StatusCode::OK, &Page { view, actor, calls, credentials, titles, next_page_token }))
}

/// A tool that is gone, or whose service is down, goes by its name alone.
async fn titles(context: &PageContext, calls: &[Record]) -> BTreeMap<String, String> {
    let mut names = BTreeMap::<_, BTreeSet<_>>::new();
    for call in calls.iter().filter(|call| context.view.role_in(&call.workspace_id).is_some()) {
        names.entry(call.workspace_id.clone()).or_default().insert(call.tool.clone());
    }
    let (mut abilities, mut titles) = (AbilityServiceClient::new(context.tools_for_hint()), BTreeMap::new());
    for (workspace_id, names) in names {
        let request = GetToolTitlesRequest { workspace_id, names: names.into_iter().collect() };
        let Ok(reply) = abilities.get_tool_titles(request).await else { break };
        titles.extend(reply.into_inner().titles.into_iter().filter(|(name, title)| name != title));
    }
    titles
}
