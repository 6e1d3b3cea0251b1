//! Sends one request to one MCP server.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use bytes::Bytes;
use doorward_catalog::{HttpRequest, McpRequest};
use doorward_proto::{identity::v1::Caller, tools::v1::Rejection};
use doorward_support::{Clock, Keyring, db::Database};
use http::StatusCode;
use serde_json::{Map, Value};

use super::{
    dialer::{Dialer, Target},
    discovery::Discovery,
    handshake::DiscoveryError,
    message::Response,
    relay::{self, Downstream, Outgoing, Relay, Route, ServerRequest, TIME_TO_ANSWER},
    session::SessionError,
    session_loss::SessionLoss,
    sessions::Sessions,
    stdio::Pool,
};
use crate::{
    content::Part,
    credential::Credential,
    settings::{KindSettings, Settings, SourceSettings},
    upstream::{
        call::Call,
        error::UpstreamError,
        redacted::RedactedReply,
        reply::{Delivery, Reply, Status, may_be_from_a_proxy},
    },
};

/// What all MCP sources share.
#[derive(Clone)]
pub struct Shared {
    client: reqwest::Client,
    sessions: Arc<Sessions>,
    pub relay: Arc<Relay>,
}

impl Shared {
    pub fn new(client: reqwest::Client, db: Database, keyring: Keyring, clock: Clock) -> Self {
        Self { client, sessions: Arc::default(), relay: Relay::new(db, keyring, clock).into() }
    }
}

#[derive(Clone)]
pub struct Server {
    dialer: Dialer,
    relay: Arc<Relay>,
    /// Whether any of its tools, prompts or resources does.
    redacts: bool,
}

impl Server {
    pub fn new(source: &SourceSettings, redacts: bool, settings: &Settings, shared: &Shared) -> Self {
        let Shared { client, sessions, relay } = shared.clone();
        let pool = match &source.kind {
            KindSettings::Stdio(stdio) => Some(Pool::of(source, stdio, settings)),
            _ => None,
        };
        let (timeout, max_bytes) = (source.timeout, source.max_reply_bytes);
        let dialer =
            Dialer { client, sessions, source: source.name.as_str().into(), pool, timeout, max_bytes };
        Self { dialer, relay, redacts }
    }

    /// `None` for a program.
    pub fn client(&self) -> Option<&reqwest::Client> {
        self.dialer.pool.is_none().then_some(&self.dialer.client)
    }

    pub fn check(&self, call: Call<'_>) -> Result<(), Rejection> {
        self.downstream(call).check()
    }

    /// The reply's one part is the response's `result` if it succeeded, and else its `error`, if it has one.
    pub async fn send(
        &self,
        request: McpRequest,
        credential: &Arc<Credential>,
        call: Call<'_>,
    ) -> Result<Reply, UpstreamError> {
        let (downstream, is_sent, timeout) =
            (self.downstream(call), AtomicBool::new(false), self.dialer.timeout);
        let out_of_time = async {
            tokio::time::sleep(timeout).await;
            if downstream.was_asked() {
                tokio::time::sleep(TIME_TO_ANSWER).await;
            }
        };
        let response = tokio::select! {
            biased;
            response = self.request(request, credential, &downstream, &is_sent) => response.map(|(it, _)| it),
            () = out_of_time => Err(UpstreamError::TimedOut(timeout)),
        };
        if let (Err(UpstreamError::TimedOut(_)), Some(pool)) = (&response, &self.dialer.pool) {
            pool.suspect(&call.input.caller);
        }
        if let Some(scope) = response.as_ref().ok().and_then(Response::missing_scope) {
            return Err(UpstreamError::MissingScope(scope));
        }
        match (response, is_sent.into_inner()) {
            (Ok(response), true) => {
                relay::remember_links(&downstream, &response).await;
                Ok(reply(response, credential))
            }
            (Ok(refusal), false) => {
                let refusal = Response { outcome: None, ..refusal };
                Ok(Reply { delivery: Delivery::NotSent, ..reply(refusal, credential) })
            }
            (Err(error), true) => Err(error),
            (Err(error), false) => Err(error.before_sending()),
        }
    }

    pub fn redact(&self, reply: Reply, call: Call<'_>) -> RedactedReply {
        relay::redact(&self.downstream(call), reply)
    }

    /// Tells the client of each update to a resource, and then says why that ended. `request` subscribes to it.
    pub async fn watch(
        &self,
        request: McpRequest,
        credential: &Arc<Credential>,
        call: Call<'_>,
    ) -> UpstreamError {
        let (downstream, timeout) = (self.downstream(call), self.dialer.timeout);
        let uri = request.params.get("uri").and_then(Value::as_str).unwrap_or_default().to_owned();
        let subscribe = async {
            let target =
                self.dialer.target(request.http.clone(), request.capabilities, credential, &downstream);
            let mut route = self.dialer.open(&target, &downstream).await.ok()?;
            if route.peer.session.is_some() {
                let (response, used) =
                    self.request(request, credential, &downstream, &false.into()).await.ok()?;
                route = response.result().and(used)?;
            }
            relay::Updates::open(route, uri).await
        };
        let Ok(updates) = tokio::time::timeout(timeout, subscribe).await else {
            return UpstreamError::TimedOut(timeout);
        };
        if let Some(updates) = updates {
            updates.relay(call.input).await;
        }
        UpstreamError::Broken
    }

