//! Turns a reply's bodies into a result that holds no private field and no credential.

use doorward_catalog::Tool;
use doorward_proto::tools::v1::{call_tool_response::Answer, content::Kind};
use doorward_protocol::call_detail::Reason;

use super::{
    error::UpstreamError,
    reply::{Delivery, Reply},
};
use crate::{answer, content};

pub struct RedactedReply {
    pub answer: Answer,
    pub delivery: Delivery,
    /// Present if the call failed.
    pub reason: Option<Reason>,
}

impl RedactedReply {
    pub fn of_error(tool: &Tool, error: &UpstreamError, delivery: Delivery) -> Self {
        let advice = match delivery {
            Delivery::NotSent => "Nothing was sent; try again later.",
            _ => delivery.warning(tool).unwrap_or("Try again later."),
        };
        let answer = Answer::Result(answer::error(format!("The API gave no answer: {error}. {advice}")));
        Self { answer, delivery, reason: Some(error.reason()) }
    }

    pub fn of_bodies(tool: &Tool, reply: Reply) -> Self {
        let Reply { delivery, status, summary, hints, parts, credential } = reply;
        let succeeded = delivery == Delivery::Succeeded;
        let summary = || {
            // An address can hold any field of a record, under no name.
            let hints = if tool.redactions().is_empty() { hints.as_str() } else { "" };
            let warning = delivery.warning(tool).map(|warning| format!(" {warning}")).unwrap_or_default();
            format!("{summary}{warning}{}", credential.scrub(hints))
        };
        let contents =
            parts.map_err(|error| (error.reason(), format!("was not read: {error}"))).and_then(|parts| {
                let contents = parts.into_iter().map(|part| content::read(tool, part, !succeeded));
                let withheld = "was withheld: it is not JSON from which private fields could be removed";
                contents
                    .collect::<Option<Vec<_>>>()
                    .ok_or_else(|| (Reason::ReplyWithheld, withheld.to_owned()))
            });
        let failed = (!succeeded).then(|| status.reason());
        let (reason, result) = match contents {
            Ok(contents) if succeeded && !contents.is_empty() => (None, answer::result(false, contents)),
            Ok(contents) => {
                let texts = contents.iter().filter_map(|kind| match kind {
                    Kind::Text(text) => Some(credential.scrub(text)),
                    Kind::Json(json) => Some(credential.scrub(&String::from_utf8_lossy(json))),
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
                (failed.or(Some(reason)), answer::error(format!("{}\nIts reply {why}.", summary())))
            }
        };
        Self { answer: Answer::Result(result), delivery, reason }
    }
}
