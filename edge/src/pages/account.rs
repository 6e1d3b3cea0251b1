//! A person's own password, and the browsers in which they are signed in.

use askama::Template;
use axum::response::{Redirect, Response};
use doorward_proto::tokens::v1::*;
use http::StatusCode;

use super::{
    context::{PageContext, with_cookie},
    error::PageError,
    form::FormData,
    notice::Notice,
    path,
    return_path::ReturnPath,
    sign_in,
    view::{View, render},
};

/// The first whose mark is in a `User-Agent` decides, since each browser also names those that it descends from.
const BROWSERS: [(&str, &str); 7] = [
    ("Edg", "Edge"),
    ("OPR/", "Opera"),
    ("Firefox/", "Firefox"),
    ("FxiOS/", "Firefox"),
    ("Chrome/", "Chrome"),
    ("CriOS/", "Chrome"),
    ("Safari/", "Safari"),
];
const SYSTEMS: [(&str, &str); 7] = [
    ("iPhone", "iPhone"),
    ("iPad", "iPad"),
    ("Android", "Android"),
    ("CrOS", "ChromeOS"),
    ("Windows", "Windows"),
    ("Mac OS", "macOS"),
    ("Linux", "Linux"),
];

#[derive(Template)]
#[template(path = "account.html")]
struct Page<'a> {
    view: &'a View,
    actor: &'a Actor,
    sessions: Vec<BrowserSession>,
    error: Option<&'a PageError>,
}

impl<'a> Page<'a> {
    async fn load(context: &'a PageContext, actor: &'a Actor) -> Result<Self, PageError> {
        let listed = context.sign_in(None).list_browser_sessions(ListBrowserSessionsRequest {}).await?;
        Ok(Self { view: &context.view, actor, sessions: listed.into_inner().sessions, error: None })
    }

    fn has_password(&self) -> bool {
        self.actor.has_password && self.view.browser.ways.as_ref().is_some_and(|ways| ways.passwords)
    }

    fn name(&self, session: &BrowserSession) -> String {
        let find = |known: [(&str, &'static str); 7]| {
            known.into_iter().find_map(|(mark, name)| session.user_agent.contains(mark).then_some(name))
        };
        match (find(BROWSERS), find(SYSTEMS)) {
            (Some(browser), Some(system)) => {
                self.view.t_with("account-browser-on", &[("browser", browser), ("system", system)])
            }
            (browser, system) => {
                browser.or(system).map_or_else(|| self.view.t("account-unknown-browser"), String::from)
            }
        }
    }
}

pub async fn show(context: PageContext) -> Result<Response, PageError> {
    let Some(actor) = &context.view.browser.actor else {
        return sign_in::require(&context, &ReturnPath::new(path::ACCOUNT)).await;
    };
    Ok(render(StatusCode::OK, &Page::load(&context, actor).await?))
}

pub async fn change_password(context: PageContext, form: FormData) -> Result<Response, PageError> {
    let view = &context.view;
    let request = ChangePasswordRequest {
        current_password: form.field("current_password"),
        new_password: form.field("new_password"),
    };
    let status = match context.sign_in(Some(&form)).change_password(request).await {
        Ok(reply) => {
            let done = Notice::new("done-password", "").redirect(view, &view.href(path::ACCOUNT));
            return Ok(with_cookie(reply.into_inner().cookie, done));
        }
        Err(status) => status,
    };
    let error = match SignInError::of(&status) {
        Some(SignInError::WrongPassword) => {
            PageError::new(StatusCode::FORBIDDEN, "problem-wrong-current-password")
        }
        _ => PageError::from(status).retry_at(path::ACCOUNT),
    };
    let Some(actor) = &view.browser.actor else { return Err(error) };
    Ok(error.shown_in(&Page { error: Some(&error), ..Page::load(&context, actor).await? }))
}

pub async fn end_sessions(context: PageContext, form: FormData) -> Result<Redirect, PageError> {
    let (view, id) = (&context.view, form.field("session"));
    let message_id = if id.is_empty() { "done-sessions" } else { "done-session" };
    let reply =
        context.sign_in(Some(&form)).end_browser_sessions(EndBrowserSessionsRequest { id: id.clone() }).await;
    let notice =
        Notice::of_action(view, &form, &id, message_id, reply).map_err(|it| it.retry_at(path::ACCOUNT))?;
    Ok(notice.redirect(view, &view.href(path::ACCOUNT)))
}
