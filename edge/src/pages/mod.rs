//! The pages that people see. They are rendered here; everything that they show or change goes over gRPC.
//!
//! A page is a handler that takes a [`context::PageContext`] (and a [`form::FormData`] for a form), and a
//! template in `templates/` that extends `app.html` or `dialog.html`. Its text goes into every pack in `locales/`.

mod account;
mod activity;
mod admin;
mod approvals;
mod arguments;
mod assets;
mod branding;
mod connect;
mod consent;
mod context;
mod contrast;
mod cookie;
mod credential_names;
mod download;
mod error;
mod files;
mod form;
mod format;
mod guides;
mod home;
mod i18n;
mod link;
mod linked_accounts;
mod not_found;
mod notice;
mod outcomes;
mod return_path;
mod sign_in;
mod tokens;
mod view;

use std::{sync::Arc, time::Duration};

pub use admin::AdminSettings;
use axum::{
    Router,
    extract::DefaultBodyLimit,
    middleware,
    routing::{get, post},
};
pub use branding::{Branding, BrandingSettings};
use doorward_channel::Channel;
use doorward_protocol::{Site, oauth};
use http::{HeaderMap, HeaderName, HeaderValue, header};
use tower_http::{set_header::response::SetMultipleResponseHeadersLayer, timeout::RequestBodyDeadlineLayer};

use self::view::View;
use crate::limiter::Limiter;

pub mod path {
    pub use doorward_protocol::oauth::path::LINKED_ACCOUNTS;

    pub const HOME: &str = "/";
    /// Each guide is under it.
    pub const CONNECT: &str = "/connect";
    pub const DISCONNECT: &str = "/disconnect";
    pub const TOKENS: &str = "/tokens";
    pub const REVOKE_TOKEN: &str = "/tokens/revoke";
    pub const ACTIVITY: &str = "/activity";
    pub const APPROVALS: &str = "/approvals";
    pub const ACCOUNT: &str = "/account";
    pub const CHANGE_PASSWORD: &str = "/account/password";
    pub const END_SESSIONS: &str = "/account/sessions/end";
    pub const SIGN_IN: &str = "/sign-in";
    pub const SIGN_OUT: &str = "/sign-out";
    /// Takes `?code=`.
    pub const LINK: &str = "/sign-in/link";
    pub const APP_CALLBACK: &str = "/sign-in/callback";
    pub const UNLINK: &str = "/linked-accounts/remove";
    pub const CONSENT: &str = "/oauth/consent";
}

/// A call may wait for an identity provider, or for its turn to check a password.
const DEADLINE: Duration = Duration::from_secs(30);
/// Above the longest authorization request, which forms carry along.
const MAX_FORM_BYTES: usize = 128 << 10;

