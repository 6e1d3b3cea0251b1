//! Shows a person exactly what a held call would do, and takes their decision.

use askama::Template;
use axum::{
    Extension,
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
    frame::{Frame, render},
    home,
    next::Next,
    path,
    problem::Problem,
    sign_in,
    visit::{Submission, Visit},
};

#[derive(Template)]
#[template(path = "approvals.html")]
struct List<'a> {
    frame: &'a Frame,
    actor: &'a Actor,
    approvals: Vec<Approval>,
}

#[derive(Template)]
#[template(path = "approval.html")]
struct Page<'a> {
    frame: &'a Frame,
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

pub async fn list(Extension(visitor): Visit) -> Result<Response, Problem> {
    let frame = &visitor.frame;
    let Some(actor) = &frame.browser.actor else {
        return sign_in::ask(&visitor, &Next::new(path::APPROVALS)).await;
    };
    let reply =
        ApprovalServiceClient::new(visitor.tools(None)).list_approvals(ListApprovalsRequest {}).await?;
    let mut approvals = reply.into_inner().approvals;
    approvals.sort_by_key(|approval| approval.state() != ApprovalState::Pending);
    Ok(render(StatusCode::OK, &List { frame, actor, approvals }))
}

pub async fn show(Extension(visitor): Visit, Path(id): Path<String>) -> Result<Response, Problem> {
    let frame = &visitor.frame;
    if frame.browser.actor.is_none() {
        return sign_in::ask(&visitor, &address(&id)).await;
    }
    let reply = ApprovalServiceClient::new(visitor.tools(None)).get_approval(GetApprovalRequest { id }).await;
    let approval = reply.map_err(problem)?.into_inner().approval.unwrap_or_default();
    let arguments: Map<String, Value> = serde_json::from_slice(&approval.arguments)
        .map_err(|_| Problem::new(StatusCode::SERVICE_UNAVAILABLE, "problem-unavailable"))?;
    let arguments = arguments.iter().map(|(name, value)| (revealed(name), shown(value))).collect();
    // An approver who is no admin may not list the caller's connections.
    let connections = home::connections(&visitor, &approval.subject).await.unwrap_or_default();
    let client = frame.client_among(&connections, &approval.client_id, &approval.credential_id);
    Ok(render(StatusCode::OK, &Page { frame, approval, client, arguments }))
}

pub async fn decide(
    Extension(visitor): Visit,
    Path(id): Path<String>,
    form: Submission,
) -> Result<Redirect, Problem> {
    let allow = match form.field("decision").as_str() {
        "allow" => true,
        "deny" => false,
        _ => return Err(Problem::new(StatusCode::BAD_REQUEST, "problem-bad-form")),
    };
    let (address, mut approvals) = (address(&id), ApprovalServiceClient::new(visitor.tools(Some(&form))));
    let reply = approvals.decide_approval(DecideApprovalRequest { id, allow }).await;
    reply.map_err(|status| problem(status).retry_at(address.path()))?;
    Ok(address.go(&visitor.frame))
}

fn address(id: &str) -> Next {
    let id = utf8_percent_encode(id, NON_ALPHANUMERIC).to_string().replace("%2D", "-");
    Next::new(&format!("{}/{id}", path::APPROVALS))
}

fn problem(status: tonic::Status) -> Problem {
    match status.code() {
        tonic::Code::NotFound => Problem::new(StatusCode::NOT_FOUND, "problem-no-approval"),
        _ => status.into(),
    }
}

/// A text is shown as it reads, unless it could be taken for another value or has spaces at its ends.
fn shown(value: &Value) -> String {
    let is_plain = |text: &str| {
        !text.is_empty() && text.trim_matches([' ', '\t']) == text && text.parse::<Value>().is_err()
    };
    match value.as_str() {
        Some(text) if is_plain(text) => revealed(text),
        _ => revealed(&format!("{value:#}")),
    }
}

/// Spells out each character that is invisible, or that would reorder those around it.
fn revealed(text: &str) -> String {
    let mut revealed = String::with_capacity(text.len());
    for c in text.chars() {
        // After a letter, Rust escapes only what is not printable. That leaves accents alone.
        let is_printable = || String::from_iter(['a', c]).escape_debug().count() == 2;
        let selects_a_variant = matches!(c, '\u{fe00}'..='\u{fe0d}' | '\u{e0100}'..='\u{e01ef}');
        if matches!(c, ' '..='~' | '\n' | '\t') || (is_printable() && !selects_a_variant) {
            revealed.push(c);
        } else {
            revealed.push_str(&format!("‹U+{:04X}›", u32::from(c)));
        }
    }
    revealed
}
