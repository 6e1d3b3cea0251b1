//! One call, from authorization to its audit row.
//!
//! Each stage is a module. Its output has a private field, so nothing else can make one, and the next stage takes
//! nothing else: a send that skips authorization, approval or its record does not compile.

mod arguments;
mod authorize;
mod built_in;
mod credential;
mod download;
mod error;
mod feature_calls;
mod features;
mod intent;
mod link;
mod linked_resource;
mod outcome;
mod place;
mod redact;
mod reserve;
mod resource;
mod script;
mod scripted;
mod send;
mod shape;

use std::{pin::pin, sync::Arc};

use doorward_catalog::{Fields, ReplyMetadata};
use doorward_channel::Channel;
use doorward_proto::tools::v1::{Action, Reason, call_tool_response::Answer};
use doorward_quota::MemoryBudget;
use doorward_support::Clock;
use serde_json::Value;
use tokio_util::task::TaskTracker;

use self::{
    arguments::Checked,
    authorize::{Authorized, Permitted},
    built_in::{Forwarded, read_result, search},
    redact::Redacted,
    shape::Shaped,
};
pub use self::{
    download::Downloader,
    error::CallError,
    script::{Script, ScriptResult, ScriptRunner, Step, Write},
};
use crate::{
    answer, approvals,
    audit::{CallRecord, Recorder},
    embeddings,
    input::CallInput,
    memory, results,
    surface::{BuiltIn, Surface},
    upstream::{Reader, UpstreamError, Wanted, mcp::Relay},
};

/// What the stages need that outlives a reload.
pub struct Pipeline {
    pub recorder: Recorder,
    pub results: results::Store,
    pub approvals: approvals::Store,
    pub embeddings: embeddings::Store,
    pub relay: Arc<Relay>,
    /// The tokens role, which also serves limits.
    pub tokens: Channel,
    pub clock: Clock,
    pub memory: MemoryBudget,
    /// Calls and records that must finish before the process ends.
    pub tasks: TaskTracker,
}

impl Pipeline {
    /// The one way in. It must be run to its end, or a row may lack its outcome.
    pub async fn call(&self, surface: &Surface, input: &CallInput, scripts: &dyn ScriptRunner) -> Answer {
        let call = pin!(self.run(surface, input, scripts));
        memory::scope(&self.memory, &input.caller.subject, call).await
    }

    async fn run(&self, surface: &Surface, input: &CallInput, scripts: &dyn ScriptRunner) -> Answer {
        let mut call = Call::new(self, surface, input, scripts);
        // Arguments are parsed long before the call takes its place.
        let reserved = memory::reserve_for_input(input).await;
        let endpoint = surface.facts(&input.caller).endpoint;
        let shaped = match (input.action, surface.listing.built_in(&surface.catalog, &input.name, endpoint)) {
            _ if let Err(error) = reserved => Err(error.into()),
            (Action::CallTool, None) if let Some(tool) = surface.link_tool(&input.name, &input.caller) => {
                Box::pin(link::run(surface, input, tool, &self.tokens, &mut call.record.detail)).await
            }
            (Action::CallTool, None) => call.tool(&input.name, &input.arguments, None, Permitted::Any).await,
            // Boxed, so that other calls do not pay for the size of their state.
            (Action::CallTool, Some(tool)) => Box::pin(call.built_in(tool)).await,
            _ => Box::pin(call.feature()).await,
        };
        outcome::record(shaped, call.record, &self.recorder, &self.approvals, &self.tasks).await
    }

    /// Opens the link to a stored file.
    pub async fn download(&self, surface: &Surface, downloader: &Downloader, handle: &str) -> Option<Answer> {
        let download = async {
            let (file, record) =
                download::open(surface, &self.results, &self.clock, downloader, handle).await?;
            Some(outcome::record(file, record, &self.recorder, &self.approvals, &self.tasks).await)
        };
        memory::scope(&self.memory, &downloader.callers().first()?.subject, download).await
    }
}

struct Call<'a> {
    pipeline: &'a Pipeline,
    surface: &'a Surface,
    input: &'a CallInput,
    scripts: &'a dyn ScriptRunner,
    record: CallRecord,
    /// For the script that makes the call, if one does: what qualifies the result, and what was changed.
    metadata: ReplyMetadata,
    writes: Vec<Write>,
}

impl<'a> Call<'a> {
    fn new(
        pipeline: &'a Pipeline,
        surface: &'a Surface,
        input: &'a CallInput,
        scripts: &'a dyn ScriptRunner,
    ) -> Self {
        let record = CallRecord::begin(input, &pipeline.clock);
        Self {
            pipeline,
            surface,
            input,
            scripts,
            record,
            metadata: ReplyMetadata::default(),
            writes: Vec::new(),
        }
    }

