//! JSON-RPC messages, borrowed from the request's body.

use std::borrow::Cow;

use doorward_json::{MAX_DEPTH, RawJson, SyntaxError};

use super::{
    error::RequestError,
    json::{self, Raw},
    params::Params,
};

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

#[derive(Default)]
struct Envelope<'a> {
    jsonrpc: Raw<'a>,
    id: Raw<'a>,
    method: Raw<'a>,
    params: Raw<'a>,
    result: Raw<'a>,
    error: Raw<'a>,
}

impl<'a> Payload<'a> {
    pub fn parse(body: &'a [u8]) -> Self {
        Self::try_parse(body).unwrap_or_else(|error| Self::Single(Message::malformed(None, error)))
    }

    fn try_parse(body: &'a [u8]) -> Result<Self, RequestError> {
        let body = str::from_utf8(body).map_err(RequestError::not_json)?.trim_start_matches('\u{feff}');
        let json = RawJson::parse_bounded(body).map_err(|error| match error {
            SyntaxError::TooDeep => {
                RequestError::invalid(format!("The request is nested more than {MAX_DEPTH} levels deep."))
            }
            SyntaxError::Invalid(cause) => RequestError::not_json(cause),
        })?;
        let Some(elements) = json.elements() else { return Ok(Self::Single(Message::read(json))) };
        match Vec::from_iter(elements.take(MAX_BATCH + 1).map(Message::read)) {
            messages if (1..=MAX_BATCH).contains(&messages.len()) => Ok(Self::Batch(messages)),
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
    fn read(json: RawJson<'a>) -> Self {
        let Some(envelope) = Envelope::read(json) else {
            let reason = "A JSON-RPC message must be an object that names each member once.";
            return Self::malformed(None, RequestError::invalid(reason));
        };
        let (id, kind) = (envelope.valid_id(), envelope.kind().map_err(RequestError::invalid));
        let Some(params) = Params::read(envelope.params) else {
            let reason = "`params` and its `_meta` must be objects that name each member once.";
            return Self::malformed(id, kind.err().unwrap_or(RequestError::MalformedParams(reason)));
        };
        Self { id, kind: kind.unwrap_or_else(Kind::Malformed), params }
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

impl<'a> Envelope<'a> {
    fn read(json: RawJson<'a>) -> Option<Self> {
        let mut all = Self::default();
        let slots = [
            ("jsonrpc", &mut all.jsonrpc),
            ("id", &mut all.id),
            ("method", &mut all.method),
            ("params", &mut all.params),
            ("result", &mut all.result),
            ("error", &mut all.error),
        ];
        json::read_members(Some(json), slots, &["id", "result"])?;
        Some(all)
    }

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