/// There is no `form-action`, which Chrome also applies to the redirect back to a client, and no
/// `Cross-Origin-Opener-Policy`, which makes a client take its pop-up for closed.
const HEADERS: [(HeaderName, &str); 5] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; style-src 'self'; img-src 'self'; script-src 'self'; connect-src 'self'; \
         base-uri 'none'; frame-ancestors 'none'",
    ),
    (header::X_FRAME_OPTIONS, "DENY"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    // With `no-referrer`, forms are sent with `Origin: null`, which proxies take for an attack.
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

pub struct Pages {
    site: Site,
    branding: Arc<Branding>,
    server_name: String,
    has_oauth: bool,
    admin: AdminSettings,
    tokens: Channel,
    /// With the deadline of a tool's call.
    tools: Channel,
    audit: Channel,
    limiter: Arc<Limiter>,
}

impl Pages {
    /// Before it is known who is looking.
    fn anonymous_view(&self, headers: &HeaderMap) -> View {
        let accepted = headers.get(header::ACCEPT_LANGUAGE).and_then(|value| value.to_str().ok());
        View {
            language: self.branding.packs.choose(accepted.unwrap_or_default()),
            branding: self.branding.clone(),
            base: self.site.base_for(headers).clone(),
            browser: Default::default(),
            notice: None,
            waiting_approvals: 0,
        }
    }
}

/// The pages, and what answers every path that has no route.
pub fn routes(
    settings: &crate::Settings,
    services: &crate::Services,
    limiter: Arc<Limiter>,
) -> (Router, Router) {
    let pages = Arc::new(Pages {
        site: settings.site.clone(),
        branding: settings.branding.clone(),
        server_name: settings.server.name.clone(),
        has_oauth: settings.oauth.enabled,
        admin: settings.admin.clone(),
        tokens: services.tokens.clone().with_deadline(DEADLINE),
        tools: services.tools.clone(),
        audit: services.audit.clone().with_deadline(DEADLINE),
        limiter,
    });
    let mut router = Router::new()
        .route(path::HOME, get(home::show))
        .route(&format!("{}/{{guide}}", path::CONNECT), get(connect::show).post(connect::save))
        .route(path::DISCONNECT, post(home::disconnect))
        .route(path::TOKENS, get(tokens::list).post(tokens::create))
        .route(path::REVOKE_TOKEN, post(tokens::revoke))
        .route(path::ACTIVITY, get(activity::show))
        .route(path::APPROVALS, get(approvals::list).post(approvals::decide_several))
        .route(&format!("{}/{{id}}", path::APPROVALS), get(approvals::show).post(approvals::decide))
        .route(path::ACCOUNT, get(account::show))
        .route(path::CHANGE_PASSWORD, post(account::change_password))
        .route(path::END_SESSIONS, post(account::end_sessions))
        .route(path::SIGN_IN, get(sign_in::show).post(sign_in::with_password))
        .route(path::SIGN_OUT, post(sign_in::sign_out))
        .route(path::LINK, get(link::show).post(link::submit))
        .route(path::LINKED_ACCOUNTS, get(linked_accounts::list).post(linked_accounts::start))
        .route(path::UNLINK, post(linked_accounts::remove))
        .route(
            &format!("{}/{{id}}", path::LINKED_ACCOUNTS),
            get(linked_accounts::show).post(linked_accounts::submit),
        )
        .route(&format!("{}/{{source}}", oauth::path::LINK_CALLBACK), get(linked_accounts::back_from_server))
        .route(&format!("{}/{{handle}}", doorward_protocol::FILES_PATH), get(download::open))
        .route(&format!("{}/{{source}}", oauth::path::CLIENT_DOCUMENT), {
            let base = settings.site.public().clone();
            get(async move |axum::extract::Path(source): axum::extract::Path<String>| {
                linked_accounts::client_document(&base, &source)
            })
        })
        .route(path::APP_CALLBACK, get(sign_in::back_from_app))
        .route("/sign-in/oidc/{provider}", get(sign_in::to_provider))
        .route("/sign-in/oidc/{provider}/callback", get(sign_in::back_from_provider));
    // A nested router's root is the prefix without its slash.
    let prefix = settings.site.public().prefix();
    if !prefix.is_empty() {
        router = router.route(&format!("{prefix}/"), get(home::show));
    }
    if settings.oauth.enabled {
        router = router
            .route(oauth::path::AUTHORIZE, get(consent::show))
            .route(path::CONSENT, post(consent::decide));
    }
    let headers = HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value)).into());
    let headers = SetMultipleResponseHeadersLayer::overriding(headers.into());
    let not_found = Router::new().fallback(not_found::show).layer(headers.clone()).with_state(pages.clone());
    let router = router
        .merge(admin::routes())
        .route_layer(middleware::from_fn_with_state(pages, context::with_context))
        .route_layer(headers)
        .route_layer((DefaultBodyLimit::max(MAX_FORM_BYTES), RequestBodyDeadlineLayer::new(DEADLINE)))
        .merge(assets::routes(&settings.branding, &settings.site));
    (router, not_found)
}
