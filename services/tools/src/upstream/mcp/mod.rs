//! Sends one request to one MCP server, in the client's own era wherever the server speaks it.

mod connection;
mod discovery;
mod events;
mod protocol;
mod relay;
mod session;
mod session_loss;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use doorward_catalog::{HttpRequest, McpRequest};
use doorward_proto::{identity::v1::Caller, tools::v1::Rejection};
use doorward_protocol::mcp::encode_header;
use doorward_support::{Clock, Keyring};
use http::{HeaderValue, StatusCode};
use serde_json::{Map, Value};

use self::{
    connection::{McpConnection, Response, SESSION_ID, VERSION},
    protocol::{modern_headers, modern_meta},
    relay::{Downstream, Sealer, TIME_TO_ANSWER},
    session::{SessionError, Sessions},
    session_loss::SessionLoss,
};
pub use self::{discovery::Discovery, relay::ServerRequest};
use super::{
    call::Call,
    error::UpstreamError,
    redacted::RedactedReply,
    reply::{Delivery, Reply, Status, may_be_from_a_proxy},
};
use crate::{content::Part, credential::Credential, settings::SourceSettings};

/// What all MCP sources share.
pub struct Shared {
    pub(super) client: reqwest::Client,
    sessions: Sessions,
    sealer: Sealer,
}

impl Shared {
    pub fn new(client: reqwest::Client, keyring: Keyring, clock: Clock) -> Self {
        Self { client, sessions: Sessions::default(), sealer: Sealer::new(keyring, clock) }
    }

    /// The request that was sent to this caller's client under `id`.
    pub fn server_request(&self, caller: &Caller, id: &str) -> Option<ServerRequest> {
        ServerRequest::open(&self.sealer, caller, id)
    }
}

pub struct Server {
    pub(super) shared: Arc<Shared>,
    name: Arc<str>,
    /// Whether any of its tools, prompts or resources does.
    redacts: bool,
    timeout: Duration,
    max_reply_bytes: usize,
}

impl Server {
    pub fn new(source: &SourceSettings, redacts: bool, shared: Arc<Shared>) -> Self {
        let (timeout, max_reply_bytes) = (source.timeout, source.max_reply_bytes);
        Self { shared, name: source.name.as_str().into(), redacts, timeout, max_reply_bytes }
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
        let (downstream, is_sent) = (self.downstream(call), AtomicBool::new(false));
        let out_of_time = async {
            tokio::time::sleep(self.timeout).await;
            if downstream.was_asked() {
                tokio::time::sleep(TIME_TO_ANSWER).await;
            }
        };
        let response = tokio::select! {
            biased;
            response = self.request(request, credential, &downstream, &is_sent) => response,
            () = out_of_time => Err(UpstreamError::TimedOut(self.timeout)),
        };
        match (response, is_sent.into_inner()) {
            (Ok(response), true) => Ok(reply(response, credential)),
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

    /// Gives the server a client's `response` to its request. `http` is addressed like any other request to it.
    pub async fn respond(
        &self,
        request: ServerRequest,
        mut response: Map<String, Value>,
        http: HttpRequest,
        credential: &Arc<Credential>,
    ) -> Option<()> {
        let mut connection = self.connect(http, credential);
        for (name, value) in [(SESSION_ID, request.session_id), (VERSION, request.version)] {
            let value = value.and_then(|value| HeaderValue::try_from(value).ok());
            connection.headers.extend(value.map(|value| (name, value)));
        }
        response.extend([("jsonrpc".to_owned(), "2.0".into()), ("id".to_owned(), request.id)]);
        connection.notify(&response.into()).await.ok()?.is_success().then_some(())
    }

    fn downstream<'a>(&'a self, call: Call<'a>) -> Downstream<'a> {
        Downstream::new(call, &self.shared.sealer, self.redacts)
    }

    fn connect(
        &self,
        HttpRequest { url, headers, .. }: HttpRequest,
        credential: &Arc<Credential>,
    ) -> McpConnection {
        McpConnection {
            client: self.shared.client.clone(),
            source: Arc::clone(&self.name),
            url,
            headers,
            credential: Arc::clone(credential),
            max_bytes: self.max_reply_bytes,
        }
    }

    /// `is_sent` says, whenever this ends or is dropped, whether the request itself may have reached the server.
    async fn request(
        &self,
        request: McpRequest,
        credential: &Arc<Credential>,
        downstream: &Downstream<'_>,
        is_sent: &AtomicBool,
    ) -> Result<Response, UpstreamError> {
        let McpRequest { http, capabilities, method, mut params, mirrored } = request;
        let mut connection = self.connect(http, credential);
        let is_modern = capabilities.modern && (downstream.is_modern() || !capabilities.legacy);
        let meta = if is_modern { modern_meta(downstream.capabilities(true)) } else { Map::new() };
        downstream.complete(&mut params, meta, is_modern);
        if !is_modern {
            return Box::pin(self.request_in_session(connection, method, &params, downstream, is_sent)).await;
        }
        let name = params.get("name").or(params.get("uri")).and_then(Value::as_str);
        modern_headers(&mut connection.headers, method, name);
        connection.headers.extend(mirrored.into_iter().map(|(name, value)| (name, encode_header(&value))));
        is_sent.store(true, Ordering::Relaxed);
        connection.request(method, &params, downstream).await
    }

    async fn request_in_session(
        &self,
        outside: McpConnection,
        method: &str,
        params: &Map<String, Value>,
        downstream: &Downstream<'_>,
        is_sent: &AtomicBool,
    ) -> Result<Response, UpstreamError> {
        let sessions = &self.shared.sessions;
        let key = format!("{} {} {}", self.name, outside.url, downstream.owner());
        let mut is_retry = false;
        loop {
            let session = match sessions.get(&key, &outside, downstream).await {
                Ok(session) => session,
                Err(SessionError::Refused(response)) => return Ok(*response),
                Err(SessionError::Upstream(error)) => return Err(error),
            };
            let mut connection = outside.clone();
            session.join(&mut connection);
            session.set_level(&connection, downstream.log_level()).await;
            is_sent.store(true, Ordering::Relaxed);
            let response = tokio::select! {
                biased;
                never = session.follow_stream(&connection, downstream) => match never {},
                response = connection.request(method, params, downstream) => response?,
            };
            let Some(loss) = SessionLoss::of(&response, &connection).await else { return Ok(response) };
            sessions.forget(&key, &session);
            let may_repeat = loss == SessionLoss::BeforeRequest || downstream.call.tool.is_read_only();
            if !may_repeat || std::mem::replace(&mut is_retry, true) {
                return Ok(response);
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
