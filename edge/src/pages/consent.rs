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
use url::form_urlencoded;

use super::{
    context::PageContext,
    error::PageError,
    form::FormData,
    path,
    return_path::ReturnPath,
    sign_in,
    view::{View, render},
};

/// Follows an authorization request's own parameters with what the person had chosen, when they must start again.
const EARLIER_CHOICE: &str = "&doorward_access=";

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
    read_only: bool,
}

impl Page<'_> {
    /// The words for each scope beyond reading, which every grant includes.
    fn further_scopes(&self) -> Vec<String> {
        self.consent
            .scopes
            .iter()
            .filter(|name| *name != scope::READ && (*name != scope::WRITE || self.view.may_write_somewhere()))
            .map(|name| self.view.scope(name))
            .collect()
    }
}

pub async fn show(context: PageContext, RawQuery(query): RawQuery) -> Result<Response, PageError> {
    let (view, query) = (&context.view, query.unwrap_or_default());
    let request = ReturnPath::new(&format!("{}?{query}", oauth::path::AUTHORIZE));
    let (query, earlier) = query.split_once(EARLIER_CHOICE).unwrap_or((&query, ""));
    let review = ReviewRequest { issuer: view.base.issuer().to_owned(), query: query.to_owned() };
    let outcome = ConsentServiceClient::new(context.tokens(None)).review(review).await?.into_inner().outcome;
    match (outcome, &view.browser.actor) {
        (Some(Outcome::Redirect(url)), _) => Ok(Redirect::to(&url).into_response()),
        (Some(Outcome::Consent(mut consent)), Some(actor)) => {
            let (access, workspace) = earlier.split_once(':').unwrap_or_default();
            if view.role_in(workspace).is_some() {
                workspace.clone_into(&mut consent.workspace_id);
            }
            let read_only = access == "read";
            let client = view.client_name(&consent.client_name);
            let resource =
                Some(consent.resource.clone()).filter(|path| path != context.pages.site.default_resource());
            Ok(render(StatusCode::OK, &Page { view, actor, consent, client, resource, request, read_only }))
        }
        _ => sign_in::require(&context, &request).await,
    }
}

/// Answers 303, so that the browser does not post the form again to the client.
pub async fn decide(context: PageContext, form: FormData) -> Result<Redirect, PageError> {
    let request = ReturnPath::decode(&form.field("request"));
    let query = request.query().split(EARLIER_CHOICE).next().unwrap_or_default();
    let decision = DecideRequest {
        issuer: context.view.base.issuer().to_owned(),
        query: query.to_owned(),
        allow: form.field("decision") == "allow",
        workspace_id: form.field("workspace"),
        read_only: form.field("access") == "read",
    };
    let reply = ConsentServiceClient::new(context.tokens(Some(&form))).decide(decision).await;
    let [access, workspace] = ["access", "workspace"]
        .map(|name| String::from_iter(form_urlencoded::byte_serialize(form.field(name).as_bytes())));
    let again = format!("{}?{query}{EARLIER_CHOICE}{access}:{workspace}", oauth::path::AUTHORIZE);
    let reply = reply.map_err(|status| PageError::from(status).retry_at(&again))?;
    Ok(Redirect::to(&reply.get_ref().redirect))
}
