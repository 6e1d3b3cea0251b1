//! The calls that run a script, and those that a script makes.

use std::pin::pin;

use doorward_catalog::{Fields, MAX_SCRIPT_BYTES};
use doorward_proto::tools::v1::{call_tool_response::Answer, content::Kind};
use doorward_protocol::call_detail::Reason;
use http::StatusCode;
use serde::Deserialize;
use serde_json::Map;
use uuid::Uuid;

use super::{
    Call, Pipeline, arguments,
    authorize::{Authorized, Permitted, unknown},
    built_in,
    error::CallError,
    intent, outcome,
    redact::{self, Redacted},
    reserve,
    script::{Script, ScriptResult, ScriptRunner, Step, Write},
    shape::{self, Shaped},
};
use crate::{
    answer,
    input::CallInput,
    memory,
    results::{self, Note, Paging, ResultOrigin},
    surface::{BuiltIn, Surface},
    upstream::{self, Delivery, Status},
};

impl Pipeline {
    /// The way in for a call that has a `parent`. It must be run to its end, too.
    pub async fn step(&self, surface: &Surface, input: &CallInput, scripts: &dyn ScriptRunner) -> Step {
        let step = pin!(self.run_step(surface, input, scripts));
        memory::scope(&self.memory, &input.caller.subject, step).await
    }

    async fn run_step(&self, surface: &Surface, input: &CallInput, scripts: &dyn ScriptRunner) -> Step {
        let mut call = Call::new(self, surface, input, scripts);
        let reserved = memory::reserve_for_input(input).await;
        let reads_only = input.parent.as_ref().is_none_or(|parent| parent.reads_only);
        let permitted = if reads_only { Permitted::Reads } else { Permitted::Any };
        let ended = match BuiltIn::named(&input.name).filter(|_| surface.catalog.get(&input.name).is_none()) {
            _ if let Err(error) = reserved => Err(error.into()),
            None => call.tool(&input.name, &input.arguments, None, permitted).await,
            Some(tool @ (BuiltIn::Search | BuiltIn::Describe)) => Box::pin(call.built_in(tool)).await,
            Some(_) => {
                let message =
                    format!("A script has no {}. Call each tool itself: tools.NAME(arguments).", input.name);
                Err(unknown(Reason::UnknownTool, message))
            }
        };
        let (reason, status) = match &ended {
            Ok(shaped) => (shaped.reason, shaped.status.map_or(0, Status::number)),
            Err(CallError::Refused(reason, _)) => (Some(*reason), 0),
            Err(CallError::Unrecorded) => (Some(Reason::StoreUnavailable), 0),
        };
        let (answer, row) =
            outcome::record_if_begun(ended, call.record, &self.recorder, &self.approvals, &self.tasks).await;
        Step { answer, reason, status, metadata: call.metadata, writes: call.writes, row }
    }
}

impl<'a> Call<'a> {
    pub(super) fn for_script(&mut self, redacted: Redacted<'_>) -> Shaped {
        let (tool, delivery) = (redacted.call.tool, redacted.reply.delivery);
        // An MCP server refuses a change with a result, which is delivered like any other.
        let is_made = delivery == Delivery::Succeeded && redacted.reply.reason.is_none();
        // An API may crash after its commit, so the script must not be said to have changed nothing.
        let has_crashed = matches!(redacted.status, Some(Status::Http(StatusCode::INTERNAL_SERVER_ERROR)));
        let is_in_doubt = delivery == Delivery::InDoubt || has_crashed;
        // A tool that is a script has listed its own.
        if !tool.is_read_only() && tool.script().is_none() && (is_made || is_in_doubt) {
            self.writes.push(Write::new(self.input, is_in_doubt));
        }
        let (shaped, metadata) = shape::whole(redacted);
        self.metadata = metadata;
        shaped
    }

