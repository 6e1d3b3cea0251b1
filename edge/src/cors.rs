//! Lets web pages call the MCP and OAuth endpoints.

use std::{convert::Infallible, time::Duration};

use axum::{extract::Request, response::Response};
use futures_util::FutureExt as _;
use http::{HeaderName, Method, StatusCode, header};
use tower::{Layer as _, ServiceExt as _, service_fn};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

/// Answers a preflight, or else lets pages from `origins` read what `handler` answers.
pub async fn serve<F: Future<Output = Response>>(
    origins: AllowOrigin,
    request: Request,
    mut handler: impl FnMut(Request) -> F,
) -> Response {
    let cors = CorsLayer::new()
        .allow_origin(origins)
        .allow_methods([Method::GET, Method::POST, Method::DELETE])
        // No fixed list could hold every `Mcp-Param-*`.
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([
            header::WWW_AUTHENTICATE,
            HeaderName::from_static("mcp-session-id"),
            header::RETRY_AFTER,
        ])
        .max_age(Duration::from_hours(2));
    let is_preflight = request.method() == Method::OPTIONS;
    let handler = service_fn(move |request| handler(request).map(Ok::<_, Infallible>));
    let Ok(mut response) = cors.layer(handler).oneshot(request).await;
    if is_preflight {
        *response.status_mut() = StatusCode::NO_CONTENT;
    }
    response
}
