//! Stage 8: removes private fields and the credential from the reply. No later stage sees the reply as it came.

use doorward_catalog::ResourceSpec;
use doorward_proto::tools::v1::{ToolResult, call_tool_response::Answer};
use doorward_protocol::call_detail::Reason;
use serde_json::Value;

use super::{resource, send::Sent};
use crate::upstream::{Call, Delivery, RedactedReply, Status};

pub struct Redacted<'a> {
    pub call: Call<'a>,
    pub reply: RedactedReply,
    /// Absent if the source gave no answer.
    pub status: Option<Status>,
    _stage: (),
}

pub async fn redact(Sent { call, source, reply, approval, .. }: Sent<'_>) -> Redacted<'_> {
    let delivery = reply.as_ref().map_or(Delivery::InDoubt, Delivery::of);
    let (status, reply) = match reply {
        Some(Ok(reply)) => (Some(reply.status), source.upstream.redact(reply, call)),
        Some(Err(error)) => (None, RedactedReply::of_error(call.tool, &error, delivery)),
        None => {
            let answer = Answer::Result(ToolResult::default());
            (None, RedactedReply { answer, delivery, reason: Some(Reason::Cancelled) })
        }
    };
    // Only now is it known what the client will bring back with its reply to the source's question.
    if let (Some(approval), Answer::InputRequired(question)) = (approval, &reply.answer)
        && let Some(round) =
            serde_json::from_slice::<Value>(question).unwrap_or_default()["requestState"].as_str()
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
