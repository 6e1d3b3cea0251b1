//! Turns an API's reply into a tool's result.

use bytes::Bytes;
use doorward_catalog::Tool;
use doorward_proto::{
    audit::v1::Outcome,
    tools::v1::{Blob, Content, ToolResult, content::Kind},
};
use encoding_rs::{Encoding, UTF_8};
use http::StatusCode;
use mime::Mime;

use crate::{
    credential::Credential,
    json,
    upstream::{Failure, Reply},
};

/// What came of sending a request: for the caller, and for the audit trail.
pub struct Report {
    pub result: ToolResult,
    pub outcome: Outcome,
    pub status: Option<StatusCode>,
}

pub fn result(is_error: bool, content: impl IntoIterator<Item = Kind>) -> ToolResult {
    ToolResult { is_error, content: content.into_iter().map(|kind| Content { kind: Some(kind) }).collect() }
}

pub fn error(message: impl Into<String>) -> ToolResult {
    result(true, [Kind::Text(message.into())])
}

impl Report {
    pub fn unanswered(tool: &Tool, failure: &Failure) -> Self {
        let (outcome, advice) = match failure {
            Failure::Unreachable => (Outcome::Error, "Nothing was sent; try again later."),
            _ if tool.is_read_only() => (Outcome::Error, "Try again later."),
            _ => (Outcome::Unknown, "The change may have been made; check before repeating it."),
        };
        Self { result: error(format!("The API gave no answer: {failure}. {advice}")), outcome, status: None }
    }

    pub fn answered(tool: &Tool, reply: Reply, credential: &Credential) -> Self {
        let Reply { status, content_type, hints, body } = reply;
        let succeeded = status.is_success() || status == StatusCode::NOT_MODIFIED;
        let summary = || {
            let hints = hints.iter().map(|(name, value)| (name, String::from_utf8_lossy(value.as_bytes())));
            let hints: String = hints.map(|(name, value)| format!("\n{name}: {value}")).collect();
            let redirect =
                if status.is_redirection() && !succeeded { " The redirect was not followed." } else { "" };
            format!("The API answered {status}.{redirect}{}", credential.scrub(&hints))
        };
        let media_type = content_type.and_then(|value| value.to_str().ok()?.parse().ok());
        let result = match body {
            Ok(body) if body.is_empty() => result(!succeeded, [Kind::Text(summary())]),
            Ok(body) if succeeded => result(false, [content(tool, media_type, body)]),
            Ok(body) => match content(tool, media_type, body) {
                Kind::Text(text) => error(format!("{}\n{}", summary(), credential.scrub(&text))),
                Kind::Json(json) => {
                    error(format!("{}\n{}", summary(), credential.scrub(&String::from_utf8_lossy(&json))))
                }
                Kind::Blob(_) => error(summary()),
            },
            // An error here would make a model write twice.
            Err(failure) if succeeded && !tool.is_read_only() => {
                let note = format!("The call was carried out, but its reply was not read: {failure}.");
                result(false, [Kind::Text(format!("{}\n{note}", summary()))])
            }
            Err(failure) => error(format!("{}\nIts reply was not read: {failure}.", summary())),
        };
        let outcome = if result.is_error { Outcome::Error } else { Outcome::Ok };
        Self { result, outcome, status: Some(status) }
    }
}

fn content(tool: &Tool, media_type: Option<Mime>, body: Bytes) -> Kind {
    let is_json =
        media_type.as_ref().is_none_or(|it| it.subtype() == mime::JSON || it.suffix() == Some(mime::JSON));
    if is_json && let Some(json) = json::compact(&body) {
        return Kind::Json(json);
    }
    match decode(media_type.as_ref(), &body) {
        Some(text) if is_json => json::compact(&text.clone().into()).map_or(Kind::Text(text), Kind::Json),
        Some(text) => Kind::Text(text),
        None => Kind::Blob(Blob {
            media_type: media_type.unwrap_or(mime::APPLICATION_OCTET_STREAM).essence_str().to_owned(),
            data: body,
            uri: format!("doorward://tools/{}/reply", tool.name()),
        }),
    }
}

/// The body as text, unless its media type or its bytes say that it is not.
fn decode(media_type: Option<&Mime>, body: &[u8]) -> Option<String> {
    let is_file = media_type.is_some_and(|it| {
        (matches!(it.type_(), mime::IMAGE | mime::AUDIO | mime::VIDEO) && it.suffix() != Some(mime::XML))
            || matches!(it.subtype(), mime::PDF | mime::OCTET_STREAM)
    });
    if is_file {
        return None;
    }
    let charset =
        media_type.and_then(|it| Encoding::for_label(it.get_param(mime::CHARSET)?.as_str().as_bytes()));
    let (text, _, malformed) = charset.unwrap_or(UTF_8).decode(body);
    (!malformed && !text.contains('\0')).then(|| text.into_owned())
}

/// Keeps a result within `limit` bytes, and says what it left out.
pub fn cut(mut whole: ToolResult, limit: usize) -> ToolResult {
    let text = match whole.content.first().and_then(|content| content.kind.as_ref()) {
        Some(Kind::Json(json)) if json.len() > limit => String::from_utf8_lossy(json),
        Some(Kind::Text(text)) if text.len() > limit => text.into(),
        _ => return whole,
    };
    let kept = text[..text.floor_char_boundary(limit)].to_owned();
    let note = format!("Cut after {} of {} bytes. Ask for less to see the rest.", kept.len(), text.len());
    whole.content = result(false, [Kind::Text(kept), Kind::Text(note)]).content;
    whole
}
