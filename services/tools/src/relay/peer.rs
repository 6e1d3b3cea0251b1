//! The client of one call, as an MCP source is allowed to see and reach it.

use std::sync::atomic::{AtomicBool, Ordering};

use doorward_catalog::Tool;
use doorward_proto::tools::v1::{Client, call_tool_response::Answer};
use doorward_protocol::mcp::LOG_LEVELS;
use doorward_trace as trace;
use http::HeaderMap;
use serde_json::{Map, Value, json};

use super::{
    Question, Relay,
    screen::Screen,
    seal::{self, Seal},
};
use crate::{
    call::Context,
    upstream::mcp::{Line, Message, SESSION_ID, VERSION},
};

/// What a server may ask a client, each with the capability that allows it.
const QUESTIONS: [(&str, &str); 3] =
    [("elicitation/create", "elicitation"), ("sampling/createMessage", "sampling"), ("roots/list", "roots")];

pub struct Peer<'a> {
    context: Context<'a>,
    client: &'a Client,
    tool: &'a Tool,
    was_asked: AtomicBool,
}

impl<'a> Peer<'a> {
    pub fn new(context: Context<'a>, tool: &'a Tool) -> Self {
        Self { context, client: &context.relay.client, tool, was_asked: AtomicBool::new(false) }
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
        format!("{} {}", seal::owner(self.context.caller), self.client.session_id)
    }

    /// A message outside any response may be about any tool of the source, so none of them may redact.
    pub fn can_overhear(&self) -> bool {
        self.client.listens && !self.context.surface.redacts[self.tool.source()]
    }

    /// What can be relayed to a server of this era. A question is free text, which no redaction can see into.
    pub fn capabilities(&self, is_modern: bool) -> Value {
        let mut declared = Map::new();
        if is_modern == self.is_modern() && (!is_modern || self.tool.redactions().is_empty()) {
            declared = serde_json::from_slice(&self.client.capabilities).unwrap_or_default();
        }
        declared.retain(|name, value| value.is_object() && QUESTIONS.iter().any(|(_, known)| known == name));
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
                serde_json::from_slice(input_responses).ok().map(|it| ("inputResponses".to_owned(), it)),
            );
        }
        if is_modern {
            let state = Relay::state(self.context).flatten();
            params.extend(state.map(|state| ("requestState".to_owned(), state.into())));
        }
    }

    /// Whether the client was given the message.
    pub async fn hear(&self, message: &Message<'_>, line: &Line) -> bool {
        let Some(message) = self.translate(message, line).filter(|_| self.client.listens) else {
            return false;
        };
        self.context.relay.events.send(Answer::Message(message.to_string().into())).await.is_ok()
    }

    fn translate(&self, message: &Message<'_>, line: &Line) -> Option<Value> {
        let screen = Screen { tool: self.tool, credential: &line.credential, is_complaint: true };
        let method = message.method.as_deref()?;
        let given: Map<String, Value> =
            message.params.map_or(Some(Map::new()), |it| serde_json::from_str(it.get()).ok())?;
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
                let text = given.get("message").and_then(|it| screen.text(it.as_str()?));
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
                        .and_then(|it| screen.text(it.as_str()?))
                        .map(|it| ("logger".to_owned(), it.into())),
                );
                params.insert("data".to_owned(), screen.value(given.get("data")?)?);
            }
            (_, Some(id)) => return self.question(method, serde_json::from_str(id.get()).ok()?, given, line),
            _ => return None,
        }
        Some(json!({ "jsonrpc": "2.0", "method": method, "params": params }))
    }

    fn question(&self, method: &str, id: Value, params: Map<String, Value>, line: &Line) -> Option<Value> {
        let (_, capability) = QUESTIONS.iter().find(|(known, _)| *known == method)?;
        self.capabilities(false)
            .get(capability)
            .filter(|_| self.client.listens && self.tool.redactions().is_empty())?;
        let header = |name| line.headers.get(name).and_then(|value| value.to_str().ok()).map(String::from);
        let question = Question {
            tool: self.tool.name().to_owned(),
            session_id: header(SESSION_ID),
            version: header(VERSION),
            id,
        };
        let id = Seal::new(&self.context.state.keyring, self.context.caller, "question").close(&question);
        self.was_asked.store(true, Ordering::Relaxed);
        Some(json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }))
    }
}
