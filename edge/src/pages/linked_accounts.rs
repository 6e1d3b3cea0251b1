//! A person's own accounts at the APIs: the list, and the page to which an unlinked call sends them.

use askama::Template;
use axum::{
    extract::{Path, Query},
    response::{IntoResponse, Redirect, Response},
};
use doorward_channel::Channel;
use doorward_proto::tokens::v1::{linked_account_service_client::LinkedAccountServiceClient, *};
use http::StatusCode;
use serde::Deserialize;
use tonic::{Code, Status};

use super::{
    context::{FormData, PageContext},
    error::PageError,
    path::{self, LINKED_ACCOUNTS},
    return_path::ReturnPath,
    sign_in,
    view::{View, render},
};

#[derive(Template)]
#[template(path = "linked_accounts.html")]
struct List<'a> {
    view: &'a View,
    actor: &'a Actor,
    accounts: Vec<LinkedAccount>,
}

#[derive(Template)]
#[template(path = "linked_account.html")]
struct Page<'a> {
    view: &'a View,
    actor: &'a Actor,
    account: LinkedAccount,
    error: Option<&'a PageError>,
}

impl Page<'_> {
    fn t(&self, line: &str) -> String {
        self.view.t_with(line, &[("source", self.account.source.as_str())])
    }

    fn is_linked(&self) -> bool {
        self.account.link_time.is_some()
    }

    fn title(&self) -> String {
        self.t(if self.is_linked() { "linked-done-title" } else { "linked-ask-title" })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Answer {
    state: String,
    code: String,
    error: String,
}

fn service(context: &PageContext, form: Option<&FormData>) -> LinkedAccountServiceClient<Channel> {
    LinkedAccountServiceClient::new(context.tokens(form))
}

fn page_of(id: &str) -> ReturnPath {
    ReturnPath::new(&format!("{LINKED_ACCOUNTS}/{id}"))
}

/// One answer for a link that is someone else's and one that is gone, so that nobody learns which exist.
fn not_yours() -> PageError {
    PageError::new(StatusCode::FORBIDDEN, "problem-foreign-link")
}

fn explain(status: Status) -> PageError {
    let (code, line) = match status.code() {
        _ if SignInError::of(&status).is_some() => return status.into(),
        Code::NotFound => return not_yours(),
        Code::InvalidArgument => (StatusCode::BAD_REQUEST, "problem-unfit-key"),
        Code::Aborted => (StatusCode::FORBIDDEN, "problem-link-declined"),
        Code::FailedPrecondition => (StatusCode::BAD_GATEWAY, "problem-link-failed"),
        _ => return status.into(),
    };
    PageError::new(code, line)
}

async fn accounts(context: &PageContext) -> Result<Vec<LinkedAccount>, PageError> {
    Ok(service(context, None).list_linked_accounts(ListLinkedAccountsRequest {}).await?.into_inner().accounts)
}

async fn find(context: &PageContext, id: &str) -> Result<LinkedAccount, PageError> {
    accounts(context).await?.into_iter().find(|account| account.id == id).ok_or_else(not_yours)
}

async fn begin(context: &PageContext, form: Option<&FormData>, id: String) -> Result<Response, PageError> {
    let reply = service(context, form).begin_link(BeginLinkRequest { id }).await.map_err(explain)?;
    Ok(Redirect::to(&reply.get_ref().url).into_response())
}

pub async fn list(context: PageContext) -> Result<Response, PageError> {
    let view = &context.view;
    let Some(actor) = &view.browser.actor else {
        return sign_in::require(&context, &ReturnPath::new(LINKED_ACCOUNTS)).await;
    };
    let accounts = accounts(&context).await?;
    Ok(render(StatusCode::OK, &List { view, actor, accounts }))
}

pub async fn show(context: PageContext, Path(id): Path<String>) -> Result<Response, PageError> {
    let view = &context.view;
    let Some(actor) = &view.browser.actor else { return sign_in::require(&context, &page_of(&id)).await };
    let account = find(&context, &id).await?;
    if account.takes_key || account.link_time.is_some() {
        Ok(render(StatusCode::OK, &Page { view, actor, account, error: None }))
    } else {
        begin(&context, None, id).await
    }
}

pub async fn submit(
    context: PageContext,
    Path(id): Path<String>,
    form: FormData,
) -> Result<Response, PageError> {
    let view = &context.view;
    let Some(actor) = &view.browser.actor else { return sign_in::require(&context, &page_of(&id)).await };
    let account = find(&context, &id).await?;
    if !account.takes_key {
        return begin(&context, Some(&form), id).await;
    }
    let request = SaveUserKeyRequest { id, key: form.field("key") };
    let saved = service(&context, Some(&form)).save_user_key(request).await;
    Ok(match saved.map_err(explain) {
        Ok(_) => page_of(&account.id).redirect(view).into_response(),
        Err(error) => error.shown_in(&Page { view, actor, account, error: Some(&error) }),
    })
}

pub async fn back_from_server(
    context: PageContext,
    Path(source): Path<String>,
    Query(Answer { state, code, error }): Query<Answer>,
) -> Result<Redirect, PageError> {
    let reply = service(&context, None).finish_link(FinishLinkRequest { source, state, code, error }).await;
    let reply = reply.map_err(|status| explain(status).retry_at(LINKED_ACCOUNTS))?;
    Ok(page_of(&reply.get_ref().id).redirect(&context.view))
}

pub async fn remove(context: PageContext, form: FormData) -> Result<Redirect, PageError> {
    let request = RemoveLinkedAccountRequest { id: form.field("id") };
    let reply = service(&context, Some(&form)).remove_linked_account(request).await;
    reply.map_err(|status| explain(status).retry_at(LINKED_ACCOUNTS))?;
    Ok(ReturnPath::new(LINKED_ACCOUNTS).redirect(&context.view))
}
