//! Reads one body as JSON, text or a file. Every body passes through here, and so through its redaction.

use bytes::Bytes;
use doorward_catalog::Tool;
use doorward_proto::tools::v1::{Blob, content::Kind};
use encoding_rs::{Encoding, UTF_8};
use mime::Mime;

/// A body, as it came.
pub struct Part {
    pub media_type: Option<Mime>,
    pub bytes: Bytes,
}

/// `None` if the tool redacts and the body is not JSON, whatever its media type says.
pub fn read(tool: &Tool, Part { media_type, bytes }: Part, is_error: bool) -> Option<Kind> {
    let redactions = tool.redactions();
    let redacts = !redactions.is_empty();
    let says_json =
        media_type.as_ref().is_none_or(|it| it.subtype() == mime::JSON || it.suffix() == Some(mime::JSON));
    let as_json = |bytes: &Bytes| match (redacts, is_error) {
        (true, true) => redactions.strip_error_reply(bytes),
        _ if redacts || says_json => redactions.strip(bytes),
        _ => None,
    };
    if let Some(json) = as_json(&bytes) {
        return Some(Kind::Json(json));
    }
    let text = decode(media_type.as_ref(), &bytes);
    let recoded = text.as_ref().filter(|text| (redacts || says_json) && text.as_bytes() != bytes);
    match (recoded.and_then(|text| as_json(&text.clone().into())), text) {
        (Some(json), _) => Some(Kind::Json(json)),
        _ if redacts => None,
        (None, Some(text)) => Some(Kind::Text(text)),
        (None, None) => Some(Kind::Blob(Blob {
            media_type: media_type.unwrap_or(mime::APPLICATION_OCTET_STREAM).essence_str().to_owned(),
            data: bytes,
            uri: format!("doorward://tools/{}/reply", tool.name()),
        })),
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
