//! One HTTP request to an MCP server, and the messages of its response.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use doorward_support::outbound::{BodyError, Exchange};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use url::Url;

use super::{cookies::Cookies, event_parser::EventParser};
use crate::{
    credential::Credential,
    memory,
    upstream::{
        error::UpstreamError,
        mcp::message::{Response, SESSION_ID, VERSION},
    },
};

/// What a response is read for once nobody needs it, so that its connection can be used again.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);

/// One caller's way to one URL.
#[derive(Clone)]
pub struct Http {
    pub client: reqwest::Client,
    pub source: Arc<str>,
    pub url: Url,
    pub headers: HeaderMap,
    /// Present in a session.
    pub cookies: Option<Arc<Cookies>>,
    pub credential: Arc<Credential>,
    pub max_bytes: usize,
}

/// The messages of one HTTP response.
pub struct Incoming {
    pub status: StatusCode,
    session_id: Option<HeaderValue>,
    challenge: Option<HeaderValue>,
    response: Option<reqwest::Response>,
    /// Present if it is a stream.
    pub events: Option<EventParser>,
    source: Arc<str>,
    max_bytes: usize,
    _exchange: Exchange,
}

impl Http {
    /// `more` are the headers of this request alone.
    pub async fn open(
        &self,
        method: Method,
        body: Option<Vec<u8>>,
        more: HeaderMap,
    ) -> Result<Incoming, UpstreamError> {
        let mut request = reqwest::Request::new(method, self.url.clone());
        let headers = request.headers_mut();
        *headers = more;
        for (name, value) in &self.headers {
            headers.entry(name).or_insert_with(|| value.clone());
        }
        let accepted = const { HeaderValue::from_static("application/json, text/event-stream") };
        headers.entry(header::ACCEPT).or_insert(accepted);
        if body.is_some() {
            headers.insert(header::CONTENT_TYPE, const { HeaderValue::from_static("application/json") });
        }
        headers.extend(self.cookie());
        *request.body_mut() = body.map(Into::into);
        self.credential.apply(&mut request);
        let mut exchange = Exchange::start(&self.source, &mut request);
        let response = self.client.execute(request).await.map_err(|error| broken(&error, &self.source))?;
        let (status, headers) = (response.status(), response.headers());
        exchange.answered(status);
        self.cookies.iter().for_each(|cookies| cookies.store(headers));
        let media_type = headers.get(header::CONTENT_TYPE).and_then(|it| it.as_bytes().get(..17));
        let is_stream = media_type.is_some_and(|it| it.eq_ignore_ascii_case(b"text/event-stream"));
        Ok(Incoming {
            status,
            session_id: headers.get(SESSION_ID).cloned(),
            challenge: headers.get(header::WWW_AUTHENTICATE).cloned(),
            response: Some(response),
            events: is_stream.then(EventParser::default),
            source: Arc::clone(&self.source),
            max_bytes: self.max_bytes,
            _exchange: exchange,
        })
    }

    fn cookie(&self) -> Option<(HeaderName, HeaderValue)> {
        Some((header::COOKIE, self.cookies.as_ref()?.header()?))
    }

    fn handshake_headers(&self) -> impl Iterator<Item = (HeaderName, HeaderValue)> {
        let own = |name: HeaderName| self.headers.get(&name).cloned().map(|value| (name, value));
        [VERSION, SESSION_ID].into_iter().filter_map(own)
    }

    /// All that puts a request into this session.
    pub fn session_headers(&self) -> impl Iterator<Item = (HeaderName, HeaderValue)> {
        self.handshake_headers().chain(self.cookie())
    }

    /// This session, with the caller's newest headers and credential.
    pub fn joined_by(&self, caller: &Self) -> Self {
        let mut joined = Self { url: self.url.clone(), cookies: self.cookies.clone(), ..caller.clone() };
        joined.headers.extend(self.handshake_headers());
        joined
    }
}

impl Incoming {
    pub async fn next(&mut self) -> Result<Option<Bytes>, UpstreamError> {
        let (source, max_bytes) = (&self.source, self.max_bytes);
        let Some(events) = &mut self.events else {
            let Some(response) = self.response.take() else { return Ok(None) };
            return memory::read_body(response, max_bytes).await.map(Some).map_err(|error| match error {
                BodyError::TooLarge(limit) => UpstreamError::TooLarge(limit),
                BodyError::NoMemory => UpstreamError::NoMemory,
                BodyError::Broken(error) => broken(&error, source),
            });
        };
        loop {
            let data = events.pop();
            if data.as_ref().map_or(events.pending(), Bytes::len) > max_bytes {
                return Err(UpstreamError::TooLarge(max_bytes));
            }
            let (None, Some(response)) = (&data, &mut self.response) else { return Ok(data) };
            memory::reserve_for_reply(events.pending()).await.map_err(|_| UpstreamError::NoMemory)?;
            match response.chunk().await.map_err(|error| broken(&error, source))? {
                Some(chunk) => events.push(&chunk),
                None => self.response = None,
            }
        }
    }

    /// Reads on from another stream, under this one's status and session.
    pub fn continue_with(&mut self, resumed: Self) {
        *self = Self { status: self.status, session_id: self.session_id.take(), ..resumed };
    }

    /// Whether the last message was the one with which HTTP+SSE begins.
    pub fn named_an_endpoint(&self) -> bool {
        self.events.as_ref().is_some_and(|events| &events.last_name[..] == b"endpoint")
    }

    /// What the status and headers say.
    pub fn finish(&mut self) -> Response {
        if let Some(mut response) = self.response.take() {
            tokio::spawn(tokio::time::timeout(DRAIN_TIMEOUT, async move {
                while let Ok(Some(_)) = response.chunk().await {}
            }));
        }
        let (session_id, challenge) = (self.session_id.take(), self.challenge.take());
        Response { status: self.status, session_id, challenge, has_request_id: false, ..Response::new(None) }
    }
}

fn broken(error: &reqwest::Error, source: &str) -> UpstreamError {
    UpstreamError::from_transport(error, source, Duration::ZERO)
}
