//! The OAuth endpoints that clients call. The edge reads their wire format, and the tokens service decides.

mod discovery;
mod endpoints;
mod reply;
mod request;
mod throttle;

use std::sync::Arc;

use axum::{
    Router,
    extract::Request,
    middleware::{self, Next},
    response::Response,
    routing::{get, post},
};
use doorward_channel::Channel;
use doorward_proto::tokens::v1::oauth_service_client::OauthServiceClient;
use doorward_protocol::{Site, oauth::path};
use http::{HeaderValue, Method, header};

use self::throttle::Throttle;
use crate::{
    auth::Authenticator,
    limiter::Limiter,
    origin,
    settings::{OauthFeatures, Settings},
};

struct Oauth {
    site: Site,
    features: OauthFeatures,
    name: String,
    service: OauthServiceClient<Channel>,
    authenticator: Arc<Authenticator>,
    throttle: Throttle,
}

pub fn routes(
    settings: &Settings,
    tokens: Channel,
    authenticator: Arc<Authenticator>,
    limiter: Arc<Limiter>,
) -> Router {
    // Even where it is refused, so that a client hears why.
    let mut router = Router::new().route(path::REGISTER, post(endpoints::register));
    if settings.oauth.enabled || settings.oauth.signs_identities {
        router = router.route(path::JWKS, get(endpoints::key_set));
    }
    if settings.oauth.enabled {
        router = router
            .route(path::TOKEN, post(endpoints::token))
            .route(path::REVOKE, post(endpoints::revoke))
            .route(path::INTROSPECT, post(endpoints::introspect))
            .merge(discovery::routes(&settings.site));
    }
    router.route_layer(middleware::from_fn(open_to_any_page)).with_state(Arc::new(Oauth {
        site: settings.site.clone(),
        features: settings.oauth,
        name: settings.server.name.clone(),
        service: OauthServiceClient::new(tokens),
        authenticator,
        throttle: Throttle::new(limiter),
    }))
}

/// No cookie counts at these endpoints, so a page can do nothing here that its server could not.
async fn open_to_any_page(request: Request, next: Next) -> Response {
    let is_preflight = request.method() == Method::OPTIONS;
    let mut response =
        if is_preflight { origin::preflight(request.headers()) } else { next.run(request).await };
    let headers = [
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        (header::ACCESS_CONTROL_EXPOSE_HEADERS, "WWW-Authenticate, Retry-After"),
        // Credentials must not be kept (RFC 6749, section 5.1), and a kept key set would lack the next key.
        (header::CACHE_CONTROL, "no-store"),
        (header::PRAGMA, "no-cache"),
    ];
    for (name, value) in headers {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
