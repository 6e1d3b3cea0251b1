//! The client of one call, as an MCP source is allowed to see and reach it.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use doorward_catalog::Tool;
use doorward_proto::tools::v1::{Client, Reason, Rejection, call_tool_response::Answer};
use doorward_protocol::mcp::{LOG_LEVELS, decode_header};
use doorward_trace as trace;
use http::HeaderMap;
use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::{
    questions::{question, relayed_capabilities},
    redactor::Redactor,
    request_state, seal,
    server_request::ServerRequest,
    state::Relay,
};
use crate::{
    answer::rejection,
    credential::Credential,
    input::CallInput,
    upstream::{
        call::Call,
        mcp::{connection::McpConnection, message::Message},
    },
};

pub struct Downstream<'a> {
    pub call: Call<'a>,
    pub relay: &'a Arc<Relay>,
    source_redacts: bool,
    client: &'a Client,
    tool: &'a Tool,
    was_asked: AtomicBool,
    /// Each waits for one of the client's answers, until the call ends.
    forwarders: Mutex<Vec<AbortOnDropHandle<()>>>,
}

impl<'a> Downstream<'a> {
    pub fn new(call: Call<'a>, relay: &'a Arc<Relay>, source_redacts: bool) -> Self {
        let (client, tool, (was_asked, forwarders)) = (&call.input.client, call.tool, Default::default());
        Self { call, relay, source_redacts, client, tool, was_asked, forwarders }
    }

    /// Refuses a call whose `Mcp-Param-*` headers or `requestState` do not belong to it.
    pub fn check(&self) -> Result<(), Rejection> {
        let CallInput { name, arguments, client, .. } = self.call.input;
        if !client.request_state.is_empty()
            && request_state::open(&self.relay.sealer, self.call.input).is_none()
        {
            let message =
                "`requestState` is not that of this call, or has expired. Start the call again without it.";
            return Err(rejection(Reason::ForeignState, message));
        }
        let sent = |name: &str| {
            client
                .param_headers
                .get(name)
                .map(|value| decode_header(value).map(String::from).ok_or(()))
                .transpose()
        };
        // A call through a built-in tool has no such headers.
        let operation = self.tool.mcp().filter(|_| client.is_modern && name == self.tool.name());
        operation.and_then(|operation| operation.mismatch(arguments, sent)).map_or(Ok(()), |header| {
            let message = format!("The {header} header must be sent once, and equal its argument.");
            Err(rejection(Reason::HeaderMismatch, message))
        })
    }

    pub fn is_modern(&self) -> bool {
        self.client.is_modern
    }

    pub fn log_level(&self) -> &str {
        &self.client.log_level
    }

    pub fn was_asked(&self) -> bool {
        self.was_asked.load(Ordering::Relaxed)
    }

    /// Whose an upstream session is. A session's capabilities are fixed, where a modern client's need not be.
    pub fn owner(&self) -> String {
        let mut client = DefaultHasher::new();
        self.client.capabilities.hash(&mut client);
        format!("{} {} {}", seal::owner(&self.call.input.caller), self.client.session_id, client.finish())
    }

    /// A message outside any response may be about any tool of the source, so none of them may redact.
    pub fn takes_unattributed(&self) -> bool {
        (self.client.listens || self.is_modern()) && !self.source_redacts
    }

    /// What the client can be asked in this call, or else in a session, which serves every tool. A question is free
    /// text, which no redaction can see into.
    pub fn capabilities(&self, in_this_call: bool) -> Value {
        let can_be_asked = self.tool.redactions().is_empty() && (self.is_modern() || self.client.listens);
        if in_this_call && !can_be_asked {
            json!({})
        } else {
            relayed_capabilities(&self.client.capabilities)
        }
    }

