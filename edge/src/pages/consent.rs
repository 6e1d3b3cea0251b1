//! `/oauth/authorize`: shows a person who asks for what, and takes their answer.

use askama::Template;
use axum::{
    Extension,
    extract::RawQuery,
    response::{IntoResponse, Redirect, Response},
};
use doorward_proto::{
    scope,
    tokens::v1::{consent_service_client::ConsentServiceClient, review_response::Outcome, *},
};
use doorward_protocol::oauth;
use http::StatusCode;

use super::{
    frame::{Frame, render},
    next::Next,
    path,
    problem::Problem,
    sign_in,
    visit::{Submission, Visit},
};

#[derive(Template)]
#[template(path = "consent.html")]
struct Page<'a> {
    frame: &'a Frame,
    actor: &'a Actor,
    consent: Consent,
    client: String,
    /// Absent for the usual endpoint.
    resource: Option<String>,
    request: Next,
}

impl Page<'_> {
    /// The words for each scope beyond reading, which every grant includes.
    fn further_scopes(&self) -> Vec<String> {
        self.consent
            .scopes
            .iter()
            .filter(|name| *name != scope::READ)
            .map(|name| self.frame.scope(name))
            .collect()
    }
}

pub async fn show(Extension(visitor): Visit, RawQuery(query): RawQuery) -> Result<Response, Problem> {
    let (frame, query) = (&visitor.frame, query.unwrap_or_default());
    let request = Next::new(&format!("{}?{query}", oauth::path::AUTHORIZE));
    let review = ReviewRequest { issuer: frame.base.issuer().to_owned(), query };
    let outcome = ConsentServiceClient::new(visitor.tokens(None)).review(review).await?.into_inner().outcome;
    match (outcome, &frame.browser.actor) {
        (Some(Outcome::Redirect(url)), _) => Ok(Redirect::to(&url).into_response()),
        (Some(Outcome::Consent(consent)), Some(actor)) => {
            let client = frame.client_name(&consent.client_name);
            let resource =
                Some(consent.resource.clone()).filter(|path| path != visitor.pages.site.default_resource());
            Ok(render(StatusCode::OK, &Page { frame, actor, consent, client, resource, request }))
        }
        _ => sign_in::ask(&visitor, &request).await,
    }
}

/// Answers 303, so that the browser does not post the form again to the client.
pub async fn decide(Extension(visitor): Visit, form: Submission) -> Result<Redirect, Problem> {
    let request = Next::decode(&form.field("request"));
    let decision = DecideRequest {
        issuer: visitor.frame.base.issuer().to_owned(),
        query: request.query().to_owned(),
        allow: form.field("decision") == "allow",
        workspace_id: form.field("workspace"),
        read_only: form.field("access") == "read",
    };
    let reply = ConsentServiceClient::new(visitor.tokens(Some(&form))).decide(decision).await;
    let reply = reply.map_err(|status| Problem::from(status).retry_at(request.path()))?;
    Ok(Redirect::to(&reply.get_ref().redirect))
}
