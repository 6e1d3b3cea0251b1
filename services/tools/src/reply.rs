//! Turns a source's reply into a tool's result: redacted, and true to its schema.

use doorward_catalog::Tool;
use doorward_proto::{
    audit::v1::Outcome,
    tools::v1::{Content, ToolResult, call_tool_response::Answer, content::Kind},
};

use crate::{
    content,
    upstream::{Failure, Reply},
};

pub const IN_DOUBT: &str = "The change may have been made; check before repeating it.";

/// What came of sending a request: for the caller, and for the audit trail.
pub struct Report {
    pub result: ToolResult,
    /// What an MCP source has for the client in place of a result.
    pub instead: Option<Answer>,
    pub outcome: Outcome,
    /// Zero if there was no answer.
    pub status: u32,
}

pub fn result(is_error: bool, content: impl IntoIterator<Item = Kind>) -> ToolResult {
    ToolResult { is_error, content: content.into_iter().map(|kind| Content { kind: Some(kind) }).collect() }
}

pub fn error(message: impl Into<String>) -> ToolResult {
    result(true, [Kind::Text(message.into())])
}

impl Report {
    pub fn abandoned(outcome: Outcome) -> Self {
        Self { result: ToolResult::default(), instead: None, outcome, status: 0 }
    }

    pub fn into_answer(self) -> Answer {
        self.instead.unwrap_or(Answer::Result(self.result))
    }

    pub fn unanswered(tool: &Tool, failure: &Failure) -> Self {
        let (outcome, advice) = match failure {
            Failure::Unreachable | Failure::Busy => (Outcome::Error, "Nothing was sent; try again later."),
            _ if tool.is_read_only() => (Outcome::Error, "Try again later."),
            _ => (Outcome::Unknown, IN_DOUBT),
        };
        Self {
            result: error(format!("The API gave no answer: {failure}. {advice}")),
            instead: None,
            outcome,
            status: 0,
        }
    }

    pub fn answered(tool: &Tool, mut reply: Reply) -> Self {
        let (status, is_in_doubt) = (reply.status, reply.is_in_doubt && !tool.is_read_only());
        if is_in_doubt {
            reply.summary = format!("{} {IN_DOUBT}", reply.summary);
        }
        let result = redacted(tool, reply);
        let outcome = match result.is_error {
            true if is_in_doubt => Outcome::Unknown,
            true => Outcome::Error,
            false => Outcome::Ok,
        };
        Self { result, instead: None, outcome, status }
    }
}

fn redacted(tool: &Tool, reply: Reply) -> ToolResult {
    let Reply { succeeded, summary, hints, parts, credential, .. } = reply;
    // An address can hold any field of a record, under no name.
    let hints = if tool.redactions().is_empty() { hints.as_str() } else { "" };
    let summary = || format!("{summary}{}", credential.scrub(hints));
    let contents = parts.map_err(|failure| format!("was not read: {failure}")).and_then(|parts| {
        let contents = parts.into_iter().map(|part| content::read(tool, part, !succeeded));
        let withheld =
            || "was withheld: it is not JSON from which private fields could be removed".to_owned();
        contents.collect::<Option<Vec<_>>>().ok_or_else(withheld)
    });
    match contents {
        Ok(contents) if succeeded && !contents.is_empty() => result(false, contents),
        Ok(contents) => {
            let texts = contents.iter().filter_map(|kind| match kind {
                Kind::Text(text) => Some(credential.scrub(text)),
                Kind::Json(json) => Some(credential.scrub(&String::from_utf8_lossy(json))),
                _ => None,
            });
            result(!succeeded, [Kind::Text(texts.fold(summary(), |all, text| all + "\n" + &text))])
        }
        // An error here would make a model write twice.
        Err(fate) if succeeded && !tool.is_read_only() => result(
            false,
            [Kind::Text(format!("{}\nThe call was carried out, but its reply {fate}.", summary()))],
        ),
        Err(fate) => error(format!("{}\nIts reply {fate}.", summary())),
    }
}

/// Clients reject any result of a tool with an output schema that neither meets it nor is an error.
pub fn conform(tool: &Tool, mut result: ToolResult) -> ToolResult {
    let Some(schema) = tool.output_schema().filter(|_| !result.is_error) else { return result };
    let meets_it = |content: &Content| matches!(&content.kind, Some(Kind::Json(json) | Kind::Structured(json)) if schema.accepts(json));
    if !result.content.iter().any(meets_it) {
        let advice = if tool.is_read_only() { "" } else { " Do not repeat it." };
        let note = format!(
            "The call was carried out, but its result does not match the tool's output schema, so it follows \
             as text only.{advice}"
        );
        result.content.insert(0, Content { kind: Some(Kind::Text(note)) });
        result.is_error = true;
    }
    result
}
