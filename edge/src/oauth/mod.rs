//! The OAuth endpoints that clients call. The edge reads their wire format, and the tokens service decides.

mod discovery;
mod endpoints;
mod reply;
mod request;
mod throttle;

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::Request,
    middleware::{self, Next},
    response::Response,
    routing::{get, post},
};
use doorward_channel::Channel;
use doorward_proto::tokens::v1::oauth_service_client::OauthServiceClient;
use doorward_protocol::{Site, oauth::path};
use http::{HeaderValue, Method, StatusCode, header};
use serde_json::{Value, json};
use tower_http::{cors::AllowOrigin, set_header::SetResponseHeaderLayer};

use self::throttle::Throttle;
use crate::{
    auth::Authenticator,
    cors,
    limiter::Limiter,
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
    let set = |name, value| SetResponseHeaderLayer::overriding(name, HeaderValue::from_static(value));
    // Credentials must not be kept (RFC 6749, section 5.1), and a kept key set would lack the next key.
    let uncached = (set(header::CACHE_CONTROL, "no-store"), set(header::PRAGMA, "no-cache"));
    router
        .method_not_allowed_fallback(wrong_method)
        .route_layer((uncached, middleware::from_fn(open_to_any_page)))
        .with_state(Arc::new(Oauth {
            site: settings.site.clone(),
            features: settings.oauth,
            name: settings.server.name.clone(),
            service: OauthServiceClient::new(tokens),
            authenticator,
            throttle: Throttle::new(limiter),
        }))
}

async fn wrong_method(method: Method) -> (StatusCode, Json<Value>) {
    let description =
        format!("This endpoint is for OAuth clients, and does not take {method}. See the Allow header.");
    (
        StatusCode::METHOD_NOT_ALLOWED,
        Json(json!({ "error": "invalid_request", "error_description": description })),
    )
}

/// No cookie counts at these endpoints, so a page can do nothing here that its server could not.
async fn open_to_any_page(request: Request, next: Next) -> Response {
    cors::serve(AllowOrigin::any(), request, move |request| next.clone().run(request)).await
}
