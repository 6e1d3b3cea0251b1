//! What happens around every page: learning who is there, keeping their cookie, and showing what went wrong.

use std::{collections::HashMap, net::IpAddr, sync::Arc};

use axum::{
    Extension, Form,
    extract::{FromRequest, FromRequestParts, Request, State, rejection::ExtensionRejection},
    middleware::Next,
    response::{IntoResponse, Response},
};
use doorward_channel::{Channel, browser::Proof};
use doorward_proto::tokens::v1::{
    SignInError, VisitRequest, VisitResponse, sign_in_service_client::SignInServiceClient,
};
use http::{header, request::Parts};

use super::{Pages, cookie::Cookie, error::PageError, guides::Server, view::View};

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
        self.pages.tokens.clone().for_browser(&self.proof(form))
    }

    pub fn tools(&self, form: Option<&FormData>) -> Channel {
        self.tools_for_call(form).with_deadline(super::DEADLINE)
    }

    /// Waits as long as a tool's call may take.
    pub fn tools_for_call(&self, form: Option<&FormData>) -> Channel {
        self.pages.tools.clone().for_browser(&self.proof(form))
    }

    pub fn audit(&self) -> Channel {
        self.pages.audit.clone().for_browser(&self.proof(None))
    }

    /// The endpoint at `resource`. Each has its own name, so that an assistant can hold several.
    pub fn server(&self, resource: &str) -> Server {
        let suffix = resource.strip_prefix(self.pages.site.default_resource()).unwrap_or_default();
        Server::new(&format!("{}{suffix}", self.pages.server_name), self.view.base.url(resource))
    }

    pub fn proof(&self, form: Option<&FormData>) -> Proof {
        let csrf_token = form.map(|form| form.field("csrf_token")).unwrap_or_default();
        Proof { cookie: self.view.browser.cookie.clone(), csrf_token }
    }

    pub fn sign_in(&self, form: Option<&FormData>) -> SignInServiceClient<Channel> {
        SignInServiceClient::new(self.tokens(form))
    }
}

/// The fields of a form. Its template includes `csrf.html`.
pub struct FormData(HashMap<String, String>);

impl FormData {
    /// Empty if it was not sent.
    pub fn field(&self, name: &str) -> String {
        self.0.get(name).cloned().unwrap_or_default()
    }
}

impl<S: Send + Sync> FromRequest<S> for FormData {
    type Rejection = PageError;

    async fn from_request(request: Request, state: &S) -> Result<Self, PageError> {
        let form = Form::from_request(request, state).await;
        form.map(|Form(fields)| Self(fields)).map_err(|it| PageError::new(it.status(), "problem-bad-form"))
    }
}

pub async fn with_context(State(pages): State<Arc<Pages>>, request: Request, next: Next) -> Response {
    let (mut request, body) = request.into_parts();
    let accepted = request.headers.get(header::ACCEPT_LANGUAGE).and_then(|value| value.to_str().ok());
    let base = pages.site.base_for(&request.headers);
    let mut view = View {
        language: pages.branding.packs.choose(accepted.unwrap_or_default()),
        branding: pages.branding.clone(),
        base: base.clone(),
        browser: VisitResponse::default(),
    };
    let cookie = Cookie::at(base);
    let (held, site_cookies) = cookie.split(&request.headers);
    view.browser = match identify_browser(&pages, &request, &held, site_cookies).await {
        Ok(browser) => browser,
        Err(error) => return error.page(&view),
    };

    let address = pages.limiter.client_address(&request);
    let context = PageContext { view: Arc::new(view), address, pages: pages.clone() };
    request.extensions.insert(context.clone());
    let mut response = next.run(Request::from_parts(request, body)).await;
    if let Some(error) = response.extensions_mut().remove::<PageError>() {
        response = error.page(&context.view);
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
    site_cookies: Vec<u8>,
) -> Result<VisitResponse, PageError> {
    // A form's token is the real guard. This also stops a neighbouring host that has planted a cookie of its own.
    let origin = request.headers.get("sec-fetch-site");
    if !request.method.is_safe() && origin.is_some_and(|origin| origin != "same-origin" && origin != "none") {
        return Err(SignInError::StaleForm.into());
    }
    let proof = Proof { cookie: cookie.to_owned(), ..Proof::default() };
    let mut tokens = SignInServiceClient::new(pages.tokens.clone().for_browser(&proof));
    Ok(tokens.visit(VisitRequest { site_cookies: site_cookies.into() }).await?.into_inner())
}

#[derive(Clone)]
struct NewCookie(String);

/// The response, with the cookie of the session that has just begun.
pub fn with_cookie(cookie: String, response: impl IntoResponse) -> Response {
    (Extension(NewCookie(cookie)), response).into_response()
}
