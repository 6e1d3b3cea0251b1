//! Stage 8: removes private fields, unwanted fields and the credential from the reply. No later stage sees the reply as it came.

use doorward_catalog::ResourceSpec;
use doorward_proto::tools::v1::{ToolResult, call_tool_response::Answer};
use doorward_protocol::call_detail::Reason;

use super::{resource, send::Sent};
use crate::{
    results::fields,
    upstream::{Call, Delivery, RedactedReply, Status, Wanted},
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
        Some(Ok(reply)) => (Some(reply.status), source.upstream.redact(reply, call, wanted)),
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

impl Redacted<'_> {
    /// For a tool that was called to serve `uri`.
    pub fn into_resource(mut self, resource: &ResourceSpec, uri: &str) -> Self {
        if let Answer::Result(result) = self.reply.answer {
            self.reply.answer = resource::of_result(resource, uri, result, self.status);
        }
        self
    }
}
