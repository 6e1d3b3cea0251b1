//! Signing in and out, in each of the three ways.

use askama::Template;
use axum::{
    extract::{Path, Query},
    response::{IntoResponse, Redirect, Response},
};
use doorward_proto::tokens::v1::*;
use doorward_protocol::oauth;
use http::StatusCode;
use serde::Deserialize;

use super::{
    context::{FormData, PageContext, with_cookie},
    error::PageError,
    path,
    return_path::ReturnPath,
    view::{View, render},
};
use crate::limiter::address::subscriber;

#[derive(Template)]
#[template(path = "sign_in.html")]
struct Page<'a> {
    view: &'a View,
    ways: Ways,
    next: &'a ReturnPath,
    email: String,
    error: Option<&'a PageError>,
}

impl<'a> Page<'a> {
    fn new(view: &'a View, next: &'a ReturnPath) -> Self {
        let ways = view.browser.ways.clone().unwrap_or_default();
        Self { view, ways, next, email: String::new(), error: None }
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
pub async fn require(context: &PageContext, next: &ReturnPath) -> Result<Response, PageError> {
    let page = Page::new(&context.view, next);
    match page.ways.providers.as_slice() {
        [] if page.ways.app => send(context, "", &format!("{}?next={next}", path::APP_CALLBACK), next).await,
        [only] if !page.ways.passwords => send(context, &only.id, &callback(&only.id), next).await,
        _ => Ok(render(StatusCode::OK, &page)),
    }
}

fn callback(provider: &str) -> String {
    format!("/sign-in/oidc/{provider}/callback")
}

async fn send(
    context: &PageContext,
    provider: &str,
    callback: &str,
    next: &ReturnPath,
) -> Result<Response, PageError> {
    let request = BeginSignInRequest {
        provider: provider.to_owned(),
        callback: context.view.base.url(callback),
        next: next.to_string(),
        address: subscriber(context.address).to_string(),
    };
    let reply = context.sign_in(None).begin_sign_in(request).await;
    let reply = reply.map_err(|status| PageError::from(status).retry_at(next.path()))?;
    Ok(Redirect::to(&reply.get_ref().url).into_response())
}

/// Unlike [`require`], this does not go on to a provider by itself, which would undo signing out.
pub async fn show(context: PageContext, Query(query): Query<Parameters>) -> Response {
    let next = ReturnPath::decode(&query.next);
    if context.view.follows_app() {
        return next.redirect(&context.view).into_response();
    }
    render(StatusCode::OK, &Page::new(&context.view, &next))
}

pub async fn with_password(context: PageContext, form: FormData) -> Response {
    let (email, next) = (form.field("email"), ReturnPath::decode(&form.field("next")));
    let request = SignInWithPasswordRequest {
        email: email.clone(),
        password: form.field("password"),
        address: subscriber(context.address).to_string(),
    };
    match context.sign_in(Some(&form)).sign_in_with_password(request).await {
        Ok(reply) => with_cookie(reply.into_inner().cookie, next.redirect(&context.view)),
        Err(status) => {
            let error = PageError::from(status);
            error.shown_in(&Page { email, error: Some(&error), ..Page::new(&context.view, &next) })
        }
    }
}

pub async fn to_provider(
    context: PageContext,
    Path(provider): Path<String>,
    Query(query): Query<Parameters>,
) -> Result<Response, PageError> {
    send(&context, &provider, &callback(&provider), &ReturnPath::decode(&query.next)).await
}

pub async fn back_from_provider(
    context: PageContext,
    Path(provider): Path<String>,
    Query(Parameters { state, code, iss, error, .. }): Query<Parameters>,
) -> Result<Response, PageError> {
    let answer = FinishSignInRequest { provider, state, code, iss, error };
    let FinishSignInResponse { cookie, next } =
        context.sign_in(None).finish_sign_in(answer).await?.into_inner();
    Ok(with_cookie(cookie, ReturnPath::decode(&next).redirect(&context.view)))
}

/// Stops here if the app still names nobody: sending the person back to it could go on for ever.
pub async fn back_from_app(
    context: PageContext,
    Query(query): Query<Parameters>,
) -> Result<Redirect, PageError> {
    let next = ReturnPath::decode(&query.next);
    match context.view.browser.actor {
        Some(_) => Ok(next.redirect(&context.view)),
        None => Err(PageError::from(SignInError::ProviderDeclined).retry_at(next.path())),
    }
}

pub async fn sign_out(context: PageContext, form: FormData) -> Result<Redirect, PageError> {
    let reply = context.sign_in(Some(&form)).sign_out(SignOutRequest {}).await;
    reply.map_err(|status| PageError::from(status).retry_at(path::HOME))?;
    Ok(ReturnPath::new(path::SIGN_IN).redirect(&context.view))
}
