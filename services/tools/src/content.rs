//! Reads one body as JSON, text or a file. Every body passes through here, and so through its redaction.

use std::borrow::Cow;

use bytes::Bytes;
use doorward_catalog::{Fields, Projection, Tool};
use doorward_proto::tools::v1::{Blob, content::Kind};
use doorward_protocol::call_detail::Reason;
use encoding_rs::{Encoding, UTF_8};
use mime::Mime;
use serde::de::IgnoredAny;

/// A body, as it came.
pub struct Part {
    pub media_type: Option<Mime>,
    pub bytes: Bytes,
}

/// What a body is read as.
#[derive(Clone, Copy)]
pub enum Reading<'a> {
    /// With the only fields to keep, if it is JSON.
    Success(Option<&'a Fields>),
    Error,
}

pub struct Body {
    pub kind: Kind,
    /// Present if fields were chosen from it.
    pub projection: Option<Projection>,
}

/// Each completes a sentence about the body.
#[derive(Debug, thiserror::Error)]
pub enum ContentError {
    #[error("was withheld: it is not JSON from which private fields could be removed")]
    Withheld,
    #[error("was withheld: it holds too many private values for every copy of them to be found")]
    TooManyPrivateValues,
    /// A reply with no length ends when its connection does, whatever the cause.
    #[error("was lost: it broke off before the end of its JSON, and the fragment is withheld")]
    Incomplete,
}

impl ContentError {
    pub fn reason(&self) -> Reason {
        match self {
            Self::Withheld | Self::TooManyPrivateValues => Reason::ReplyWithheld,
            Self::Incomplete => Reason::ConnectionBroken,
        }
    }
}

/// If the tool redacts, the body is read as JSON whatever its media type says.
pub fn read(
    tool: &Tool,
    Part { media_type, bytes }: Part,
    reading: Reading<'_>,
) -> Result<Body, ContentError> {
    let (redactions, passes_text) = (tool.redactions(), tool.reply().passes_text());
    let says_json =
        media_type.as_ref().is_none_or(|it| it.subtype() == mime::JSON || it.suffix() == Some(mime::JSON));
    let must_be_json = !redactions.is_empty() && (!passes_text || is_file(media_type.as_ref()));
    let may_be_json = says_json || must_be_json || matches!(reading, Reading::Success(Some(_)));
    let as_json = |bytes: &Bytes| {
        let (json, projection) = match reading {
            _ if !may_be_json => return None,
            Reading::Error if !redactions.is_empty() => (redactions.strip_error_reply(bytes)?, None),
            Reading::Error | Reading::Success(None) => (redactions.strip(bytes)?, None),
            Reading::Success(Some(fields)) => {
                redactions.project(bytes, fields).map(|it| (it.json.clone(), Some(it)))?
            }
        };
        Some(Body { kind: Kind::Json(json), projection })
    };
    if let Some(body) = as_json(&bytes) {
        return Ok(body);
    }
    let text = decode(media_type.as_ref(), &bytes);
    let recoded = text.as_ref().filter(|text| may_be_json && text.as_bytes() != bytes);
    if let Some(body) = recoded.and_then(|text| as_json(&text.clone().into())) {
        return Ok(body);
    }
    let unparsed = text.as_ref().map_or(&bytes[..], String::as_bytes);
    let kind = match text {
        _ if says_json && matches!(reading, Reading::Success(_)) && is_incomplete(unparsed) => {
            return Err(ContentError::Incomplete);
        }
        _ if !redactions.is_empty() && !passes_text => {
            let is_json = may_be_json && redactions.strip(&bytes).is_some();
            return Err(if is_json { ContentError::TooManyPrivateValues } else { ContentError::Withheld });
        }
        Some(text) => Kind::Text(match redactions.strip_text(&text).ok_or(ContentError::Withheld)? {
            Cow::Owned(stripped) => stripped,
            Cow::Borrowed(_) => text,
        }),
        None => Kind::Blob(Blob {
            media_type: media_type.unwrap_or(mime::APPLICATION_OCTET_STREAM).essence_str().to_owned(),
            data: bytes,
            uri: format!("doorward://tools/{}/reply", tool.name()),
        }),
    };
    Ok(Body { kind, projection: None })
}

/// Whether it is the start of a JSON object or list, and no more.
fn is_incomplete(body: &[u8]) -> bool {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii_start();
    matches!(body.first(), Some(b'{' | b'['))
        && serde_json::from_slice::<IgnoredAny>(body).is_err_and(|error| {
            // A number that ends in its sign, point or exponent is invalid before the input is seen to have ended.
            error.is_eof()
                || serde_json::from_slice::<IgnoredAny>(&[body, b"0"].concat()).is_err_and(|it| it.is_eof())
        })
}

fn is_file(media_type: Option<&Mime>) -> bool {
    media_type.is_some_and(|it| {
        (matches!(it.type_(), mime::IMAGE | mime::AUDIO | mime::VIDEO) && it.suffix() != Some(mime::XML))
            || matches!(it.subtype(), mime::PDF | mime::OCTET_STREAM)
    })
}

/// The body as text, unless its media type or its bytes say that it is not.
fn decode(media_type: Option<&Mime>, body: &[u8]) -> Option<String> {
    if is_file(media_type) {
        return None;
    }
    let charset =
        media_type.and_then(|it| Encoding::for_label(it.get_param(mime::CHARSET)?.as_str().as_bytes()));
    let (text, _, malformed) = charset.unwrap_or(UTF_8).decode(body);
    (!malformed && !text.contains('\0')).then(|| text.into_owned())
}
