//! The client of one call, as an MCP source is allowed to see and reach it.

use std::sync::atomic::{AtomicBool, Ordering};

use doorward_catalog::Tool;
use doorward_proto::tools::v1::{Client, Reason, Rejection, call_tool_response::Answer};
use doorward_protocol::mcp::{LOG_LEVELS, decode_header};
use doorward_trace as trace;
use http::HeaderMap;
use serde_json::{Map, Value, json};

use super::{
    redactor::Redactor,
    request_state,
    seal::{self, Sealer},
    server_request::ServerRequest,
};
use crate::{
    answer::rejection,
    input::CallInput,
    upstream::{
        call::Call,
        mcp::connection::{McpConnection, Message, MessageHandler, SESSION_ID, VERSION},
    },
};

/// What a server may ask a client, each with the capability that allows it.
const SERVER_REQUESTS: [(&str, &str); 3] =
    [("elicitation/create", "elicitation"), ("sampling/createMessage", "sampling"), ("roots/list", "roots")];

pub struct Downstream<'a> {
    pub call: Call<'a>,
    pub sealer: &'a Sealer,
    source_redacts: bool,
    client: &'a Client,
    tool: &'a Tool,
    was_asked: AtomicBool,
}

impl<'a> Downstream<'a> {
    pub fn new(call: Call<'a>, sealer: &'a Sealer, source_redacts: bool) -> Self {
        let (client, tool) = (&call.input.client, call.tool);
        Self { call, sealer, source_redacts, client, tool, was_asked: AtomicBool::new(false) }
    }

    /// Refuses a call whose `Mcp-Param-*` headers or `requestState` do not belong to it.
    pub fn check(&self) -> Result<(), Rejection> {
        let CallInput { name, arguments, client, .. } = self.call.input;
        if !client.request_state.is_empty() && request_state::open(self.sealer, self.call.input).is_none() {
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

    /// Whose an upstream session is.
    pub fn owner(&self) -> String {
        format!("{} {}", seal::owner(&self.call.input.caller), self.client.session_id)
    }

    /// A message outside any response may be about any tool of the source, so none of them may redact.
    pub fn follows_session_stream(&self) -> bool {
        self.client.listens && !self.source_redacts
    }

    /// What can be relayed to a server of this era. A question is free text, which no redaction can see into.
    pub fn capabilities(&self, is_modern: bool) -> Value {
        let mut declared = Map::new();
        if is_modern == self.is_modern() && (!is_modern || self.tool.redactions().is_empty()) {
            declared = doorward_json::parse_object(&self.client.capabilities).unwrap_or_default();
        }
        declared.retain(|name, value| {
            value.is_object() && SERVER_REQUESTS.iter().any(|(_, known)| known == name)
        });
        if let Some(roots) = declared.get_mut("roots") {
            *roots = json!({});
        }
        declared.into()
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
            let state = request_state::open(self.sealer, self.call.input).flatten();
            params.extend(state.map(|state| ("requestState".to_owned(), state.into())));
        }
    }

    fn translate(&self, message: &Message<'_>, connection: &McpConnection) -> Option<Value> {
        let redactor = Redactor { tool: self.tool, credential: &connection.credential, is_error: true };
        let method = message.method.as_deref()?;
        let given: Map<String, Value> =
            message.params.map_or(Some(Map::new()), |it| doorward_json::parse_object(it.get()).ok())?;
        let mut params = Map::new();
        match (method, message.id) {
            ("notifications/progress", None) => {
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
            ("notifications/message", None) => {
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
            (_, Some(id)) => {
                return self.server_request(method, id.to_value()?, given, connection);
            }
            _ => return None,
        }
        Some(json!({ "jsonrpc": "2.0", "method": method, "params": params }))
    }

    fn server_request(
        &self,
        method: &str,
        id: Value,
        params: Map<String, Value>,
        connection: &McpConnection,
    ) -> Option<Value> {
        let (_, capability) = SERVER_REQUESTS.iter().find(|(known, _)| *known == method)?;
        self.capabilities(false)
            .get(capability)
            .filter(|_| self.client.listens && self.tool.redactions().is_empty())?;
        let header =
            |name| connection.headers.get(name).and_then(|value| value.to_str().ok()).map(String::from);
        let request = ServerRequest {
            tool: self.tool.name().to_owned(),
            session_id: header(SESSION_ID),
            version: header(VERSION),
            id,
        };
        let id = request.seal(self.sealer, &self.call.input.caller);
        self.was_asked.store(true, Ordering::Relaxed);
        Some(json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }))
    }
}

impl MessageHandler for Downstream<'_> {
    async fn handle(&self, message: &Message<'_>, connection: &McpConnection) -> bool {
        let Some(events) = self.call.input.events.as_ref().filter(|_| self.client.listens) else {
            return false;
        };
        let Some(message) = self.translate(message, connection) else { return false };
        events.send(Answer::Message(message.to_string().into())).await.is_ok()
    }
}
