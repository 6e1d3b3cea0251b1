//! A person's own accounts at the APIs: the list, and the page to which an unlinked call sends them.

use askama::Template;
use axum::{
    Json,
    extract::{Path, Query},
    response::{IntoResponse, Redirect, Response},
};
use doorward_channel::Channel;
use doorward_proto::tokens::v1::{linked_account_service_client::LinkedAccountServiceClient, *};
use doorward_proto::tools::v1::{
    LinkableSource, ListLinkableSourcesRequest, PrepareLinkRequest,
    ability_service_client::AbilityServiceClient,
};
use doorward_protocol::oauth_client::{client_metadata, document_url};
use http::StatusCode;
use serde::Deserialize;
use tonic::{Code, Status};

use super::{
    context::PageContext,
    error::PageError,
    form::FormData,
    notice::Notice,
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
    /// Absent while the tools service is down, which must not keep anyone from removing an account.
    needed: Option<Vec<LinkableSource>>,
}

impl List<'_> {
    fn is_needed(&self, account: &LinkedAccount) -> bool {
        self.needed.as_ref().is_none_or(|needed| needed.iter().any(|source| is_at(account, source)))
    }

    /// The sources at which the person has no account that is linked, or was.
    fn unlinked(&self) -> Vec<&LinkableSource> {
        let is_listed = |source| self.accounts.iter().any(|account| is_at(account, source));
        self.needed.iter().flatten().filter(|source| !is_listed(*source)).collect()
    }
}

fn is_at(account: &LinkedAccount, source: &LinkableSource) -> bool {
    (&account.source, &account.workspace_id, &account.origin)
        == (&source.source, &source.workspace_id, &source.origin)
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
        self.account.link_time.is_some() && !self.account.rejected
    }

    fn title(&self) -> String {
        self.t(self.line("-title").as_str())
    }

    fn line(&self, suffix: &str) -> String {
        let state = match self.is_linked() {
            true => "done",
            false if self.account.rejected => "rejected",
            false => "ask",
        };
        format!("linked-{state}{suffix}")
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Answer {
    state: String,
    code: String,
    error: String,
    iss: Option<String>,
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
    let mut accounts = accounts(&context).await?;
    let needed = AbilityServiceClient::new(context.tools_for_hint())
        .list_linkable_sources(ListLinkableSourcesRequest {})
        .await;
    let needed = needed.ok().map(|reply| reply.into_inner().sources);
    accounts.retain(|account| account.link_time.is_some() || needed.is_none());
    Ok(render(StatusCode::OK, &List { view, actor, accounts, needed }))
}

/// Leads to the page to which an unlinked call would.
pub async fn start(context: PageContext, form: FormData) -> Result<Redirect, PageError> {
    let request = PrepareLinkRequest { source: form.field("source"), workspace_id: form.field("workspace") };
    let reply = AbilityServiceClient::new(context.tools(Some(&form))).prepare_link(request).await;
    let url = reply.map_err(|status| explain(status).retry_at(LINKED_ACCOUNTS))?.into_inner().url;
    // The URL names the public host, and the browser's cookie may be at another.
    Ok(page_of(url.rsplit('/').next().unwrap_or_default()).redirect(&context.view))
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
    Query(Answer { state, code, error, iss }): Query<Answer>,
) -> Result<Redirect, PageError> {
    let reply =
        service(&context, None).finish_link(FinishLinkRequest { source, state, code, error, iss }).await;
    let reply = reply.map_err(|status| explain(status).retry_at(LINKED_ACCOUNTS))?;
    Ok(page_of(&reply.get_ref().id).redirect(&context.view))
}

/// A source's authorization server reads this in place of a registration.
pub fn client_document(base: &doorward_protocol::Base, source: &str) -> Json<serde_json::Value> {
    let mut document = client_metadata(base, source);
    document["client_id"] = document_url(base, source).into();
    Json(document)
}

pub async fn remove(context: PageContext, form: FormData) -> Result<Redirect, PageError> {
    let (view, id) = (&context.view, form.field("id"));
    let reply = service(&context, Some(&form))
        .remove_linked_account(RemoveLinkedAccountRequest { id: id.clone() })
        .await;
    let notice =
        Notice::of_action(view, &form, &id, "done-unlink", reply).map_err(|error| match error.status {
            StatusCode::NOT_FOUND => not_yours(),
            _ => error,
        });
    Ok(notice.map_err(|error| error.retry_at(LINKED_ACCOUNTS))?.redirect(view, &view.href(LINKED_ACCOUNTS)))
}
