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
    context::{PageContext, with_cookie},
    error::PageError,
    form::FormData,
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
    /// Whether a provider is to ask which account to use.
    choose: bool,
}

#[derive(Template)]
#[template(path = "refused.html")]
struct RefusedPage<'a> {
    view: &'a View,
    provider: &'a str,
    account: RefusedAccount,
}

impl RefusedPage<'_> {
    fn reason(&self) -> String {
        self.view.t(match self.account.reason() {
            refused_account::Reason::Disabled => "refused-disabled",
            refused_account::Reason::ClaimMissing => "refused-claim-missing",
            refused_account::Reason::NotAllowed | refused_account::Reason::Unspecified => {
                "refused-not-allowed"
            }
        })
    }
}

impl<'a> Page<'a> {
    fn new(view: &'a View, next: &'a ReturnPath) -> Self {
        let ways = view.browser.ways.clone().unwrap_or_default();
        Self { view, ways, next, email: String::new(), error: None, choose: false }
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
    choose: bool,
}

/// What a page answers when it needs someone to be signed in. They come back to `next`.
pub async fn require(context: &PageContext, next: &ReturnPath) -> Result<Response, PageError> {
    let page = Page::new(&context.view, next);
    match page.ways.providers.as_slice() {
        [] if page.ways.app => {
            send(context, "", &format!("{}?next={next}", path::APP_CALLBACK), next, false).await
        }
        [only] if !page.ways.passwords => send(context, &only.id, &callback(&only.id), next, false).await,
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
    choose_account: bool,
) -> Result<Response, PageError> {
    let request = BeginSignInRequest {
        provider: provider.to_owned(),
        callback: context.view.base.url(callback),
        next: next.to_string(),
        address: subscriber(context.address).to_string(),
        choose_account,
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
    // Whoever comes here though signed in wants another account.
    let choose = context.view.browser.actor.is_some();
    render(StatusCode::OK, &Page { choose, ..Page::new(&context.view, &next) })
}

pub async fn with_password(context: PageContext, form: FormData) -> Response {
    let (email, next) = (form.field("email"), ReturnPath::decode(&form.field("next")));
    match check_password(&context, &form).await {
        Ok(cookie) => with_cookie(cookie, next.redirect(&context.view)),
        Err(status) => {
            let error = PageError::from(status);
            error.shown_in(&Page { email, error: Some(&error), ..Page::new(&context.view, &next) })
        }
    }
}

/// Signs in with the form's `email` and `password`, and returns the session's cookie.
pub async fn check_password(context: &PageContext, form: &FormData) -> Result<String, tonic::Status> {
    let request = SignInWithPasswordRequest {
        email: form.field("email"),
        password: form.field("password"),
        address: subscriber(context.address).to_string(),
    };
    Ok(context.sign_in(Some(form)).sign_in_with_password(request).await?.into_inner().cookie)
}

pub async fn to_provider(
    context: PageContext,
    Path(provider): Path<String>,
    Query(query): Query<Parameters>,
) -> Result<Response, PageError> {
    send(&context, &provider, &callback(&provider), &ReturnPath::decode(&query.next), query.choose).await
}

pub async fn back_from_provider(
    context: PageContext,
    Path(provider): Path<String>,
    Query(Parameters { state, code, iss, error, .. }): Query<Parameters>,
) -> Result<Response, PageError> {
    let view = &context.view;
    let answer = FinishSignInRequest { provider: provider.clone(), state, code, iss, error };
    match context.sign_in(None).finish_sign_in(answer).await.map(tonic::Response::into_inner) {
        Ok(FinishSignInResponse { cookie, next }) => {
            Ok(with_cookie(cookie, ReturnPath::decode(&next).redirect(view)))
        }
        Err(status) => {
            let account = RefusedAccount::of(&status).ok_or(status)?;
            Ok(render(StatusCode::FORBIDDEN, &RefusedPage { view, provider: &provider, account }))
        }
    }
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
