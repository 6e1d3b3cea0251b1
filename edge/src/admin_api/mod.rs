//! The admin API. Each operation is one RPC with its messages written as JSON, so the service decides who may do
//! what, exactly as it does for a page or a command.

mod error;
mod fields;
mod input;
mod openapi;
mod operations;
mod output;

use std::{sync::Arc, time::Duration};

use axum::{
    Json, Router,
    body::to_bytes,
    extract::{Path, Request, State, rejection::PathRejection},
    response::{IntoResponse, Response},
    routing::{MethodFilter, any, get, on, post},
};
use bytes::Bytes;
use doorward_channel::{Channel, browser::UserCredentials};
use doorward_proto::{ADMIN_RESOURCE, accepts_admin_token};
use doorward_protocol::Site;
use http::{HeaderMap, HeaderValue, StatusCode, header, request::Parts};
use prost::Message;
use prost_reflect::DynamicMessage;
use serde_json::Value;
use tonic::Status;
use tower_http::set_header::response::SetMultipleResponseHeadersLayer;

use self::{
    error::ApiError,
    operations::{OPERATIONS, Operation},
};
use crate::{peer::Peer, settings::Services};

const MAX_BODY_BYTES: usize = 2 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);
/// Applying a long file, or searching a long trail, takes more than an ordinary RPC.
const DEADLINE: Duration = Duration::from_secs(60);

struct AdminApi {
    site: Site,
    services: Services,
}

pub fn routes(site: Site, services: Services) -> Router {
    let at = |path: &str| format!("{ADMIN_RESOURCE}{path}");
    let mut router = Router::new()
        .route(&at("/openapi.json"), get(document))
        .route(&at("/rpc/{service}/{method}"), post(protobuf))
        .route(&at("/{*unknown}"), any(async || ApiError::from(unknown_operation())));
    for operation in OPERATIONS {
        let method = MethodFilter::try_from(operation.method.clone()).expect("the table has usual methods");
        router = router.route(
            &at(operation.path),
            on(method, move |api, path, request| json(operation, api, path, request)),
        );
    }
    let headers = [(header::CACHE_CONTROL, "no-store"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
    let headers = headers.map(|(name, value)| (name, HeaderValue::from_static(value)).into());
    router
        .layer(SetMultipleResponseHeadersLayer::overriding(headers.into()))
        .with_state(Arc::new(AdminApi { site, services }))
}

fn unknown_operation() -> Status {
    Status::not_found("there is no such operation; see openapi.json")
}

async fn document(State(api): State<Arc<AdminApi>>, headers: HeaderMap) -> Json<Value> {
    Json(openapi::document(&api.site.base_for(&headers).url(ADMIN_RESOURCE)))
}

async fn json(
    operation: &'static Operation,
    State(api): State<Arc<AdminApi>>,
    path: Result<Path<Vec<String>>, PathRejection>,
    request: Request,
) -> Result<Json<Value>, ApiError> {
    let (credentials, head, body) = read(request).await?;
    let Path(path) = path.map_err(|_| Status::invalid_argument("the path is not UTF-8"))?;
    let message = input::request(operation, path, head.uri.query().unwrap_or_default(), &body)?;
    let rpc = operation.descriptor();
    let name = format!("{}/{}", rpc.parent_service().full_name(), rpc.name());
    let reply = api.call(&name, message.encode_to_vec().into(), &credentials, &head).await?;
    let reply =
        DynamicMessage::decode(rpc.output(), reply).map_err(|cause| Status::internal(cause.to_string()))?;
    Ok(Json(output::object(&reply, operation.omits, api.site.base_for(&head.headers))))
}

/// The same RPCs with their messages as they are, which is what `doorward --server` speaks.
async fn protobuf(
    State(api): State<Arc<AdminApi>>,
    Path((service, method)): Path<(String, String)>,
    request: Request,
) -> Result<Response, ApiError> {
    let (credentials, head, body) = read(request).await?;
    let name = format!("{service}/{method}");
    if !accepts_admin_token(&name) {
        return Err(unknown_operation().into());
    }
    // A service answers a message that it cannot decode as a fault of its own.
    DynamicMessage::decode(operations::descriptor(&name).input(), body.clone())
        .map_err(|cause| Status::invalid_argument(cause.to_string()))?;
    let reply = api.call(&name, body, &credentials, &head).await?;
    Ok(([(header::CONTENT_TYPE, "application/proto")], reply).into_response())
}

/// A cookie is never looked at, so no other site can have a browser make a request.
async fn read(request: Request) -> Result<(UserCredentials, Parts, Bytes), ApiError> {
    let (head, body) = request.into_parts();
    let credentials = UserCredentials::of_bearer(&head.headers).ok_or_else(|| {
        Status::unauthenticated(
            "send a personal token with the scope admin, as `Authorization: Bearer TOKEN`",
        )
    })?;
    match tokio::time::timeout(BODY_TIMEOUT, to_bytes(body, MAX_BODY_BYTES)).await {
        Ok(Ok(body)) => Ok((credentials, head, body)),
        Ok(Err(_)) => Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "a body may have at most 2 MiB")),
        Err(_) => Err(ApiError::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time")),
    }
}

impl AdminApi {
    async fn call(
        &self,
        method: &str,
        message: Bytes,
        credentials: &UserCredentials,
        head: &Parts,
    ) -> Result<Bytes, Status> {
        let role: &Channel = match method.split('.').nth(1) {
            Some("audit") => &self.services.audit,
            Some("tools") => &self.services.tools,
            _ => &self.services.tokens,
        };
        let reply =
            role.clone().with_deadline(DEADLINE).for_browser(credentials).unary(method, message).await?;
        if let Some(peer) = head.extensions.get::<Arc<Peer>>() {
            peer.set_authenticated();
        }
        Ok(reply)
    }
}
