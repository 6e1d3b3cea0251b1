//! The first page that someone who is signed in sees.

use askama::Template;
use axum::{Extension, response::Response};
use doorward_proto::tokens::v1::Actor;
use http::StatusCode;

use super::{
    frame::{Frame, render},
    next::Next,
    path,
    problem::Problem,
    sign_in,
    visit::Visit,
};

#[derive(Template)]
#[template(path = "home.html")]
struct Page<'a> {
    frame: &'a Frame,
    actor: &'a Actor,
    mcp_url: String,
}

pub async fn show(Extension(visitor): Visit) -> Result<Response, Problem> {
    let frame = &visitor.frame;
    let Some(actor) = &frame.browser.actor else {
        return sign_in::ask(&visitor, &Next::new(path::HOME)).await;
    };
    Ok(render(
        StatusCode::OK,
        &Page { frame, actor, mcp_url: frame.base.url(visitor.site.default_resource()) },
    ))
}
