//! Shows a person exactly what held calls would do, and takes their decisions.

use askama::Template;
use axum::{
    extract::{Path, RawQuery},
    response::{Redirect, Response},
};
use doorward_proto::{
    tokens::v1::Actor,
    tools::v1::{approval_service_client::ApprovalServiceClient, *},
};
use http::StatusCode;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use url::form_urlencoded;

use super::{
    arguments,
    context::PageContext,
    credential_names::CredentialNames,
    error::PageError,
    form::FormData,
    notice::Notice,
    path,
    return_path::ReturnPath,
    sign_in,
    view::{View, render},
};

#[derive(Template)]
#[template(path = "approvals.html")]
struct List<'a> {
    view: &'a View,
    actor: &'a Actor,
    address: &'a str,
    is_for_script: bool,
    /// Those that wait for the actor, and the rest.
    waiting: Vec<Approval>,
    others: Vec<Approval>,
}

#[derive(Template)]
#[template(path = "approval.html")]
struct Page<'a> {
    view: &'a View,
    approval: Approval,
    client: String,
    arguments: Vec<(String, String)>,
}

fn tone(approval: &Approval) -> &'static str {
    match approval.state() {
        ApprovalState::Pending => "warning",
        ApprovalState::Allowed | ApprovalState::Used => "success",
        ApprovalState::Denied => "danger",
        ApprovalState::Expired | ApprovalState::Unspecified => "",
    }
}

fn is_open(approval: &Approval) -> bool {
    matches!(approval.state(), ApprovalState::Pending | ApprovalState::Allowed)
}

fn awaits_actor(approval: &Approval) -> bool {
    approval.state() == ApprovalState::Pending && !approval.needs_second_person
}

/// With `?ids=ID,ID`, the list holds only those: the calls that one script waits for.
fn wanted_ids(RawQuery(query): RawQuery) -> Option<String> {
    form_urlencoded::parse(query?.as_bytes()).find(|(name, _)| name == "ids").map(|(_, ids)| ids.into_owned())
}

fn list_address(ids: Option<&str>) -> String {
    let Some(ids) = ids else { return path::APPROVALS.to_owned() };
    format!("{}?ids={}", path::APPROVALS, Vec::from_iter(ids.split(',').map(encode)).join(","))
}

pub async fn list(context: PageContext, query: RawQuery) -> Result<Response, PageError> {
    let (view, ids) = (&context.view, wanted_ids(query));
    let address = &list_address(ids.as_deref());
    let Some(actor) = &view.browser.actor else {
        return sign_in::require(&context, &ReturnPath::new(address)).await;
    };
    let reply =
        ApprovalServiceClient::new(context.tools(None)).list_approvals(ListApprovalsRequest {}).await?;
    let is_wanted = |it: &Approval| ids.as_ref().is_none_or(|ids| ids.split(',').any(|id| id == it.id));
    let (waiting, others) =
        reply.into_inner().approvals.into_iter().filter(is_wanted).partition(awaits_actor);
    Ok(render(StatusCode::OK, &List { view, actor, address, is_for_script: ids.is_some(), waiting, others }))
}

pub async fn show(context: PageContext, Path(id): Path<String>) -> Result<Response, PageError> {
    let view = &context.view;
    if view.browser.actor.is_none() {
        return sign_in::require(&context, &address(&id)).await;
    }
    let reply = ApprovalServiceClient::new(context.tools(None)).get_approval(GetApprovalRequest { id }).await;
    let approval = reply.map_err(explain)?.into_inner().approval.unwrap_or_default();
    let arguments = arguments::listed(&approval.arguments)
        .ok_or_else(|| PageError::new(StatusCode::SERVICE_UNAVAILABLE, "problem-unavailable"))?;
    let (client_id, credential_id) = (approval.client_id.as_str(), approval.credential_id.as_str());
    let names = CredentialNames::load(&context, &approval.subject, &[(client_id, credential_id)]).await;
    let client = names.of(view, (client_id, credential_id), approval.credential_kind());
    Ok(render(StatusCode::OK, &Page { view, approval, client, arguments }))
}

pub async fn decide(
    context: PageContext,
    Path(id): Path<String>,
    form: FormData,
) -> Result<Redirect, PageError> {
    let (view, address, allow) = (&context.view, address(&id), allows(&form)?);
    let reply = ApprovalServiceClient::new(context.tools(Some(&form)))
        .decide_approval(DecideApprovalRequest { id, allow })
        .await;
    let stands = reply.map_err(|status| explain(status).retry_at(address.path()))?.into_inner().stands;
    if stands {
        return Ok(address.redirect(view));
    }
    Ok(Notice::new("approval-too-late", "").redirect(view, &view.href(address.path())))
}

pub async fn decide_several(
    context: PageContext,
    query: RawQuery,
    form: FormData,
) -> Result<Redirect, PageError> {
    let address = list_address(wanted_ids(query).as_deref());
    let (view, allow, ids) = (&context.view, allows(&form)?, Vec::from_iter(form.fields("id").cloned()));
    let chosen = ids.len();
    let reply = ApprovalServiceClient::new(context.tools(Some(&form)))
        .decide_approvals(DecideApprovalsRequest { ids, allow })
        .await;
    let unchanged =
        reply.map_err(|status| explain(status).retry_at(&address))?.into_inner().unchanged_ids.len();
    let notice = match (chosen, unchanged) {
        (0, _) => Notice::new("approvals-none-chosen", ""),
        (_, 0) => Notice::new(
            if allow { "done-allowed-several" } else { "done-denied-several" },
            &chosen.to_string(),
        ),
        _ => Notice::new("approvals-some-too-late", &unchanged.to_string()),
    };
    Ok(notice.redirect(view, &view.href(&address)))
}

fn allows(form: &FormData) -> Result<bool, PageError> {
    match form.field("decision").as_str() {
        "allow" => Ok(true),
        "deny" => Ok(false),
        _ => Err(PageError::new(StatusCode::BAD_REQUEST, "problem-bad-form")),
    }
}

fn address(id: &str) -> ReturnPath {
    ReturnPath::new(&format!("{}/{}", path::APPROVALS, encode(id)))
}

fn encode(id: &str) -> String {
    utf8_percent_encode(id, NON_ALPHANUMERIC).to_string().replace("%2D", "-")
}

fn explain(status: tonic::Status) -> PageError {
    match status.code() {
        tonic::Code::NotFound => PageError::new(StatusCode::NOT_FOUND, "problem-no-approval"),
        _ => status.into(),
    }
}
