//! A person's own accounts at the APIs: the list, and the page to which an unlinked call sends them.

use askama::Template;
use axum::{
    Extension,
    extract::{Path, Query},
    response::{IntoResponse, Redirect, Response},
};
use doorward_channel::Channel;
use doorward_proto::tokens::v1::{linked_account_service_client::LinkedAccountServiceClient, *};
use http::StatusCode;
use serde::Deserialize;
use tonic::{Code, Status};

use super::{
    frame::{Frame, render},
    next::Next,
    path::{self, LINKED_ACCOUNTS},
    problem::Problem,
    sign_in,
    visit::{Submission, Visit, Visitor},
};

#[derive(Template)]
#[template(path = "linked_accounts.html")]
struct List<'a> {
    frame: &'a Frame,
    actor: &'a Actor,
    accounts: Vec<LinkedAccount>,
}

#[derive(Template)]
#[template(path = "linked_account.html")]
struct Page<'a> {
    frame: &'a Frame,
    actor: &'a Actor,
    account: LinkedAccount,
    problem: Option<&'a Problem>,
}

impl Page<'_> {
    fn say(&self, line: &str) -> String {
        self.frame.say_with(line, &[("source", self.account.source.as_str())])
    }

    fn is_linked(&self) -> bool {
        self.account.link_time.is_some()
    }

    fn title(&self) -> String {
        self.say(if self.is_linked() { "linked-done-title" } else { "linked-ask-title" })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Answer {
    state: String,
    code: String,
    error: String,
}

fn service(visitor: &Visitor, form: Option<&Submission>) -> LinkedAccountServiceClient<Channel> {
    LinkedAccountServiceClient::new(visitor.tokens(form))
}

fn page_of(id: &str) -> Next {
    Next::new(&format!("{LINKED_ACCOUNTS}/{id}"))
}

/// One answer for a link that is someone else's and one that is gone, so that nobody learns which exist.
fn not_yours() -> Problem {
    Problem::new(StatusCode::FORBIDDEN, "problem-foreign-link")
}

fn explain(status: Status) -> Problem {
    let (code, line) = match status.code() {
        _ if Obstacle::of(&status).is_some() => return status.into(),
        Code::NotFound => return not_yours(),
        Code::InvalidArgument => (StatusCode::BAD_REQUEST, "problem-unfit-key"),
        Code::Aborted => (StatusCode::FORBIDDEN, "problem-link-declined"),
        Code::FailedPrecondition => (StatusCode::BAD_GATEWAY, "problem-link-failed"),
        _ => return status.into(),
    };
    Problem::new(code, line)
}

async fn accounts(visitor: &Visitor) -> Result<Vec<LinkedAccount>, Problem> {
    Ok(service(visitor, None).list_linked_accounts(ListLinkedAccountsRequest {}).await?.into_inner().accounts)
}

async fn find(visitor: &Visitor, id: &str) -> Result<LinkedAccount, Problem> {
    accounts(visitor).await?.into_iter().find(|account| account.id == id).ok_or_else(not_yours)
}

async fn begin(visitor: &Visitor, form: Option<&Submission>, id: String) -> Result<Response, Problem> {
    let reply = service(visitor, form).begin_link(BeginLinkRequest { id }).await.map_err(explain)?;
    Ok(Redirect::to(&reply.get_ref().url).into_response())
}

pub async fn list(Extension(visitor): Visit) -> Result<Response, Problem> {
    let frame = &visitor.frame;
    let Some(actor) = &frame.browser.actor else {
        return sign_in::ask(&visitor, &Next::new(LINKED_ACCOUNTS)).await;
    };
    let accounts = accounts(&visitor).await?;
    Ok(render(StatusCode::OK, &List { frame, actor, accounts }))
}

pub async fn show(Extension(visitor): Visit, Path(id): Path<String>) -> Result<Response, Problem> {
    let frame = &visitor.frame;
    let Some(actor) = &frame.browser.actor else { return sign_in::ask(&visitor, &page_of(&id)).await };
    let account = find(&visitor, &id).await?;
    if account.takes_key || account.link_time.is_some() {
        Ok(render(StatusCode::OK, &Page { frame, actor, account, problem: None }))
    } else {
        begin(&visitor, None, id).await
    }
}

pub async fn submit(
    Extension(visitor): Visit,
    Path(id): Path<String>,
    form: Submission,
) -> Result<Response, Problem> {
    let frame = &visitor.frame;
    let Some(actor) = &frame.browser.actor else { return sign_in::ask(&visitor, &page_of(&id)).await };
    let account = find(&visitor, &id).await?;
    if !account.takes_key {
        return begin(&visitor, Some(&form), id).await;
    }
    let request = SaveUserKeyRequest { id, key: form.field("key") };
    let saved = service(&visitor, Some(&form)).save_user_key(request).await;
    Ok(match saved.map_err(explain) {
        Ok(_) => page_of(&account.id).go(frame).into_response(),
        Err(problem) => problem.shown_in(&Page { frame, actor, account, problem: Some(&problem) }),
    })
}

pub async fn back_from_server(
    Extension(visitor): Visit,
    Path(source): Path<String>,
    Query(Answer { state, code, error }): Query<Answer>,
) -> Result<Redirect, Problem> {
    let reply = service(&visitor, None).finish_link(FinishLinkRequest { source, state, code, error }).await;
    let reply = reply.map_err(|status| explain(status).retry_at(LINKED_ACCOUNTS))?;
    Ok(page_of(&reply.get_ref().id).go(&visitor.frame))
}

pub async fn remove(Extension(visitor): Visit, form: Submission) -> Result<Redirect, Problem> {
    let request = RemoveLinkedAccountRequest { id: form.field("id") };
    let reply = service(&visitor, Some(&form)).remove_linked_account(request).await;
    reply.map_err(|status| explain(status).retry_at(LINKED_ACCOUNTS))?;
    Ok(Next::new(LINKED_ACCOUNTS).go(&visitor.frame))
}
