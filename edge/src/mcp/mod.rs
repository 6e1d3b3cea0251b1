//! The MCP endpoint: Streamable HTTP, for both eras on one path.

mod body;
mod calls;
mod changes;
mod escape;
mod events;
mod exchange;
mod failure;
mod framing;
mod json;
mod link;
mod message;
mod methods;
mod metrics;
mod negotiation;
mod output;
mod results;
mod spans;
mod tool_list;

use std::sync::Arc;

use axum::{
    Router,
    extract::{Request, State},
    response::{IntoResponse, Response},
    routing::any,
};
use doorward_channel::Channel;
use doorward_proto::tools::v1::tool_service_client::ToolServiceClient;
use http::{HeaderName, HeaderValue, Method, StatusCode, request::Parts};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

pub use self::spans::remote_parent;
use self::{
    changes::Versions, events::Cancellations, failure::Failure, results::Results, spans::Spans,
    tool_list::ToolLists,
};
use crate::{
    auth::{AuthError, Authenticator, Challenger, Denial, Identity},
    limiter::{Limit, Limiter, Who},
    origin::{self, OriginPolicy},
    revision::{Era, Revisions},
    settings::Settings,
};

const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
const MAX_SESSION_ID_BYTES: usize = 256;

pub struct Endpoint {
    /// Its path, which is also what a token must have been issued for.
    resource: String,
    /// What links to pages are under.
    base: Arc<doorward_protocol::Base>,
    revisions: Revisions,
    anonymous_discovery: bool,
    challenger: Challenger,
    origins: OriginPolicy,
    authenticator: Arc<Authenticator>,
    limiter: Arc<Limiter>,
    tools: ToolServiceClient<Channel>,
    tool_lists: ToolLists,
    cancellations: Cancellations,
    versions: Versions,
    results: Results,
    spans: Spans,
    /// Work that outlives its connection, which shutdown waits for.
    tasks: TaskTracker,
    /// Ends the streams that would otherwise stay open.
    shutdown: CancellationToken,
}

impl Endpoint {
    pub fn new(
        resource: &str,
        settings: &Settings,
        origins: OriginPolicy,
        authenticator: Arc<Authenticator>,
        limiter: Arc<Limiter>,
        tools: Channel,
        (tasks, shutdown): (TaskTracker, CancellationToken),
    ) -> Self {
        let tools = tools.tools();
        Self {
            resource: resource.to_owned(),
            challenger: Challenger::new(settings),
            results: Results::new(&settings.server, resource, &settings.mcp.revisions),
            base: settings.site.public().clone().into(),
            revisions: settings.mcp.revisions.clone(),
            anonymous_discovery: settings.mcp.anonymous_discovery,
            origins,
            authenticator,
            limiter,
            tool_lists: ToolLists::new(tools.clone()),
            tools,
            spans: Spans::new(),
            cancellations: Cancellations::default(),
            versions: Versions::default(),
            tasks,
            shutdown,
        }
    }

    pub fn routes(self) -> Router {
        // Clients add or strip the slash, and would lose their token on a redirect.
        Router::new()
            .route(&self.resource, any(handle))
            .route(&format!("{}/", self.resource), any(handle))
            .with_state(Arc::new(self))
    }

    /// `None` is a visitor without a token, where those are let in.
    async fn admit(&self, request: &Parts, messages: usize) -> Result<Option<Arc<Identity>>, Failure> {
        // The token is judged first, so that invented ones cannot lock out a valid one from the same address.
        let identity = self.authenticator.identify(&request.headers, &self.resource).await;
        let who = match &identity {
            Ok(Some(identity)) => Who::Credential(&identity.caller.credential_id),
            Ok(None) | Err(AuthError::Denied(_)) => Who::Address,
            Err(AuthError::Unavailable(cause)) => return Err(Failure::unavailable(cause)),
        };
        let from = self.limiter.client_address(request);
        self.limiter.admit(Limit::Mcp, from, who, messages as u64).await.map_err(Failure::RateLimited)?;
        match identity? {
            None if !self.anonymous_discovery => Err(Denial::NoToken.into()),
            identity => Ok(identity),
        }
    }

    /// DELETE ends a session. GET has a stream to offer only where a source announces changes to its lists.
    async fn other_than_post(self: &Arc<Self>, request: &Parts, era: Era) -> Result<Response, Failure> {
        let Parts { method, headers, .. } = request;
        let identity = self.admit(request, 1).await?;
        let has_sessions = era == Era::Legacy && self.revisions.of(era).next().is_some();
        let may_listen =
            method == Method::GET && has_sessions && identity.is_some() && framing::accepts_streams(headers);
        if may_listen && self.capabilities(identity.as_ref()).await.relays {
            self.legacy_revision(headers, identity.as_ref()).await?;
            return Ok(framing::stream(self.all_changes(identity.as_ref(), headers).await?));
        }
        if method != Method::DELETE || !has_sessions {
            return Err(Failure::HttpMethod { allowed: if has_sessions { "POST, DELETE" } else { "POST" } });
        }
        let identity = identity.ok_or(Denial::NoToken)?;
        let id =
            headers.get(SESSION_ID).ok_or(Failure::invalid("DELETE needs the Mcp-Session-Id header."))?;
        let ended = self.authenticator.end_session(&identity, session_id(id)?).await;
        if ended.map_err(Failure::unavailable)? {
            Ok(StatusCode::NO_CONTENT.into_response())
        } else {
            Err(Failure::UnknownSession)
        }
    }
}

async fn handle(State(endpoint): State<Arc<Endpoint>>, request: Request) -> Response {
    let (request, body) = request.into_parts();
    let headers = &request.headers;
    let era = negotiation::era(headers, None);
    let refuse = |failure| framing::refusal(&failure, era);
    if let Err(foreign) = endpoint.origins.check(headers) {
        metrics::count_denial("foreign_origin");
        return refuse(Failure::Foreign(foreign));
    }
    let mut response = match &request.method {
        &Method::OPTIONS => origin::preflight(headers),
        &Method::POST => match body::read(body).await {
            Ok(body) => endpoint.post(&request, &body).await,
            Err(failure) => refuse(failure),
        },
        method => {
            let span = endpoint.spans.for_http(method, headers);
            let work = Box::pin(endpoint.other_than_post(&request, era));
            spans::run(span, era, work).await.unwrap_or_else(refuse)
        }
    };
    endpoint.challenger.complete(&endpoint.resource, headers, &mut response);
    origin::share(headers, response.headers_mut());
    response
}

fn session_id(header: &HeaderValue) -> Result<&str, Failure> {
    header.to_str().ok().filter(|id| id.len() <= MAX_SESSION_ID_BYTES).ok_or(Failure::UnknownSession)
}
