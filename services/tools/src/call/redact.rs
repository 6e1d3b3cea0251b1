//! Stage 8: removes private fields, unwanted fields and the credential from the reply. No later stage sees the reply as it came.

use doorward_catalog::{Fields, ResourceSpec};
use doorward_proto::tools::v1::{ToolResult, call_tool_response::Answer, content::Kind};
use doorward_protocol::call_detail::Reason;

use super::{resource, send::Sent};
use crate::{
    content::{self, Part, Reading},
    memory::{self, TreeError},
    results::{Note, fields, note::ACCEPTED},
    upstream::{Call, Delivery, RedactedReply, Status, UpstreamError, Wanted},
};

pub struct Redacted<'a> {
    pub call: Call<'a>,
    pub reply: RedactedReply,
    /// Absent if the source gave no answer.
    pub status: Option<Status>,
    _stage: (),
}

pub async fn redact<'a>(
    Sent { call, source, reply, approval, .. }: Sent<'a>,
    wanted: Wanted<'_>,
) -> Redacted<'a> {
    let delivery = reply.as_ref().map_or(Delivery::InDoubt, Delivery::of);
    let (status, mut reply) = match reply {
        Some(Ok(mut reply)) => {
            // An API's own data is redacted as a stream, and the rest as trees.
            let is_streamed = delivery == Delivery::Succeeded && call.tool.mcp().is_none();
            if !is_streamed && !call.tool.redactions().is_empty() {
                reply.parts = Box::pin(reserve_for_trees(reply.parts)).await;
            }
            (Some(reply.status), source.upstream.redact(reply, call, wanted))
        }
        Some(Err(error)) => (None, RedactedReply::of_error(call.tool, &error, delivery)),
        None => {
            let answer = Answer::Result(ToolResult::default());
            (None, RedactedReply::new(answer, delivery, Some(Reason::Cancelled)))
        }
    };
    // A body was narrowed as it was redacted. Here are the results that came as several blocks.
    if let (Some(fields), Answer::Result(result)) = (wanted.fields, &mut reply.answer)
        && !reply.facts.has_body
        && !result.is_error
    {
        let (narrowed, projection) = fields::narrow(std::mem::take(result), fields);
        (*result, reply.facts.projection) = (narrowed, projection.map(Box::new));
    }
    // Only now is it known what the client will bring back with its reply to the source's question.
    if let (Some(approval), Answer::InputRequired(question)) = (approval, &reply.answer)
        && let Some(round) = doorward_json::parse(question).unwrap_or_default()["requestState"].as_str()
    {
        Box::pin(approval.pass_on(round)).await;
    }
    Redacted { call, reply, status, _stage: () }
}

async fn reserve_for_trees(parts: Result<Vec<Part>, UpstreamError>) -> Result<Vec<Part>, UpstreamError> {
    let parts = parts?;
    for part in &parts {
        memory::reserve_for_json(&part.bytes).await.map_err(|cause| match cause {
            TreeError::Busy(_) => UpstreamError::NoMemory,
            TreeError::TooLarge => UpstreamError::TooManyValues,
        })?;
    }
    Ok(parts)
}

/// As [`redact`], for the answer of a tool that is a script. Its value is the first block.
pub fn script<'a>(
    call: Call<'a>,
    answer: Answer,
    reason: Option<Reason>,
    fields: Option<&Fields>,
) -> Redacted<'a> {
    let delivery = if reason.is_none() { Delivery::Succeeded } else { Delivery::Failed };
    let mut reply = RedactedReply::new(answer, delivery, reason);
    if let (None, Answer::Result(result)) = (reason, &mut reply.answer)
        && let Some(kind) = result.content.first_mut().and_then(|it| it.kind.as_mut())
        && let Kind::Json(value) = kind
    {
        match content::read(
            call.tool,
            Part { media_type: None, bytes: value.clone() },
            Reading::Success(fields),
        ) {
            Ok(body) => (*kind, reply.facts.projection) = (body.kind, body.projection.map(Box::new)),
            Err(why) => *kind = Kind::Text(format!("The call was carried out, but its value {why}.")),
        }
    }
    Redacted { call, reply, status: None, _stage: () }
}

impl Redacted<'_> {
    /// For a tool that was called to serve `uri`.
    pub fn into_resource(mut self, resource: &ResourceSpec, uri: &str) -> Self {
        if let Answer::Result(result) = self.reply.answer {
            let (tool, facts) = (self.call.tool, &mut self.reply.facts);
            let mut note = Note::of(std::mem::take(&mut facts.metadata), tool.name());
            if self.status.is_some_and(Status::is_accepted) && facts.has_body {
                note.remark(ACCEPTED);
            }
            self.reply.answer = resource::of_result(resource, uri, tool, result, note, self.status);
        }
        self
    }
}
