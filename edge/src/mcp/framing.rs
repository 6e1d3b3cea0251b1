//! Puts a JSON-RPC response into HTTP, as plain JSON or as an event stream.

use std::{convert::Infallible, time::Duration};

use axum::{
    body::Body,
    response::{IntoResponse, Response},
};
use futures_util::{
    StreamExt as _,
    stream::{self, BoxStream},
};
use http::{HeaderMap, HeaderValue, StatusCode, header};

use super::{error::RequestError, json::Raw, output::Output, results};
use crate::revision::Era;

const JSON: &str = "application/json";
const EVENT_STREAM: &str = "text/event-stream";
/// An event stream is always UTF-8, but some HTTP libraries take any `text/*` with no charset for Latin-1.
const EVENT_STREAM_IN_UTF_8: &str = "text/event-stream; charset=utf-8";
const STREAM_HEADERS: [(&str, &str); 3] =
    [("content-type", EVENT_STREAM_IN_UTF_8), ("cache-control", "no-store"), ("x-accel-buffering", "no")];
/// Proxies drop a stream that says nothing.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// What the specification has clients send, and so nearly all do.
const USUAL_ACCEPT: &str = "application/json, text/event-stream";
const COMMENT: &[u8] = b":\n\n";

#[derive(Clone, Copy, Default)]
pub enum Framing {
    #[default]
    Json,
    EventStream,
}

impl Framing {
    /// JSON wherever `Accept` allows it, since a lone response gains nothing from a stream.
    pub fn accepted(headers: &HeaderMap) -> Option<Self> {
        if is_usual(headers)
            || ranges(headers).next().is_none()
            || accepts(headers, [JSON, "application/*", "*/*"])
        {
            Some(Self::Json)
        } else {
            accepts_streams(headers).then_some(Self::EventStream)
        }
    }

    pub fn reply(self, output: Output) -> Response {
        match self {
            Self::Json => {
                let length = output.len();
                let mut response = Response::new(output.into_body());
                response.headers_mut().insert(header::CONTENT_TYPE, const { HeaderValue::from_static(JSON) });
                response.headers_mut().insert(header::CONTENT_LENGTH, length.into());
                response
            }
            Self::EventStream => (STREAM_HEADERS, event(output)).into_response(),
        }
    }

    pub fn fail(self, error: &RequestError, era: Era, id: Raw<'_>) -> Response {
        let (status, _) = error.codes(era);
        // Clients read the body of an HTTP error as JSON, whatever they asked for.
        let framing = if status == StatusCode::OK { self } else { Self::Json };
        let mut response = framing.reply(results::error(error, era, id));
        *response.status_mut() = status;
        response.headers_mut().extend(error.header());
        if let RequestError::Denied(denial) = error {
            response.extensions_mut().insert(denial.clone());
        }
        response
    }
}

pub fn accepts_streams(headers: &HeaderMap) -> bool {
    is_usual(headers) || accepts(headers, [EVENT_STREAM, "text/*", "*/*"])
}

fn is_usual(headers: &HeaderMap) -> bool {
    headers.get(header::ACCEPT).is_some_and(|first| first == USUAL_ACCEPT)
}

/// Sends each message as it comes. A comment goes first, so that no proxy holds back the headers.
pub fn stream(messages: BoxStream<'static, Output>) -> Response {
    let events = stream::unfold(messages, |mut messages| async move {
        let event = match tokio::time::timeout(KEEP_ALIVE, messages.next()).await {
            Ok(message) => event(message?),
            Err(_) => COMMENT.to_vec(),
        };
        Some((event, messages))
    });
    let body = stream::iter([COMMENT.to_vec()]).chain(events).map(Ok::<_, Infallible>);
    (STREAM_HEADERS, Body::from_stream(body)).into_response()
}

fn event(message: Output) -> Vec<u8> {
    [b"event: message\ndata: ", message.into_one_line().as_slice(), b"\n\n"].concat()
}

/// Answers an HTTP request from which no message was read.
pub fn error_response(error: &RequestError, era: Era) -> Response {
    Framing::Json.fail(error, era, None)
}

/// The media ranges in `Accept`, each with its parameters.
fn ranges(headers: &HeaderMap) -> impl Iterator<Item = (&str, &str)> {
    let values = headers.get_all(header::ACCEPT).into_iter().filter_map(|value| value.to_str().ok());
    values
        .flat_map(|value| value.split(','))
        .map(|range| range.split_once(';').unwrap_or((range, "")))
        .map(|(range, parameters)| (range.trim(), parameters))
        .filter(|(range, _)| !range.is_empty())
}

/// The most specific range that is listed decides, and a weight of 0 means no (RFC 9110, section 12.5.1).
fn accepts(headers: &HeaderMap, specific_first: [&str; 3]) -> bool {
    let listed = |wanted| ranges(headers).find(|(range, _)| range.eq_ignore_ascii_case(wanted));
    specific_first.into_iter().find_map(listed).is_some_and(|(_, parameters)| {
        let mut parameters = parameters.split(';').filter_map(|parameter| parameter.trim().split_once('='));
        !parameters.any(|(name, value)| name.eq_ignore_ascii_case("q") && value.parse() == Ok(0.0))
    })
}
