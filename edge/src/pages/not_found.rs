//! The answer to a path that nothing serves.

use std::sync::Arc;

use axum::{
    Json,
    extract::State,
    response::{IntoResponse, Response},
};
use http::{HeaderMap, StatusCode, Uri, header};
use serde_json::json;

use super::{Pages, error::PageError};

/// No service is asked, so scanners cost nothing.
pub async fn show(State(pages): State<Arc<Pages>>, uri: Uri, headers: HeaderMap) -> Response {
    let accept = headers.get(header::ACCEPT).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let is_program = accept.contains("application/json") || uri.path().contains("/.well-known/");
    let view = pages.anonymous_view(&headers);
    if is_program && !accept.contains("text/html") {
        let endpoint = view.base.url(pages.site.default_resource());
        let description = format!("Nothing is served at this path. The MCP endpoint is {endpoint}");
        let body = json!({ "error": "not_found", "error_description": description });
        return (StatusCode::NOT_FOUND, Json(body)).into_response();
    }
    PageError::new(StatusCode::NOT_FOUND, "problem-not-found").page(&view)
}
