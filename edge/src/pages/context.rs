//! What happens around every page: learning who is there, keeping their cookie, and showing what went wrong.

use std::{net::IpAddr, sync::Arc, time::Duration};

use axum::{
    Extension,
    extract::{FromRequestParts, Request, State, rejection::ExtensionRejection},
    middleware::Next,
    response::{IntoResponse, Response},
};
use doorward_channel::{Channel, browser::UserCredentials};
use doorward_proto::tokens::v1::{
    ClaimFormRequest, SignInError, VisitRequest, VisitResponse, sign_in_service_client::SignInServiceClient,
};
use doorward_proto::tools::v1::{CountApprovalsRequest, approval_service_client::ApprovalServiceClient};
use http::{header, request::Parts};

use super::{
    Pages, cookie::Cookie, error::PageError, form::FormData, guides::Server, notice::Notice, view::View,
};

/// For what a page can do without.
const HINT_DEADLINE: Duration = Duration::from_secs(2);

/// One request for a page.
#[derive(Clone)]
pub struct PageContext {
    pub view: Arc<View>,
    pub address: IpAddr,
    pub pages: Arc<Pages>,
}

impl<S: Send + Sync> FromRequestParts<S> for PageContext {
    type Rejection = ExtensionRejection;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self, Self::Rejection> {
        Extension::from_request_parts(request, state).await.map(|Extension(context)| context)
    }
}

impl PageContext {
    /// The tokens service, on behalf of this browser. With the `form` that it sent, calls may change things.
    pub fn tokens(&self, form: Option<&FormData>) -> Channel {
        self.pages.tokens.clone().for_browser(&self.credentials(form))
    }

    pub fn tools(&self, form: Option<&FormData>) -> Channel {
        self.tools_for_call(form).with_deadline(super::DEADLINE)
    }

    /// For what a page can do without, and should not wait long for.
    pub fn tools_for_hint(&self) -> Channel {
        self.tools_for_call(None).with_deadline(HINT_DEADLINE)
    }

    /// Waits as long as a tool's call may take.
    pub fn tools_for_call(&self, form: Option<&FormData>) -> Channel {
        self.pages.tools.clone().for_browser(&self.credentials(form))
    }

    pub fn audit(&self) -> Channel {
        self.pages.audit.clone().for_browser(&self.credentials(None))
    }

    /// The endpoint at `resource`. Each has its own name, so that an assistant can hold several.
    pub fn server(&self, resource: &str) -> Server {
        let suffix = resource.strip_prefix(self.pages.site.default_resource()).unwrap_or_default();
        Server::new(&format!("{}{suffix}", self.pages.server_name), self.view.base.url(resource))
    }

    pub fn credentials(&self, form: Option<&FormData>) -> UserCredentials {
        let csrf_token = form.map(|form| form.field("csrf_token")).unwrap_or_default();
        UserCredentials { cookie: self.view.browser.cookie.clone(), csrf_token, ..UserCredentials::default() }
    }

    pub fn sign_in(&self, form: Option<&FormData>) -> SignInServiceClient<Channel> {
        SignInServiceClient::new(self.tokens(form))
    }

    /// Fails if the form has been sent before, as by a reload or a second click.
    pub async fn claim(&self, form: &FormData) -> Result<(), PageError> {
        if let Some(key) = form.submission_key() {
            self.sign_in(Some(form)).claim_form(ClaimFormRequest { key }).await?;
        }
        Ok(())
    }
}

pub async fn with_context(State(pages): State<Arc<Pages>>, request: Request, next: Next) -> Response {
    let (mut request, body) = request.into_parts();
    let (mut view, address) =
        (pages.anonymous_view(&request.headers), pages.limiter.client_address(&request));
    let cookie = Cookie::at(pages.site.base_for(&request.headers));
    let (held, site_cookies) = cookie.split(&request.headers);
    let user_agent = request.headers.get(header::USER_AGENT).and_then(|value| value.to_str().ok());
    let visit = VisitRequest {
        site_cookies: site_cookies.into(),
        user_agent: user_agent.unwrap_or_default().to_owned(),
        address: address.to_string(),
    };
    view.browser = match identify_browser(&pages, &request, &held, visit).await {
        Ok(browser) => browser,
        Err(error) => return error.page(&view),
    };
    view.notice = request.uri.query().and_then(|query| Notice::read(&view, query));

    // Only pages with navigation show it.
    if view.browser.actor.is_some()
        && !["/oauth/", "/sign-in"].iter().any(|start| request.uri.path().starts_with(start))
    {
        let credentials =
            UserCredentials { cookie: view.browser.cookie.clone(), ..UserCredentials::default() };
        let mut approvals = ApprovalServiceClient::new(
            pages.tools.clone().for_browser(&credentials).with_deadline(HINT_DEADLINE),
        );
        let counted = approvals.count_approvals(CountApprovalsRequest {}).await;
        view.waiting_approvals = counted.map_or(0, |reply| reply.get_ref().waiting);
    }

    let context = PageContext { view: Arc::new(view), address, pages: pages.clone() };
    request.extensions.insert(context.clone());
    let mut response = next.run(Request::from_parts(request, body)).await;
    if let Some(error) = PageError::behind(&mut response) {
        let allowed = response.headers_mut().remove(header::ALLOW);
        response = error.page(&context.view);
        response.headers_mut().extend(allowed.map(|methods| (header::ALLOW, methods)));
    }
    let renewed = response.extensions_mut().remove::<NewCookie>();
    let value = renewed.as_ref().map_or(&context.view.browser.cookie, |NewCookie(value)| value);
    if *value != held {
        cookie.set(value, response.headers_mut());
    }
    response
}

async fn identify_browser(
    pages: &Pages,
    request: &Parts,
    cookie: &str,
    visit: VisitRequest,
) -> Result<VisitResponse, PageError> {
    // A form's token is the real guard. This also stops a neighbouring host that has planted a cookie of its own.
    let origin = request.headers.get("sec-fetch-site");
    if !request.method.is_safe() && origin.is_some_and(|origin| origin != "same-origin" && origin != "none") {
        return Err(SignInError::StaleForm.into());
    }
    let credentials = UserCredentials { cookie: cookie.to_owned(), ..UserCredentials::default() };
    let mut tokens = SignInServiceClient::new(pages.tokens.clone().for_browser(&credentials));
    Ok(tokens.visit(visit).await?.into_inner())
}

#[derive(Clone)]
struct NewCookie(String);

/// The response, with the cookie of the session that has just begun.
pub fn with_cookie(cookie: String, response: impl IntoResponse) -> Response {
    (Extension(NewCookie(cookie)), response).into_response()
}
