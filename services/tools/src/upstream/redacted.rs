//! Turns a reply's bodies into a result that holds no private field and no credential.

use doorward_catalog::{Caller, Exchange, Fields, Projection, ReplyMetadata, Tool};
use doorward_proto::tools::v1::{call_tool_response::Answer, content::Kind};
use doorward_protocol::call_detail::Reason;

use super::{
    cursor::{CursorSealer, OpenedCursors},
    error::UpstreamError,
    reply::{Delivery, Head, Reply},
};
use crate::{
    answer,
    content::{self, Reading},
    credential::Credential,
};

/// What the caller asked for, as far as that bears on reading the reply.
#[derive(Default, Clone, Copy)]
pub struct Wanted<'a> {
    /// As the caller wrote them.
    pub arguments: &'a [u8],
    /// The only ones to keep.
    pub fields: Option<&'a Fields>,
    /// Without one, no header is passed on.
    pub reader: Option<Reader<'a>>,
    /// An error must not quote them.
    pub opened: Option<&'a OpenedCursors>,
}

/// Whom a reply's headers are prepared for.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub caller: &'a Caller<'a>,
    pub cursors: &'a CursorSealer,
}

/// The whole result, before it is cut into pages or given a note.
pub struct RedactedReply {
    pub answer: Answer,
    pub delivery: Delivery,
    /// Present if the call failed.
    pub reason: Option<Reason>,
    pub facts: ReplyFacts,
}

/// What qualifies a successful result.
#[derive(Default)]
pub struct ReplyFacts {
    /// The headers that may be passed on, and the API's next page.
    pub metadata: ReplyMetadata,
    /// Present if fields were chosen from it.
    pub projection: Option<Box<Projection>>,
    /// Whether the result is the API's own data, and not a sentence with its status.
    pub has_body: bool,
}

impl RedactedReply {
    pub fn new(answer: Answer, delivery: Delivery, reason: Option<Reason>) -> Self {
        Self { answer, delivery, reason, facts: ReplyFacts::default() }
    }

    pub fn of_error(tool: &Tool, error: &UpstreamError, delivery: Delivery) -> Self {
        let advice = match delivery {
            Delivery::NotSent => "Nothing was sent; try again later.",
            _ => delivery.warning(tool).unwrap_or("Try again later."),
        };
        let answer = Answer::Result(answer::error(format!("The API gave no answer: {error}. {advice}")));
        Self::new(answer, delivery, Some(error.reason()))
    }

    pub fn of_bodies(tool: &Tool, reply: Reply, wanted: Wanted<'_>) -> Self {
        let Reply { delivery, status, summary, hints, head, parts, credential } = reply;
        let succeeded = delivery == Delivery::Succeeded;
        let scrub = |text: &str| match wanted.opened {
            Some(cursors) => cursors.scrub(credential.scrub(text)),
            None => credential.scrub(text),
        };
        let summary = || {
            // An address can hold any field of a record, under no name.
            let hints =
                wanted.reader.filter(|_| tool.redactions().is_empty()).map_or_else(String::new, |reader| {
                    let lines =
                        hints.split('\n').map(|line| tool.without_closed_arguments(line, reader.caller));
                    Vec::from_iter(lines).join("\n")
                });
            let warning = delivery.warning(tool).map(|warning| format!(" {warning}")).unwrap_or_default();
            format!("{summary}{warning}{}", scrub(&hints))
        };
        let mut facts = ReplyFacts::default();
        if let Some((head, reader)) = head.as_ref().zip(wanted.reader).filter(|_| succeeded) {
            let body = parts.iter().flatten().next().map_or(&[][..], |part| &part.bytes);
            facts.metadata = metadata(tool, head, wanted.arguments, body, &credential, reader);
        }
        let reading = if succeeded { Reading::Success(wanted.fields) } else { Reading::Error };
        let read = |part| {
            let body =
                content::read(tool, part, reading).map_err(|error| (error.reason(), error.to_string()))?;
            facts.projection = body.projection.map(Box::new);
            Ok(body.kind)
        };
        let contents: Result<Vec<_>, _> = parts
            .map_err(|error| (error.reason(), format!("was not read: {error}")))
            .and_then(|parts| parts.into_iter().map(read).collect());
        let failed = (!succeeded).then(|| status.reason());
        let (reason, result) = match contents {
            Ok(contents) if succeeded && !contents.is_empty() => {
                facts.has_body = true;
                (None, answer::result(false, contents))
            }
            Ok(contents) => {
                let texts = contents.iter().filter_map(|kind| match kind {
                    Kind::Text(text) => Some(scrub(text)),
                    Kind::Json(json) => Some(scrub(&answer::text(json))),
                    _ => None,
                });
                let text = texts.fold(summary(), |all, text| all + "\n" + &text);
                (failed, answer::result(!succeeded, [Kind::Text(text)]))
            }
            // An error here would make a model write twice.
            Err((_, why)) if succeeded && !tool.is_read_only() => {
                let text = format!("{}\nThe call was carried out, but its reply {why}.", summary());
                (None, answer::result(false, [Kind::Text(text)]))
            }
            Err((reason, why)) => {
                // The way to the next page would skip this one.
                facts.metadata = ReplyMetadata::default();
                (failed.or(Some(reason)), answer::error(format!("{}\nIts reply {why}.", summary())))
            }
        };
        Self { answer: Answer::Result(result), delivery, reason, facts }
    }
}

fn metadata(
    tool: &Tool,
    head: &Head,
    arguments: &[u8],
    body: &[u8],
    credential: &Credential,
    Reader { caller, cursors }: Reader<'_>,
) -> ReplyMetadata {
    let seal = |argument: Option<&str>, cursor: &str| cursors.seal(tool, caller, argument, cursor);
    let mut metadata = tool.reply_metadata(Exchange {
        arguments,
        url: head.url.as_ref(),
        headers: &head.headers,
        body,
        caller,
        seal: &seal,
    });
    for (_, value) in &mut metadata.headers {
        *value = credential.scrub(value);
    }
    let is_clean = |text: String| credential.scrub(&text) == text;
    metadata.next = metadata.next.filter(|next| next.values().all(|value| is_clean(value.to_string())));
    metadata
}