    /// Adds `meta`, and what the client sent for the server, to a request's parameters.
    pub fn complete(&self, params: &mut Map<String, Value>, mut meta: Map<String, Value>, is_modern: bool) {
        let Client { listens, progress_token, log_level, input_responses, .. } = self.client;
        if *listens && !progress_token.is_empty() {
            // The client's own token could be that of another of its calls in the same session.
            meta.insert("progressToken".to_owned(), uuid::Uuid::now_v7().to_string().into());
        }
        if *listens && is_modern && !log_level.is_empty() {
            meta.insert("io.modelcontextprotocol/logLevel".to_owned(), log_level.as_str().into());
        }
        let mut traces = HeaderMap::new();
        trace::inject(&mut traces);
        meta.extend(
            traces.iter().filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.into()))),
        );
        if !meta.is_empty() {
            params.insert("_meta".to_owned(), meta.into());
        }
        if is_modern && !input_responses.is_empty() {
            params.extend(
                doorward_json::parse(input_responses).ok().map(|it| ("inputResponses".to_owned(), it)),
            );
        }
        if is_modern {
            let state = request_state::open(&self.relay.sealer, self.call.input).flatten();
            params.extend(state.map(|state| ("requestState".to_owned(), state.into())));
        }
    }

    /// Passes on a notification, or a request for a legacy client. It says whether it did.
    pub async fn relay(&self, message: &Message<'_>, connection: &Arc<McpConnection>) -> bool {
        let Some((id, method)) = message.id.zip(message.method.as_deref()) else {
            let notification = self.translate(message, connection.credential());
            return self.send(notification).await.is_some();
        };
        let request = ServerRequest::new(self.tool.name(), id.get(), Some(connection));
        let is_asked = self.send(self.request(&request, method, message.params())).await.is_some();
        if is_asked {
            let forward = request.forward(Arc::clone(self.relay), Arc::clone(connection));
            self.forwarders.lock().push(AbortOnDropHandle::new(tokio::spawn(forward)));
        }
        is_asked
    }

    /// Puts a modern server's question to a legacy client, and waits for the result.
    pub async fn ask(&self, method: &str, params: Value) -> Option<Value> {
        let request = ServerRequest::new(self.tool.name(), "0", None);
        self.send(self.request(&request, method, params)).await?;
        doorward_json::parse_object(request.response(self.relay).await?).ok()?.shift_remove("result")
    }

    async fn send(&self, message: Option<Value>) -> Option<()> {
        let events = self.call.input.events.as_ref().filter(|_| self.client.listens)?;
        events.send(Answer::Message(message?.to_string().into())).await.ok()
    }

    fn request(&self, request: &ServerRequest, method: &str, params: Value) -> Option<Value> {
        let mut message =
            question(method, params, &self.capabilities(true), false).filter(|_| !self.is_modern())?;
        message["jsonrpc"] = "2.0".into();
        message["id"] = request.seal(self.relay, &self.call.input.caller).into();
        self.was_asked.store(true, Ordering::Relaxed);
        Some(message)
    }

    fn translate(&self, message: &Message<'_>, credential: &Credential) -> Option<Value> {
        let redactor = Redactor { tool: self.tool, credential, is_error: true };
        let method = message.method.as_deref()?;
        let given: Map<String, Value> =
            message.params.map_or(Some(Map::new()), |it| doorward_json::parse_object(it.get()).ok())?;
        let mut params = Map::new();
        match method {
            "notifications/progress" => {
                params.insert(
                    "progressToken".to_owned(),
                    serde_json::from_slice(&self.client.progress_token).ok()?,
                );
                params.insert(
                    "progress".to_owned(),
                    given.get("progress").filter(|it| it.is_number())?.clone(),
                );
                params.extend(
                    given.get("total").filter(|it| it.is_number()).map(|it| ("total".to_owned(), it.clone())),
                );
                let text = given.get("message").and_then(|it| redactor.text(it.as_str()?));
                params.extend(text.map(|text| ("message".to_owned(), text.into())));
            }
            "notifications/message" => {
                let rank = |level: &str| LOG_LEVELS.iter().position(|known| *known == level);
                let least = rank(self.log_level()).or((!self.is_modern()).then_some(0))?;
                let level = given.get("level")?.as_str().filter(|level| rank(level) >= Some(least))?;
                params.insert("level".to_owned(), level.into());
                params.extend(
                    given
                        .get("logger")
                        .and_then(|it| redactor.text(it.as_str()?))
                        .map(|it| ("logger".to_owned(), it.into())),
                );
                params.insert("data".to_owned(), redactor.value(given.get("data")?)?);
            }
            _ => return None,
        }
        Some(json!({ "jsonrpc": "2.0", "method": method, "params": params }))
    }
}
