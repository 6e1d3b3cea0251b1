//! The endpoint's HTTP methods.

use std::sync::Arc;

use axum::{
    Router,
    extract::{Request, State},
    response::{IntoResponse, Response},
    routing::any,
};
use http::{Method, StatusCode, header, request::Parts};
use tower_http::cors::AllowOrigin;

use super::{
    endpoint::Endpoint,
    error::RequestError,
    framing,
    headers::{SESSION_ID, session_id},
    metrics, negotiation, spans,
};
use crate::{auth::BearerError, cors, revision::Era, unread};

impl Endpoint {
    pub fn routes(self: &Arc<Self>) -> Router {
        let handle = any(async |State(endpoint): State<Arc<Self>>, request| endpoint.handle(request).await);
        // Clients add or strip the slash, and would lose their token on a redirect.
        Router::new()
            .route(&self.resource, handle.clone())
            .route(&format!("{}/", self.resource), handle)
            .with_state(Arc::clone(self))
    }

    pub async fn handle(self: &Arc<Self>, request: Request) -> Response {
        let headers = request.headers();
        if let Err(error) = self.origins.check(headers) {
            metrics::count_denial("foreign_origin");
            return framing::error_response(&RequestError::Origin(error), negotiation::era(headers, None));
        }
        // Only browsers need CORS, so other clients do not pay for it.
        if headers.contains_key(header::ORIGIN) || request.method() == Method::OPTIONS {
            let serve = |request| serve(self, request);
            return Box::pin(cors::serve(AllowOrigin::mirror_request(), request, serve)).await;
        }
        serve(self, request).await
    }

    /// DELETE ends a session. GET has a stream to offer only where a source announces changes to its lists.
    async fn other_than_post(self: &Arc<Self>, request: &Parts, era: Era) -> Result<Response, RequestError> {
        let Parts { method, headers, .. } = request;
        let identity = self.admit(request, 1).await?;
        let has_sessions = era == Era::Legacy && self.revisions.of(era).next().is_some();
        let may_listen =
            method == Method::GET && has_sessions && identity.is_some() && framing::accepts_streams(headers);
        if may_listen && self.capabilities(identity.as_ref()).await.relays {
            let (_, session) = self.legacy_revision(headers, identity.as_ref()).await?;
            return Ok(framing::stream(
                self.all_changes(identity.as_ref(), session.as_deref(), headers).await?,
            ));
        }
        if method != Method::DELETE || !has_sessions {
            return Err(RequestError::HttpMethod {
                allowed: if has_sessions { "POST, DELETE" } else { "POST" },
            });
        }
        let identity = identity.ok_or(BearerError::NoToken)?;
        let id = headers
            .get(SESSION_ID)
            .ok_or(RequestError::invalid("DELETE needs the Mcp-Session-Id header."))?;
        let ended = self.authenticator.end_session(&identity, session_id(id)?).await;
        if ended.map_err(RequestError::unavailable)? {
            self.subscriptions.end(session_id(id)?);
            Ok(StatusCode::NO_CONTENT.into_response())
        } else {
            Err(RequestError::UnknownSession)
        }
    }
}

async fn serve(endpoint: &Arc<Endpoint>, request: Request) -> Response {
    let (request, body) = request.into_parts();
    let headers = &request.headers;
    let era = negotiation::era(headers, None);
    let refuse = |error| framing::error_response(&error, era);
    let mut response = match &request.method {
        &Method::POST => match endpoint.read_body(&request, body).await {
            Ok(body) => endpoint.post(&request, &body).await,
            Err(error) => refuse(error),
        },
        method => {
            let span = endpoint.spans.for_http(method, headers);
            let work = Box::pin(endpoint.other_than_post(&request, era));
            spans::run(span, era, work).await.unwrap_or_else(refuse)
        }
    };
    endpoint.challenger.complete(&endpoint.resource, headers, &mut response);
    if !unread::is_small(&response)
        && let Ok(Some(identity)) = Box::pin(endpoint.identify(&request)).await
    {
        let (budget, peer) = (endpoint.memory.calls.clone(), request.extensions.get().cloned());
        return unread::count(response, budget, (&identity.caller.subject).into(), peer);
    }
    response
}