    /// `fields` is a `_fields` that was given beside the arguments.
    async fn tool(
        &mut self,
        name: &str,
        arguments: &[u8],
        fields: Option<Value>,
        permitted: Permitted,
    ) -> Result<Shaped, CallError> {
        let authorized = self.authorize(name, permitted)?;
        let policy = authorized.call.tool.reply();
        let beside = fields.map(|fields| policy.fields(fields)).transpose();
        let beside = beside.map_err(|invalid| CallError::invalid(invalid.to_string()))?.flatten();
        // A script reads nothing into a model's context, and would miss a field without a word.
        let default = policy.default_fields().filter(|_| self.input.parent.is_none());
        if authorized.call.tool.script().is_some() {
            return Box::pin(self.script_tool(authorized, arguments, beside.as_ref().or(default))).await;
        }
        let mut checked = arguments::check(authorized, arguments, &mut self.record.detail)?;
        let chosen = checked.fields.take().or(beside.map(Box::new));
        let fields = chosen.as_deref().or(default);
        let reader = Some(Reader { caller: &authorized.facts, cursors: &authorized.surface.cursors });
        let redacted = self.exchange(checked, Wanted { arguments, fields, reader, opened: None }).await?;
        Ok(self.shape(redacted, fields).await)
    }

    fn authorize(&mut self, name: &str, permitted: Permitted) -> Result<Authorized<'a>, CallError> {
        self.record.set_tool(name);
        authorize::tool(self.surface, self.input, name, permitted, &mut self.record.detail)
    }

    /// The stages from a request that may be sent to a reply that may be shown.
    async fn exchange<'b>(
        &mut self,
        mut checked: Checked<'b>,
        wanted: Wanted<'_>,
    ) -> Result<Redacted<'b>, CallError>
    where
        'a: 'b,
    {
        let Self { pipeline, surface, record, .. } = self;
        let Pipeline { recorder, approvals, tokens, tasks, .. } = *pipeline;
        let cursors = std::mem::take(&mut checked.cursors);
        let credentialed = credential::obtain(checked, tokens, &mut record.detail).await?;
        let placed = place::take(credentialed, &pipeline.memory).await?;
        let reserved =
            reserve::take(placed, surface, tokens, approvals, recorder, &mut record.detail).await?;
        let recorded = intent::record(reserved, record, recorder).await?;
        let sent = send::send(recorded, tokens, recorder, tasks, &mut record.detail).await;
        if let Some(Err(UpstreamError::MissingScope(scope))) = &sent.reply {
            let error =
                Box::pin(sent.source.credentials.step_up(tokens, &sent.call.input.caller, scope)).await;
            return Err(credential::explain(error, &mut record.detail));
        }
        Ok(redact::redact(sent, Wanted { opened: Some(&cursors), ..wanted }).await)
    }

    async fn shape(&mut self, redacted: Redacted<'_>, fields: Option<&Fields>) -> Shaped {
        if self.input.parent.is_some() {
            return self.for_script(redacted);
        }
        shape::result(redacted, fields, &self.pipeline.results, self.surface.max_result_bytes).await
    }

    async fn built_in(&mut self, tool: BuiltIn) -> Result<Shaped, CallError> {
        let (surface, input, results) = (self.surface, self.input, &self.pipeline.results);
        let result = match tool {
            BuiltIn::Search => {
                search::search(surface, input, &self.pipeline.embeddings, &self.pipeline.tokens).await?
            }
            BuiltIn::Describe => search::describe(surface, input, results).await?,
            BuiltIn::ReadResult => read_result::run(surface, input, results, &mut self.record.detail).await?,
            BuiltIn::RunScript => return self.run_script(false).await,
            BuiltIn::RunReadScript => return self.run_script(true).await,
            BuiltIn::CallRead => return self.forward(Permitted::Reads).await,
            BuiltIn::CallWrite => return self.forward(Permitted::Any).await,
        };
        Ok(Shaped::local(Answer::Result(result)))
    }

    /// From here on, the call is one of the real tool.
    async fn forward(&mut self, permitted: Permitted) -> Result<Shaped, CallError> {
        let call: Forwarded<'_> = built_in::parse(&self.input.arguments)?;
        let mut shaped =
            self.tool(&call.name, call.arguments().as_bytes(), call.fields.clone(), permitted).await;
        // The tool that the client called exists, so this is a mistake for the model to correct.
        if let Err(CallError::Refused(_, answer)) = &mut shaped
            && let Answer::Rejection(unknown) = answer.as_ref()
            && unknown.reason() == Reason::UnknownTool
        {
            **answer =
                Answer::Result(answer::error(format!("{}. Find one with search_tools.", unknown.message)));
        }
        shaped
    }
}
