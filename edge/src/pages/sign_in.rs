//! Signing in and out, in each of the three ways.

use askama::Template;
use axum::{
    Extension,
    extract::{Path, Query},
    response::{IntoResponse, Redirect, Response},
};
use doorward_proto::tokens::v1::*;
use doorward_protocol::oauth;
use http::StatusCode;
use serde::Deserialize;

use super::{
    frame::{Frame, render},
    next::Next,
    path,
    problem::Problem,
    visit::{Submission, Visit, Visitor, with_cookie},
};
use crate::limiter::address::subscriber;

#[derive(Template)]
#[template(path = "sign_in.html")]
struct Page<'a> {
    frame: &'a Frame,
    ways: Ways,
    next: &'a Next,
    email: String,
    problem: Option<&'a Problem>,
}

impl<'a> Page<'a> {
    fn new(frame: &'a Frame, next: &'a Next) -> Self {
        let ways = frame.browser.ways.clone().unwrap_or_default();
        Self { frame, ways, next, email: String::new(), problem: None }
    }

    fn is_for_a_client(&self) -> bool {
        self.next.path().starts_with(oauth::path::AUTHORIZE)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Parameters {
    next: String,
    state: String,
    code: String,
    iss: String,
    error: String,
}

/// What a page answers when it needs someone to be signed in. They come back to `next`.
pub async fn ask(visitor: &Visitor, next: &Next) -> Result<Response, Problem> {
    let page = Page::new(&visitor.frame, next);
    match page.ways.providers.as_slice() {
        [] if page.ways.app => send(visitor, "", &format!("{}?next={next}", path::APP_CALLBACK), next).await,
        [only] if !page.ways.passwords => send(visitor, &only.id, &callback(&only.id), next).await,
        _ => Ok(render(StatusCode::OK, &page)),
    }
}

fn callback(provider: &str) -> String {
    format!("/sign-in/oidc/{provider}/callback")
}

async fn send(visitor: &Visitor, provider: &str, callback: &str, next: &Next) -> Result<Response, Problem> {
    let request = BeginSignInRequest {
        provider: provider.to_owned(),
        callback: visitor.frame.base.url(callback),
        next: next.to_string(),
        address: subscriber(visitor.address).to_string(),
    };
    let reply = visitor.sign_in(None).begin_sign_in(request).await;
    let reply = reply.map_err(|status| Problem::from(status).retry_at(next.path()))?;
    Ok(Redirect::to(&reply.get_ref().url).into_response())
}

/// Unlike [`ask`], this does not go on to a provider by itself, which would undo signing out.
pub async fn show(Extension(visitor): Visit, Query(query): Query<Parameters>) -> Response {
    let next = Next::decode(&query.next);
    if visitor.frame.follows_app() {
        return next.go(&visitor.frame).into_response();
    }
    render(StatusCode::OK, &Page::new(&visitor.frame, &next))
}

pub async fn with_password(Extension(visitor): Visit, form: Submission) -> Response {
    let (email, next) = (form.field("email"), Next::decode(&form.field("next")));
    let request = SignInWithPasswordRequest {
        email: email.clone(),
        password: form.field("password"),
        address: subscriber(visitor.address).to_string(),
    };
    match visitor.sign_in(Some(&form)).sign_in_with_password(request).await {
        Ok(reply) => with_cookie(reply.into_inner().cookie, next.go(&visitor.frame)),
        Err(status) => {
            let problem = Problem::from(status);
            problem.shown_in(&Page { email, problem: Some(&problem), ..Page::new(&visitor.frame, &next) })
        }
    }
}

pub async fn to_provider(
    Extension(visitor): Visit,
    Path(provider): Path<String>,
    Query(query): Query<Parameters>,
) -> Result<Response, Problem> {
    send(&visitor, &provider, &callback(&provider), &Next::decode(&query.next)).await
}

pub async fn back_from_provider(
    Extension(visitor): Visit,
    Path(provider): Path<String>,
    Query(Parameters { state, code, iss, error, .. }): Query<Parameters>,
) -> Result<Response, Problem> {
    let answer = FinishSignInRequest { provider, state, code, iss, error };
    let FinishSignInResponse { cookie, next } =
        visitor.sign_in(None).finish_sign_in(answer).await?.into_inner();
    Ok(with_cookie(cookie, Next::decode(&next).go(&visitor.frame)))
}

/// Stops here if the app still names nobody: sending the person back to it could go on for ever.
pub async fn back_from_app(
    Extension(visitor): Visit,
    Query(query): Query<Parameters>,
) -> Result<Redirect, Problem> {
    let next = Next::decode(&query.next);
    match visitor.frame.browser.actor {
        Some(_) => Ok(next.go(&visitor.frame)),
        None => Err(Problem::from(Obstacle::ProviderDeclined).retry_at(next.path())),
    }
}

pub async fn sign_out(Extension(visitor): Visit, form: Submission) -> Result<Redirect, Problem> {
    let reply = visitor.sign_in(Some(&form)).sign_out(SignOutRequest {}).await;
    reply.map_err(|status| Problem::from(status).retry_at(path::HOME))?;
    Ok(Next::new(path::SIGN_IN).go(&visitor.frame))
}
