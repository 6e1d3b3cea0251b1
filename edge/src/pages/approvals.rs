//! Shows a person exactly what a held call would do, and takes their decision.

use askama::Template;
use axum::{
    extract::Path,
    response::{Redirect, Response},
};
use doorward_proto::{
    tokens::v1::Actor,
    tools::v1::{approval_service_client::ApprovalServiceClient, *},
};
use http::StatusCode;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value};

use super::{
    context::{FormData, PageContext},
    error::PageError,
    home, path,
    return_path::ReturnPath,
    sign_in,
    view::{View, render},
};

#[derive(Template)]
#[template(path = "approvals.html")]
struct List<'a> {
    view: &'a View,
    actor: &'a Actor,
    approvals: Vec<Approval>,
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

pub async fn list(context: PageContext) -> Result<Response, PageError> {
    let view = &context.view;
    let Some(actor) = &view.browser.actor else {
        return sign_in::require(&context, &ReturnPath::new(path::APPROVALS)).await;
    };
    let reply =
        ApprovalServiceClient::new(context.tools(None)).list_approvals(ListApprovalsRequest {}).await?;
    let approvals = reply.into_inner().approvals;
    Ok(render(StatusCode::OK, &List { view, actor, approvals }))
}

pub async fn show(context: PageContext, Path(id): Path<String>) -> Result<Response, PageError> {
    let view = &context.view;
    if view.browser.actor.is_none() {
        return sign_in::require(&context, &address(&id)).await;
    }
    let reply = ApprovalServiceClient::new(context.tools(None)).get_approval(GetApprovalRequest { id }).await;
    let approval = reply.map_err(error)?.into_inner().approval.unwrap_or_default();
    let arguments: Map<String, Value> = serde_json::from_slice(&approval.arguments)
        .map_err(|_| PageError::new(StatusCode::SERVICE_UNAVAILABLE, "problem-unavailable"))?;
    let arguments =
        arguments.iter().map(|(name, value)| (shown(&name.as_str().into()), shown(value))).collect();
    // An approver who is no admin may not list the caller's connections.
    let connections = home::connections(&context, &approval.subject).await.unwrap_or_default();
    let client = view.client_among(&connections, &approval.client_id, &approval.credential_id);
    Ok(render(StatusCode::OK, &Page { view, approval, client, arguments }))
}

pub async fn decide(
    context: PageContext,
    Path(id): Path<String>,
    form: FormData,
) -> Result<Redirect, PageError> {
    let allow = match form.field("decision").as_str() {
        "allow" => true,
        "deny" => false,
        _ => return Err(PageError::new(StatusCode::BAD_REQUEST, "problem-bad-form")),
    };
    let (address, mut approvals) = (address(&id), ApprovalServiceClient::new(context.tools(Some(&form))));
    let reply = approvals.decide_approval(DecideApprovalRequest { id, allow }).await;
    reply.map_err(|status| error(status).retry_at(address.path()))?;
    Ok(address.redirect(&context.view))
}

fn address(id: &str) -> ReturnPath {
    let id = utf8_percent_encode(id, NON_ALPHANUMERIC).to_string().replace("%2D", "-");
    ReturnPath::new(&format!("{}/{id}", path::APPROVALS))
}

fn error(status: tonic::Status) -> PageError {
    match status.code() {
        tonic::Code::NotFound => PageError::new(StatusCode::NOT_FOUND, "problem-no-approval"),
        _ => status.into(),
    }
}

/// A text is shown as it reads, unless it could be taken for another value or has white space at its ends.
fn shown(value: &Value) -> String {
    let is_plain = |text: &str| !text.is_empty() && text.trim() == text && text.parse::<Value>().is_err();
    match value.as_str() {
        Some(text) if is_plain(text) => revealed(text),
        _ => revealed(&format!("{value:#}")),
    }
}

/// Spells out each character that is invisible, or that would reorder those around it.
fn revealed(text: &str) -> String {
    let (mut revealed, mut follows_a_symbol) = (String::with_capacity(text.len()), false);
    for c in text.chars() {
        let styles_an_emoji = follows_a_symbol && matches!(c, '\u{fe0e}' | '\u{fe0f}');
        let is_visible = is_visible(c);
        if is_visible || styles_an_emoji {
            revealed.push(c);
        } else {
            revealed.push_str(&format!("‹U+{:04X}›", u32::from(c)));
        }
        follows_a_symbol = is_visible && !c.is_ascii() && !c.is_alphanumeric();
    }
    revealed
}

fn is_visible(c: char) -> bool {
    match c {
        ' '..='~' | '\n' | '\t' => true,
        // The letters and marks among Unicode's default-ignorable code points.
        '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{3164}' | '\u{ffa0}' => false,
        '\u{180b}'..='\u{180f}' | '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}' => false,
        // Symbols that are drawn blank.
        '\u{2800}' | '\u{fffc}' | '\u{1d159}' => false,
        // After a letter, Rust escapes only what is not printable. That leaves accents alone.
        _ => String::from_iter(['a', c]).escape_debug().count() == 2,
    }
}
