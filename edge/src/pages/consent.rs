//! `/oauth/authorize`: shows a person who asks for what, and takes their answer.

use askama::Template;
use axum::{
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
    context::{FormData, PageContext},
    error::PageError,
    path,
    return_path::ReturnPath,
    sign_in,
    view::{View, render},
};

#[derive(Template)]
#[template(path = "consent.html")]
struct Page<'a> {
    view: &'a View,
    actor: &'a Actor,
    consent: Consent,
    client: String,
    /// Absent for the usual endpoint.
    resource: Option<String>,
    request: ReturnPath,
}

impl Page<'_> {
    /// The words for each scope beyond reading, which every grant includes.
    fn further_scopes(&self) -> Vec<String> {
        self.consent
            .scopes
            .iter()
            .filter(|name| *name != scope::READ)
            .map(|name| self.view.scope(name))
            .collect()
    }
}

pub async fn show(context: PageContext, RawQuery(query): RawQuery) -> Result<Response, PageError> {
    let (view, query) = (&context.view, query.unwrap_or_default());
    let request = ReturnPath::new(&format!("{}?{query}", oauth::path::AUTHORIZE));
    let review = ReviewRequest { issuer: view.base.issuer().to_owned(), query };
    let outcome = ConsentServiceClient::new(context.tokens(None)).review(review).await?.into_inner().outcome;
    match (outcome, &view.browser.actor) {
        (Some(Outcome::Redirect(url)), _) => Ok(Redirect::to(&url).into_response()),
        (Some(Outcome::Consent(consent)), Some(actor)) => {
            let client = view.client_name(&consent.client_name);
            let resource =
                Some(consent.resource.clone()).filter(|path| path != context.pages.site.default_resource());
            Ok(render(StatusCode::OK, &Page { view, actor, consent, client, resource, request }))
        }
        _ => sign_in::require(&context, &request).await,
    }
}

/// Answers 303, so that the browser does not post the form again to the client.
pub async fn decide(context: PageContext, form: FormData) -> Result<Redirect, PageError> {
    let request = ReturnPath::decode(&form.field("request"));
    let decision = DecideRequest {
        issuer: context.view.base.issuer().to_owned(),
        query: request.query().to_owned(),
        allow: form.field("decision") == "allow",
        workspace_id: form.field("workspace"),
        read_only: form.field("access") == "read",
    };
    let reply = ConsentServiceClient::new(context.tokens(Some(&form))).decide(decision).await;
    let reply = reply.map_err(|status| PageError::from(status).retry_at(request.path()))?;
    Ok(Redirect::to(&reply.get_ref().redirect))
}
