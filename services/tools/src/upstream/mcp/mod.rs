//! Sends one request to one MCP server, in the client's own era wherever the server speaks it.

mod describe;
mod events;
mod line;
mod session;

use std::{sync::Arc, time::Duration};

use doorward_catalog::{HttpRequest, McpRequest};
use doorward_protocol::mcp::encode_header;
use http::{HeaderMap, HeaderValue, StatusCode};
use serde_json::{Map, Value, json};

use self::line::Answer;
pub use self::{
    describe::Inquiry,
    line::{Line, Message, SESSION_ID, VERSION},
    session::Sessions,
};
use super::{Clients, Failure, Part, Reply, from_caller::FromCaller};
use crate::{SetupError, SourceSettings, credential::Credential, relay::Peer};

const MODERN: &str = "2026-07-28";
/// How much longer a call may take once its server has asked the client something.
pub const TIME_TO_ANSWER: Duration = Duration::from_secs(10 * 60);

pub struct Server {
    clients: Clients,
    name: Arc<str>,
    pub(super) from_caller: FromCaller,
    timeout: Duration,
    max_reply_bytes: usize,
}

impl Server {
    pub fn new(name: &str, source: &SourceSettings, clients: Clients) -> Result<Self, SetupError> {
        Ok(Self {
            clients,
            name: name.into(),
            from_caller: FromCaller::new(name, source)?,
            timeout: source.timeout,
            max_reply_bytes: source.max_reply_bytes,
        })
    }

    pub fn line(&self, HttpRequest { url, headers, .. }: HttpRequest, credential: &Arc<Credential>) -> Line {
        Line {
            client: self.clients.method_keeping.clone(),
            source: Arc::clone(&self.name),
            url,
            headers,
            credential: Arc::clone(credential),
            max_bytes: self.max_reply_bytes,
        }
    }

    /// The reply's one part is the response's `result` if it succeeded, and else its `error`, if it has one.
    pub async fn send(
        &self,
        request: McpRequest,
        credential: &Arc<Credential>,
        peer: &Peer<'_>,
    ) -> Result<Reply, Failure> {
        let out_of_time = async {
            tokio::time::sleep(self.timeout).await;
            if peer.was_asked() {
                tokio::time::sleep(TIME_TO_ANSWER).await;
            }
        };
        let Answer { status, outcome, .. } = tokio::select! {
            biased;
            answer = self.ask(request, credential, peer) => answer?,
            () = out_of_time => return Err(Failure::TimedOut(self.timeout)),
        };
        let succeeded = status.is_success() && matches!(outcome, Some(Ok(_)));
        let part = match outcome {
            Some(Ok(_)) if !succeeded => None,
            // The source's credential is at fault, which is nothing that MCP has words for.
            _ if status == StatusCode::UNAUTHORIZED => None,
            Some(Ok(bytes) | Err(bytes)) => Some(Part { media_type: None, bytes }),
            None => None,
        };
        Ok(Reply {
            succeeded,
            is_in_doubt: part.is_none() && (status.is_success() || status.is_server_error()),
            status: status.as_u16().into(),
            summary: if succeeded {
                String::new()
            } else {
                format!("The MCP server answered {status}, with no result.")
            },
            hints: String::new(),
            parts: Ok(part.into_iter().collect()),
            credential: Arc::clone(credential),
        })
    }

    async fn ask(
        &self,
        request: McpRequest,
        credential: &Arc<Credential>,
        peer: &Peer<'_>,
    ) -> Result<Answer, Failure> {
        let McpRequest { http, capabilities, method, mut params, mirrored } = request;
        let mut line = self.line(http, credential);
        let is_modern = capabilities.modern && (peer.is_modern() || !capabilities.legacy);
        let meta = if is_modern { modern_meta(peer.capabilities(true)) } else { Map::new() };
        peer.complete(&mut params, meta, is_modern);
        if !is_modern {
            return Box::pin(self.ask_in_session(line, method, &params, peer)).await;
        }
        modern_headers(
            &mut line.headers,
            method,
            params.get("name").or(params.get("uri")).and_then(Value::as_str),
        );
        line.headers.extend(mirrored.into_iter().map(|(name, value)| (name, encode_header(&value))));
        line.ask(method, &params, Some(peer)).await
    }

    async fn ask_in_session(
        &self,
        outside: Line,
        method: &str,
        params: &Map<String, Value>,
        peer: &Peer<'_>,
    ) -> Result<Answer, Failure> {
        let (sessions, key) =
            (&self.clients.sessions, format!("{} {} {}", self.name, outside.url, peer.owner()));
        let mut is_retry = false;
        loop {
            let session = match sessions.get(&key, &outside, peer).await {
                Ok(session) => session,
                Err(Some(refusal)) if refusal.status.is_client_error() => {
                    return Ok(Answer { outcome: None, ..refusal });
                }
                Err(_) => return Err(Failure::Unreachable),
            };
            let mut line = outside.clone();
            session.join(&mut line);
            session.set_level(&line, peer.log_level()).await;
            let answer = tokio::select! {
                biased;
                never = session.overhear(&line, peer) => match never {},
                answer = line.ask(method, params, Some(peer)) => answer?,
            };
            // The specification says 404 for a session that is gone, and the SDKs' examples say 400. Neither has acted.
            let is_gone = matches!(answer.status, StatusCode::NOT_FOUND | StatusCode::BAD_REQUEST);
            if !is_gone || !line.headers.contains_key(SESSION_ID) || std::mem::replace(&mut is_retry, true) {
                return Ok(answer);
            }
            sessions.forget(&key, &session);
        }
    }
}

impl Answer {
    fn result(&self) -> Option<Value> {
        serde_json::from_slice(self.outcome.as_ref()?.as_ref().ok()?).ok()
    }

    fn error(&self) -> Value {
        let error = self.outcome.as_ref().and_then(|outcome| outcome.as_ref().err());
        error.and_then(|json| serde_json::from_slice(json).ok()).unwrap_or_default()
    }
}

fn client_info() -> Value {
    json!({ "name": "doorward", "version": env!("CARGO_PKG_VERSION") })
}

fn modern_meta(capabilities: Value) -> Map<String, Value> {
    Map::from_iter([
        ("io.modelcontextprotocol/protocolVersion".to_owned(), MODERN.into()),
        ("io.modelcontextprotocol/clientInfo".to_owned(), client_info()),
        ("io.modelcontextprotocol/clientCapabilities".to_owned(), capabilities),
    ])
}

fn modern_headers(headers: &mut HeaderMap, method: &'static str, name: Option<&str>) {
    headers.insert(VERSION, const { HeaderValue::from_static(MODERN) });
    headers.insert("mcp-method", HeaderValue::from_static(method));
    if let Some(name) = name {
        headers.insert("mcp-name", encode_header(name));
    }
}
