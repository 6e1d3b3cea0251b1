//! One guide: choose, copy, configure, connect, confirm.

use std::{collections::BTreeMap, time::SystemTime};

use askama::Template;
use axum::{
    extract::{Path, Query},
    response::{Redirect, Response},
};
use doorward_proto::{
    Timestamp,
    tokens::v1::{progress_service_client::ProgressServiceClient, *},
};
use http::StatusCode;
use serde::Deserialize;

use super::{
    context::PageContext,
    error::PageError,
    form::FormData,
    guides::{Guide, Icon, Server},
    home, path,
    return_path::ReturnPath,
    sign_in, tokens,
    view::{View, render},
};

/// The last is done when the connection arrives, and in no other way.
pub const STEPS: u32 = 5;

#[derive(Template)]
#[template(path = "connect.html")]
struct Page<'a> {
    view: &'a View,
    actor: &'a Actor,
    guide: &'a Guide,
    server: Server,
    done: u32,
    since: i64,
    has_oauth: bool,
}

impl Page<'_> {
    /// The guide's own line for a step, or else the general one.
    fn step_text(&self, step: &str) -> String {
        let values = [("assistant", self.guide.name.as_str()), ("name", self.server.name.as_str())];
        let own = self.view.message(&format!("guide-{}-{step}", self.guide.id), &values);
        own.unwrap_or_else(|| self.view.t_with(&format!("connect-{step}"), &values))
    }

    fn address(&self) -> String {
        self.view.href(&address(self.guide, self.since))
    }
}

impl Guide {
    /// A local app often cannot be recognised. Its own name is good enough to tick a step, and for nothing else.
    pub(super) fn made(&self, connection: &Connection) -> bool {
        match connection.assistant.as_str() {
            "" if self.hosted => false,
            "" => [&self.assistant]
                .into_iter()
                .chain(&self.client_name)
                .any(|name| connection.client_name.starts_with(name)),
            assistant => assistant == self.assistant,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Parameters {
    /// When the person opened the guide, in Unix seconds.
    since: Option<i64>,
}

pub async fn show(
    context: PageContext,
    Path(id): Path<String>,
    Query(query): Query<Parameters>,
) -> Result<Response, PageError> {
    let (view, guide) = (&context.view, find(&context, &id)?);
    let Some(actor) = &view.browser.actor else {
        return sign_in::require(&context, &ReturnPath::new(&format!("{}/{id}", path::CONNECT))).await;
    };
    let since = query.since.unwrap_or_else(|| Timestamp::from(SystemTime::now()).seconds);
    let is_new = |time: Option<Timestamp>| time.is_some_and(|time| time.seconds >= since);
    // An app that no guide knows counts as this one if it arrives while the guide is open. A hosted assistant is
    // always recognised.
    let is_unknown = |connection: &Connection| {
        connection.assistant.is_empty() && !view.branding.guides.iter().any(|guide| guide.made(connection))
    };
    let has_arrived = |connection: &Connection| {
        guide.made(connection) || (!guide.hosted && is_unknown(connection) && is_new(connection.create_time))
    };
    let has_oauth = context.pages.has_oauth;
    let is_connected = if has_oauth {
        home::connections(&context, &actor.id).await?.iter().any(has_arrived)
    } else {
        tokens::own(&context, actor).await?.iter().any(|token| is_new(token.last_use_time))
    };
    let done = steps_done(guide, &progress(&context).await?, is_connected).max(1);
    let server = context.server(context.pages.site.default_resource());
    Ok(render(StatusCode::OK, &Page { view, actor, guide, server, done, since, has_oauth }))
}

pub async fn save(
    context: PageContext,
    Path(id): Path<String>,
    Query(query): Query<Parameters>,
    form: FormData,
) -> Result<Redirect, PageError> {
    let address = address(find(&context, &id)?, query.since.unwrap_or(i64::MAX));
    let request = SaveProgressRequest { guide: id, steps_done: form.field("done").parse().unwrap_or(0) };
    let reply = ProgressServiceClient::new(context.tokens(Some(&form))).save_progress(request).await;
    reply.map_err(|status| PageError::from(status).retry_at(&address))?;
    Ok(ReturnPath::new(&format!("{address}#current")).redirect(&context.view))
}

pub async fn progress(context: &PageContext) -> Result<BTreeMap<String, u32>, PageError> {
    let reply = ProgressServiceClient::new(context.tokens(None)).get_progress(GetProgressRequest {}).await?;
    Ok(reply.into_inner().steps_done)
}

pub fn steps_done(guide: &Guide, progress: &BTreeMap<String, u32>, is_connected: bool) -> u32 {
    if is_connected { STEPS } else { progress.get(&guide.id).map_or(0, |done| (*done).min(STEPS - 1)) }
}

fn find<'a>(context: &'a PageContext, id: &str) -> Result<&'a Guide, PageError> {
    let guide = context.view.branding.guides.iter().find(|guide| guide.id == id);
    guide.ok_or_else(|| PageError::new(StatusCode::NOT_FOUND, "problem-not-found"))
}

fn address(guide: &Guide, since: i64) -> String {
    format!("{}/{}?since={since}", path::CONNECT, guide.id)
}