    /// `run_script` and `run_read_script`.
    pub(super) async fn run_script(&mut self, reads_only: bool) -> Result<Shaped, CallError> {
        let (surface, input) = (self.surface, self.input);
        let script = requested(surface, input, reads_only)?;
        let ScriptResult { answer, reason, tool, .. } =
            self.scripts.run(script, surface, input, &mut self.record).await?;
        let mut shaped = match (tool.and_then(|name| surface.catalog.get(&name)), answer) {
            (Some(tool), answer) => {
                let fields = tool.reply().default_fields();
                self.shape(redact::script(upstream::Call { input, tool }, answer, reason, fields), fields)
                    .await
            }
            (None, Answer::Result(result)) if results::size(&result) > surface.max_result_bytes => {
                let tool = surface.ad_hoc_scripts().ok_or(CallError::Unrecorded)?;
                let (origin, max_bytes) =
                    (ResultOrigin { caller: &input.caller, tool, selected: None }, surface.max_result_bytes);
                let changed_something = reason.is_none() && self.record.detail.writes > Some(0);
                let paging = Paging { origin, max_bytes, schema: None, changed_something };
                Shaped::of_script(
                    Answer::Result(self.pipeline.results.fit(result, Note::default(), paging).await),
                    reason,
                )
            }
            (None, answer) => Shaped::of_script(answer, reason),
        };
        show_every_block(&mut shaped.answer);
        Ok(shaped)
    }

    /// A `[scripts.NAME]`. `fields` apply unless its arguments have `_fields`.
    pub(super) async fn script_tool(
        &mut self,
        authorized: Authorized<'a>,
        given: &[u8],
        fields: Option<&Fields>,
    ) -> Result<Shaped, CallError> {
        let (redacted, chosen) = self.run_script_tool(authorized, given, fields).await?;
        let mut shaped = self.shape(redacted, chosen.as_ref().or(fields)).await;
        if self.input.parent.is_none() {
            show_every_block(&mut shaped.answer);
        }
        Ok(shaped)
    }

    /// It passes the stages of any call, but for a source's credential and place. Also returns its `_fields`.
    pub(super) async fn run_script_tool(
        &mut self,
        authorized: Authorized<'a>,
        given: &[u8],
        fields: Option<&Fields>,
    ) -> Result<(Redacted<'a>, Option<Fields>), CallError> {
        let (surface, scripts, call, record) =
            (self.surface, self.scripts, authorized.call, &mut self.record);
        let (upstream::Call { input, tool }, Pipeline { recorder, approvals, tokens, tasks, .. }) =
            (call, self.pipeline);
        let mut checked = arguments::check_script(authorized, given, Map::new(), &mut record.detail)?;
        // The same call again resumes the script, which was approved and paid for when it began.
        let result = if let Some(handle) = scripts.find(input, tool, &checked.arguments).await? {
            scripts.run(Script::Suspended { handle, reads_only: false }, surface, input, record).await?
        } else {
            let mut reservations =
                reserve::reserve(&mut checked, surface, tokens, approvals, recorder, &mut record.detail)
                    .await?;
            intent::commit(&mut reservations, false, record, recorder).await?;
            let script = Script::Tool { tool, arguments: std::mem::take(&mut checked.arguments) };
            let result = scripts.run(script, surface, input, record).await;
            reservations.settle(result.is_ok(), recorder, tasks, &mut record.detail).await;
            result?
        };
        self.writes = result.writes;
        let redacted = redact::script(call, result.answer, result.reason, checked.fields.as_ref().or(fields));
        Ok((redacted, checked.fields))
    }
}

fn requested(surface: &Surface, input: &CallInput, reads_only: bool) -> Result<Script<'static>, CallError> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Arguments {
        code: Option<String>,
        handle: Option<String>,
    }

    let Arguments { code, handle } = built_in::parse(&input.arguments)?;
    // With a handle, a model may well send the code again.
    if let Some(handle) = handle.filter(|handle| !handle.is_empty()) {
        return Ok(Script::Suspended {
            handle: Uuid::parse_str(handle.trim()).unwrap_or_default(),
            reads_only,
        });
    }
    if !surface.listing.runs_scripts(surface.facts(&input.caller).endpoint) {
        return Err(unknown(Reason::UnknownTool, format!("Unknown tool: {}", input.name)));
    }
    match code {
        Some(code) if code.len() <= MAX_SCRIPT_BYTES => Ok(Script::Code { code, reads_only }),
        Some(_) => Err(CallError::invalid(format!("`code` may be at most {} KiB.", MAX_SCRIPT_BYTES >> 10))),
        None => Err(CallError::invalid("Give `code` to run, or the `handle` of a script to resume.")),
    }
}

/// Clients that find structured content show the model nothing else, and so no log.
fn show_every_block(shown: &mut Answer) {
    if let Answer::Result(result) = shown
        && result.content.len() > 1
    {
        for kind in result.content.iter_mut().filter_map(|content| content.kind.as_mut()) {
            if let Kind::Json(json) = kind {
                *kind = Kind::Text(answer::text(json).into_owned());
            }
        }
    }
}
