//! Stage 9: makes a tool's result fit for a model: true to its schema, no larger than a page, and with a note
//! of whatever qualifies it.

use doorward_catalog::{FIELDS_ARGUMENT, Fields, OutputSchema, ReplyMetadata, Tool};
use doorward_proto::{
    audit::v1::Outcome,
    tools::v1::{Content, ToolResult, call_tool_response::Answer, content::Kind},
};
use doorward_protocol::call_detail::Reason;
use futures_util::future::OptionFuture;

use super::redact::Redacted;
use crate::{
    results::{self, Note, Paging, ResultOrigin, fields::explain_unmatched, files},
    upstream::{Call, RedactedReply, ReplyFacts, Status},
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

    /// That of a model's script. `reason` is present unless it returned a value.
    pub fn of_script(answer: Answer, reason: Option<Reason>) -> Self {
        Self { outcome: reason.map_or(Outcome::Ok, Reason::outcome), reason, ..Self::local(answer) }
    }
}

/// `fields` are those that the reply was to be narrowed to.
pub async fn result(
    redacted: Redacted<'_>,
    fields: Option<&Fields>,
    results: &results::Store,
    max_bytes: usize,
) -> Shaped {
    let Redacted { call, reply: RedactedReply { answer, delivery, reason, facts }, status, .. } = redacted;
    let answer = match answer {
        // A view needs all of its data at once.
        Answer::Result(result) if call.tool.app_role().is_some() && call.input.name == call.tool.name() => {
            Answer::Result(conform(call.tool, result, facts.projection.is_some()))
        }
        Answer::Result(result)
            if is_plain(&result, &facts, status) && results::size(&result) <= max_bytes =>
        {
            Answer::Result(conform(call.tool, result, false))
        }
        Answer::Result(mut result) => {
            let (qualified, meta) =
                (Qualified { call, facts, status, fields }, std::mem::take(&mut result.meta));
            // Boxed, so that other results do not pay for the size of its state.
            Answer::Result(ToolResult { meta, ..Box::pin(qualified.fit(result, results, max_bytes)).await })
        }
        other => other,
    };
    Shaped { answer, outcome: delivery.outcome(call.tool, reason), reason, status, _stage: () }
}

/// For a script, which takes a result whole and looks at what qualifies it by itself.
pub fn whole(Redacted { call, reply, status, .. }: Redacted<'_>) -> (Shaped, ReplyMetadata) {
    let RedactedReply { mut answer, delivery, reason, facts } = reply;
    // In place of a body there is a sentence with the status.
    if reason.is_none() && !facts.has_body && call.tool.mcp().is_none() {
        answer = Answer::Result(ToolResult::default());
    }
    (
        Shaped { answer, outcome: delivery.outcome(call.tool, reason), reason, status, _stage: () },
        facts.metadata,
    )
}

/// Whether there can be nothing to say of a result that fits on a page.
fn is_plain(result: &ToolResult, facts: &ReplyFacts, status: Option<Status>) -> bool {
    facts.metadata == ReplyMetadata::default()
        && facts.projection.is_none()
        && !status.is_some_and(Status::is_accepted)
        && !files::has_files(result)
}

/// What a result's note is made from.
struct Qualified<'a> {
    call: Call<'a>,
    facts: ReplyFacts,
    status: Option<Status>,
    fields: Option<&'a Fields>,
}

impl Qualified<'_> {
    async fn fit(mut self, mut result: ToolResult, results: &results::Store, max_bytes: usize) -> ToolResult {
        let Call { input, tool } = self.call;
        let mut note = self.note(&result);
        let public_url = str::from_utf8(&input.client.public_url).unwrap_or_default();
        if files::has_files(&result) && !public_url.is_empty() {
            result = results.present_files(result, &mut note, &input.caller, tool, public_url).await;
        }
        let origin = ResultOrigin { caller: &input.caller, tool, selected: None };
        let changed_something = !tool.is_read_only() && !result.is_error;
        // A write cannot be repeated with other fields, so its whole reply stays at hand.
        let whole =
            self.facts.projection.as_mut().and_then(|it| it.whole.take()).filter(|_| changed_something);
        if let Some(handle) = OptionFuture::from(whole.map(|json| results.keep(json, origin))).await.flatten()
        {
            note.remark(results::CARRIED_OUT);
            note.set_handle(handle);
        }
        if results::size(&result) <= max_bytes {
            result = conform(tool, result, self.facts.projection.is_some());
        }
        // A forwarding tool has no output schema of its own.
        let schema = tool.output_schema().filter(|_| input.name == tool.name());
        results.fit(result, note, Paging { origin, max_bytes, schema, changed_something }).await
    }

    fn note(&mut self, result: &ToolResult) -> Note {
        let (tool, mut metadata) = (self.call.tool, std::mem::take(&mut self.facts.metadata));
        let takes_fields = tool.reply().takes_fields();
        let chosen = self.fields.filter(|fields| !fields.is_default() && takes_fields);
        if let Some((next, fields)) = metadata.next.as_mut().zip(chosen) {
            next.insert(FIELDS_ARGUMENT.to_owned(), fields.to_argument());
        }
        let mut note = Note::of(metadata, tool.name());
        if self.status.is_some_and(Status::is_accepted) && self.facts.has_body && !result.is_error {
            note.remark(results::note::ACCEPTED);
        }
        let Some((projection, fields)) = self.facts.projection.as_ref().zip(self.fields) else { return note };
        if fields.is_default() && projection.is_narrowed {
            note.remark("Only this tool's default fields are shown.");
            if !tool.is_read_only() {
                note.remark(results::CARRIED_OUT);
            } else if takes_fields {
                note.remark(r#"For others, give `_fields`; `["*"]` keeps all."#);
            }
        }
        explain_unmatched(&projection.unmatched).into_iter().for_each(|sentence| note.remark(sentence));
        note
    }
}

/// Clients reject any result of a tool with an output schema that neither meets it nor is an error.
fn conform(tool: &Tool, mut result: ToolResult, is_narrowed: bool) -> ToolResult {
    let Some(schema) = tool.output_schema().filter(|_| !result.is_error) else { return result };
    let accepts = if is_narrowed { OutputSchema::accepts_part } else { OutputSchema::accepts };
    let meets_it = |content: &Content| matches!(&content.kind, Some(Kind::Json(json) | Kind::Structured(json)) if accepts(schema, json));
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
