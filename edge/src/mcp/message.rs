//! JSON-RPC messages, read in one pass and borrowed from the request's body.

use std::borrow::Cow;

use doorward_json::RawJson;
use serde::{Deserialize, de::IgnoredAny};

use super::{
    error::RequestError,
    json::{self, AtMost, Object, Raw},
};

const MAX_DEPTH: usize = 128;
const MAX_BATCH: usize = 64;

/// What a POST carries. Whatever is wrong with it is kept for later, since the token is checked first.
#[expect(clippy::large_enum_variant, reason = "the large one is the usual one, and lives on the stack")]
pub enum Payload<'a> {
    Single(Message<'a>),
    Batch(Vec<Message<'a>>),
}

pub struct Message<'a> {
    /// A string or an integer, exactly as it was written.
    pub id: Raw<'a>,
    pub kind: Kind<'a>,
    pub params: Params<'a>,
}

pub enum Kind<'a> {
    Request(Cow<'a, str>),
    Notification(Cow<'a, str>),
    /// `result` or `error`, and that member.
    Response(&'static str, RawJson<'a>),
    Malformed(RequestError),
}

/// The parameters of every method that is served. Each method checks the types of its own.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Params<'a> {
    #[serde(rename = "_meta", deserialize_with = "json::object")]
    pub meta: Meta<'a>,
    pub name: Raw<'a>,
    pub arguments: Raw<'a>,
    pub uri: Raw<'a>,
    pub cursor: Raw<'a>,
    pub r#ref: Raw<'a>,
    pub argument: Raw<'a>,
    pub context: Raw<'a>,
    pub input_responses: Raw<'a>,
    pub request_state: Raw<'a>,
    pub request_id: Raw<'a>,
    pub level: Raw<'a>,
    pub notifications: Raw<'a>,
    pub protocol_version: Raw<'a>,
    pub capabilities: Raw<'a>,
    pub client_info: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Meta<'a> {
    #[serde(rename = "io.modelcontextprotocol/protocolVersion", deserialize_with = "json::present")]
    pub protocol_version: Raw<'a>,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities")]
    pub client_capabilities: Raw<'a>,
    #[serde(rename = "io.modelcontextprotocol/logLevel")]
    pub log_level: Raw<'a>,
    #[serde(rename = "progressToken")]
    pub progress_token: Raw<'a>,
    pub traceparent: Raw<'a>,
    pub tracestate: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a, P: Deserialize<'de> + Default"))]
struct Envelope<'a, P> {
    jsonrpc: Raw<'a>,
    #[serde(deserialize_with = "json::present")]
    id: Raw<'a>,
    method: Raw<'a>,
    params: P,
    #[serde(deserialize_with = "json::present")]
    result: Raw<'a>,
    error: Raw<'a>,
}

impl<'a> Payload<'a> {
    pub fn parse(body: &'a [u8]) -> Self {
        Self::try_parse(body).unwrap_or_else(|error| Self::Single(Message::malformed(None, error)))
    }

    fn try_parse(body: &'a [u8]) -> Result<Self, RequestError> {
        let body = str::from_utf8(body).map_err(RequestError::not_json)?.trim_start_matches('\u{feff}');
        if json::is_deeper_than(MAX_DEPTH, body.as_bytes()) {
            return Err(RequestError::invalid(format!(
                "The request is nested more than {MAX_DEPTH} levels deep."
            )));
        }
        if !body.trim_ascii_start().starts_with('[') {
            return Ok(Self::Single(Message::parse(body)));
        }
        match serde_json::from_str::<AtMost<MAX_BATCH>>(body).map_err(RequestError::not_json)?.0 {
            Some(elements) if !elements.is_empty() => {
                Ok(Self::Batch(elements.into_iter().map(|element| Message::parse(element.get())).collect()))
            }
            _ => Err(RequestError::invalid(format!("A batch must hold from 1 to {MAX_BATCH} messages."))),
        }
    }

    pub fn single(&self) -> Option<&Message<'a>> {
        match self {
            Self::Single(message) => Some(message),
            Self::Batch(_) => None,
        }
    }

    pub fn messages(&self) -> &[Message<'a>] {
        match self {
            Self::Single(message) => std::slice::from_ref(message),
            Self::Batch(messages) => messages,
        }
    }
}

impl<'a> Message<'a> {
    fn parse(json: &'a str) -> Self {
        match serde_json::from_str::<Object<Envelope<Option<Object<Params>>>>>(json) {
            Ok(Object(envelope)) => Self {
                id: envelope.valid_id(),
                kind: envelope.kind().unwrap_or_else(|reason| Kind::Malformed(RequestError::invalid(reason))),
                params: envelope.params.unwrap_or_default().0,
            },
            Err(_) => Self::diagnose(json),
        }
    }

    /// Reads a message again with less expected of it, to find what is wrong and which id to answer.
    fn diagnose(json: &'a str) -> Self {
        if let Err(cause) = serde_json::from_str::<IgnoredAny>(json) {
            return Self::malformed(None, RequestError::not_json(cause));
        }
        let Ok(Object(envelope)) = serde_json::from_str::<Object<Envelope<IgnoredAny>>>(json) else {
            let reason = "A JSON-RPC message must be an object that names each member once.";
            return Self::malformed(None, RequestError::invalid(reason));
        };
        let reason = "`params` and its `_meta` must be objects that name each member once.";
        let error =
            envelope.kind().map_or_else(RequestError::invalid, |_| RequestError::MalformedParams(reason));
        Self::malformed(envelope.valid_id(), error)
    }

    fn malformed(id: Raw<'a>, error: RequestError) -> Self {
        Self { id, kind: Kind::Malformed(error), params: Params::default() }
    }

    pub fn method(&self) -> Option<&str> {
        match &self.kind {
            Kind::Request(method) | Kind::Notification(method) => Some(method),
            Kind::Response(..) | Kind::Malformed(_) => None,
        }
    }
}

impl<'a, P> Envelope<'a, P> {
    fn valid_id(&self) -> Option<RawJson<'a>> {
        let is_integer = |json: &str| json.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
        self.id.filter(|id| id.get().starts_with('"') || is_integer(id.get()))
    }

    fn kind(&self) -> Result<Kind<'a>, &'static str> {
        if json::text(self.jsonrpc).as_deref() != Some("2.0") {
            return Err("`jsonrpc` must be \"2.0\".");
        }
        match (self.method, self.error, self.result) {
            (None, Some(error), _) => return Ok(Kind::Response("error", error)),
            (None, None, Some(result)) if self.valid_id().is_some() => {
                return Ok(Kind::Response("result", result));
            }
            _ => {}
        }
        let method = json::text(self.method).ok_or("`method` must be a string.")?;
        match (self.id, self.valid_id()) {
            (None, _) => Ok(Kind::Notification(method)),
            (_, Some(_)) => Ok(Kind::Request(method)),
            (_, None) => Err("`id` must be a string or an integer."),
        }
    }
}
