//! Stage 9: makes a tool's result fit for a model: true to its schema, and no larger than a page.

use doorward_catalog::Tool;
use doorward_proto::{
    audit::v1::Outcome,
    tools::v1::{Content, ToolResult, call_tool_response::Answer, content::Kind},
};
use doorward_protocol::call_detail::Reason;

use super::redact::Redacted;
use crate::{
    results::{self, Origin, Promises},
    upstream::{Call, RedactedReply, Status},
};

pub struct Shaped {
    pub answer: Answer,
    pub outcome: Outcome,
    pub reason: Option<Reason>,
    pub status: Option<Status>,
    _stage: (),
}

impl Shaped {
    /// An answer of Doorward's own, for which no source was asked.
    pub fn local(answer: Answer) -> Self {
        Self { answer, outcome: Outcome::Ok, reason: None, status: None, _stage: () }
    }
}

pub async fn result(redacted: Redacted<'_>, results: &results::Store, max_bytes: usize) -> Shaped {
    let Redacted {
        call: Call { input, tool },
        reply: RedactedReply { answer, delivery, reason },
        status,
        ..
    } = redacted;
    let answer = match answer {
        Answer::Result(result) if results::size(&result) <= max_bytes => {
            Answer::Result(conform(tool, result))
        }
        Answer::Result(result) => {
            let changed_something = !tool.is_read_only() && !result.is_error;
            let promises = Promises { schema: tool.output_schema(), changed_something };
            let origin = Origin { caller: &input.caller, tool, selected: None };
            Answer::Result(results.fit(result, max_bytes, origin, promises).await)
        }
        other => other,
    };
    Shaped { answer, outcome: delivery.outcome(tool, reason), reason, status, _stage: () }
}

/// Clients reject any result of a tool with an output schema that neither meets it nor is an error.
fn conform(tool: &Tool, mut result: ToolResult) -> ToolResult {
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
