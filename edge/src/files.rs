//! Serves the files that results link to. A request with a token is answered here, and any other by a page.

use std::sync::Arc;

use axum::{
    Extension, Router,
    extract::{Request, State},
    middleware::{self, Next},
    response::{IntoResponse, Response},
};
use doorward_channel::Channel;
use doorward_proto::tools::v1::{GetFileRequest, GetFileResponse};
use doorward_protocol::{FILES_PATH, Site};
use doorward_quota::{MemoryBudget, Owner};
use http::{HeaderValue, StatusCode, header, request::Parts};
use tonic::Code;

use crate::{
    auth::{AuthError, Authenticator, Identity},
    limiter::{Limit, LimitKey, Limiter},
    unread,
};

/// A browser could run a file of such a type, or apply it to one of our pages.
const ACTIVE_TYPES: [&str; 6] = ["css", "html", "multipart", "script", "wasm", "xml"];

pub struct Files {
    pub site: Site,
    pub authenticator: Arc<Authenticator>,
    pub limiter: Arc<Limiter>,
    pub tools: Channel,
    pub memory: MemoryBudget,
}

impl Files {
    pub fn around(self, pages: Router) -> Router {
        pages.route_layer(middleware::from_fn_with_state(Arc::new(self), serve))
    }

    /// A token for any endpoint will do, if the file's tool is served there. `None` if there is no bearer token.
    async fn identify(&self, request: &Parts) -> Result<Option<Arc<Identity>>, AuthError> {
        let mut identity = Ok(None);
        for resource in self.site.resources() {
            identity = self.authenticator.identify(&request.headers, resource).await;
            if !matches!(identity, Err(AuthError::Denied(_))) {
                break;
            }
        }
        identity
    }

    async fn with_token(&self, request: &Parts, handle: &str) -> Option<Response> {
        let identity = self.identify(request).await.transpose()?;
        let key = match &identity {
            Ok(identity) => LimitKey::Credential(&identity.caller.credential_id),
            Err(AuthError::Denied(_)) => LimitKey::Address,
            Err(AuthError::Unavailable(_)) => return Some(unavailable()),
        };
        if let Err(error) = self.limiter.admit(Limit::Mcp, self.limiter.client_address(request), key, 1).await
        {
            return Some(error.into_response());
        }
        let Ok(identity) = identity else {
            let challenge = [(header::WWW_AUTHENTICATE, r#"Bearer error="invalid_token""#)];
            return Some((StatusCode::UNAUTHORIZED, challenge, "The token is not valid.\n").into_response());
        };
        let request = GetFileRequest { caller: Some(identity.caller.clone()), handle: handle.to_owned() };
        Some(match self.tools.clone().tools().get_file(request).await {
            Ok(file) => attachment(file.into_inner(), &identity.caller.subject),
            Err(status) if status.code() == Code::NotFound => {
                (StatusCode::NOT_FOUND, "That file has expired, or is not yours.\n").into_response()
            }
            Err(_) => unavailable(),
        })
    }
}

async fn serve(State(files): State<Arc<Files>>, request: Request, page: Next) -> Response {
    let Some(handle) = request.uri().path().strip_prefix(FILES_PATH).and_then(|it| it.strip_prefix('/'))
    else {
        return page.run(request).await;
    };
    let (handle, (request, body)) = (handle.to_owned(), request.into_parts());
    let peer = request.extensions.get().cloned();
    let mut response = match files.with_token(&request, &handle).await {
        Some(response) => response,
        None => page.run(Request::from_parts(request, body)).await,
    };
    if let Some(owner) = response.extensions_mut().remove::<Owner>() {
        let budget = files.memory.clone();
        response = if budget.is_overdrawn(owner) {
            unavailable()
        } else {
            unread::count(response, budget, owner, peer)
        };
    }
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    if headers.contains_key(header::CONTENT_DISPOSITION) {
        headers
            .insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static("default-src 'none'; sandbox"));
        headers.insert("cross-origin-resource-policy", HeaderValue::from_static("same-origin"));
    }
    response
}

fn unavailable() -> Response {
    (StatusCode::SERVICE_UNAVAILABLE, [(header::RETRY_AFTER, "5")], "Try again shortly.\n").into_response()
}

/// Its name has no extension, so that a browser adds the one for its type.
pub fn attachment(GetFileResponse { media_type, data }: GetFileResponse, subject: &str) -> Response {
    let is_active =
        ACTIVE_TYPES.iter().any(|word| media_type.to_lowercase().replace("openxml", "").contains(word));
    let media_type = HeaderValue::try_from(media_type).ok().filter(|_| !is_active);
    let headers = [
        (header::CONTENT_TYPE, media_type.unwrap_or(HeaderValue::from_static("application/octet-stream"))),
        (header::CONTENT_DISPOSITION, HeaderValue::from_static("attachment")),
        (header::CONTENT_LENGTH, data.len().into()),
    ];
    (headers, Extension(Owner::from(subject)), data).into_response()
}