    /// What the server lists to this caller. `http` is addressed like any other request of theirs.
    pub async fn describe_for(
        &self,
        caller: &Caller,
        http: HttpRequest,
        credential: &Arc<Credential>,
    ) -> Result<Bytes, DiscoveryError> {
        let Dialer { client, source, pool, timeout, .. } = &self.dialer;
        let discovery = match pool {
            Some(pool) => Discovery::of_process(pool.for_caller(caller, credential)?, *timeout).await?,
            None => {
                Discovery::over_http(client.clone(), source, (http.url, http.headers), Arc::clone(credential))
                    .await?
            }
        };
        discovery.describe().await
    }

    /// Gives the server a client's `response` to its request. `http` is addressed like any other request to it.
    pub async fn respond(
        &self,
        request: ServerRequest,
        response: Map<String, Value>,
        http: HttpRequest,
        credential: &Arc<Credential>,
    ) -> Option<()> {
        request.answer(response, self.dialer.http(http, credential), &self.relay).await
    }

    fn downstream<'a>(&'a self, call: Call<'a>) -> Downstream<'a> {
        Downstream::new(call, &self.relay, self.redacts)
    }

    /// `is_sent` says, whenever this ends or is dropped, whether the request itself may have reached the server.
    async fn request(
        &self,
        request: McpRequest,
        credential: &Arc<Credential>,
        downstream: &Downstream<'_>,
        is_sent: &AtomicBool,
    ) -> Result<(Response, Option<Route>), UpstreamError> {
        let McpRequest { http, capabilities, method, params, mirrored } = request;
        if let Some(suspended) = relay::suspended_call(downstream) {
            is_sent.store(true, Ordering::Relaxed);
            let response =
                Box::pin(relay::resume(&suspended, self.dialer.http(http, credential), downstream)).await?;
            return Ok((response, None));
        }
        let target = self.dialer.target(http, capabilities, credential, downstream);
        let mut outgoing = Outgoing { method, params, mirrored, timeout: self.dialer.timeout };
        let mut lost = None;
        loop {
            let route = match self.dialer.open(&target, downstream).await {
                Ok(route) => route,
                Err(SessionError::Upstream(error)) => return Err(error),
                Err(SessionError::Refused(response)) => {
                    if let (Target::Session { key, .. }, Some(session)) = (&target, lost)
                        && response.status == StatusCode::UNAUTHORIZED
                    {
                        self.dialer.sessions.restore(key, session);
                    }
                    return Ok((*response, None));
                }
            };
            let response = outgoing.exchange(&route, downstream, is_sent).await?;
            let (Target::Session { key, .. }, Some(session)) = (&target, &route.peer.session) else {
                return Ok((response, Some(route)));
            };
            let is_write = !downstream.call.tool.is_read_only();
            let Some(loss) = SessionLoss::of(&response, &route.peer.connection, is_write).await else {
                return Ok((response, Some(route)));
            };
            self.dialer.sessions.forget(key, session);
            let may_repeat = loss == SessionLoss::BeforeRequest || !is_write;
            if !may_repeat || lost.replace(Arc::clone(session)).is_some() {
                return Ok((response, None));
            }
            is_sent.store(false, Ordering::Relaxed);
        }
    }
}

fn reply(Response { status, outcome, .. }: Response, credential: &Arc<Credential>) -> Reply {
    let (delivery, json) = match outcome {
        Some(Ok(result)) if status.is_success() => (Delivery::Succeeded, Some(result)),
        // The source's credential is at fault, which is nothing that MCP has words for.
        _ if status == StatusCode::UNAUTHORIZED => (Delivery::Failed, None),
        Some(Err(error)) if may_be_from_a_proxy(status) => (Delivery::InDoubt, Some(error)),
        Some(Err(error)) => (Delivery::Failed, Some(error)),
        _ if status.is_client_error() => (Delivery::Failed, None),
        _ => (Delivery::InDoubt, None),
    };
    let summary = match delivery {
        Delivery::Succeeded => String::new(),
        _ => format!("The MCP server answered {status}, with no result."),
    };
    Reply {
        head: None,
        delivery,
        status: Status::Http(status),
        summary,
        hints: String::new(),
        parts: Ok(Vec::from_iter(json.map(|bytes| Part { media_type: None, bytes }))),
        credential: Arc::clone(credential),
    }
}
