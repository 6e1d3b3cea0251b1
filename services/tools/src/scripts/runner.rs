//! Sees a script through, from a worker and a journal to its answer.

use std::{sync::Arc, time::Duration};

use arc_swap::ArcSwap;
use bytes::Bytes;
use doorward_catalog::Tool;
use doorward_proto::tools::v1::{Client, call_tool_response::Answer};
use doorward_protocol::call_detail::Reason;
use doorward_support::housekeeping::Job;
use futures_util::{FutureExt as _, future::BoxFuture};
use tokio::{sync::mpsc, time::Instant};
use uuid::Uuid;

use super::{
    allowance::{Allowance, Allowances},
    calls::Calls,
    ending::Ending,
    journal::Journal,
    log::Log,
    pool::{Assigned, Pool},
    rights::Rights,
    run::{Run, Stop},
    steps::Steps,
    store::{Checkpoint, ResumeError, Store},
    trail::Trail,
    watchdog,
};
use crate::{
    audit::CallRecord,
    call::{CallError, Pipeline, Script, ScriptResult, ScriptRunner},
    input::{CallInput, Parent},
    personal::PersonalSurfaces,
    settings::ScriptLimits,
    surface::Surface,
};

/// A journal outlives the approvals that it waits for by this much.
const TIME_TO_RESUME: Duration = Duration::from_mins(5);

#[derive(Clone)]
pub struct Scripts(Arc<Shared>);

struct Shared {
    pipeline: Arc<Pipeline>,
    surface: Arc<ArcSwap<PersonalSurfaces>>,
    limits: ScriptLimits,
    allowances: Allowances,
    pool: Pool,
    journals: Store,
}

impl ScriptRunner for Scripts {
    fn find<'a>(
        &'a self,
        input: &'a CallInput,
        tool: &'a Tool,
        arguments: &'a str,
    ) -> BoxFuture<'a, Result<Option<Uuid>, CallError>> {
        let found = self.0.journals.find(&input.caller, tool.name(), arguments);
        found.map(|found| found.map_err(CallError::from)).boxed()
    }

    fn run<'a>(
        &'a self,
        script: Script<'a>,
        surface: &'a Surface,
        input: &'a CallInput,
        record: &'a mut CallRecord,
    ) -> BoxFuture<'a, Result<ScriptResult, CallError>> {
        self.execute(script, surface, input, record).boxed()
    }
}

impl From<ResumeError> for CallError {
    fn from(error: ResumeError) -> Self {
        let message = format!("Nothing was run: {error}.");
        let ResumeError::Store(cause) = error else { return Self::forbidden(Reason::ScriptGone, message) };
        tracing::error!(%cause, "a script's journal could not be read");
        Self::failed(Reason::StoreUnavailable, message)
    }
}

impl Scripts {
    pub fn new(
        pipeline: Arc<Pipeline>,
        surface: Arc<ArcSwap<PersonalSurfaces>>,
        limits: ScriptLimits,
        journals: Store,
    ) -> Self {
        let pool = Pool::new(limits.max_workers.get(), pipeline.memory.clone());
        Self(Arc::new(Shared {
            pipeline,
            surface,
            limits,
            allowances: Allowances::default(),
            pool,
            journals,
        }))
    }

    pub fn housekeeping(&self) -> Job {
        self.0.journals.housekeeping()
    }

    async fn execute(
        &self,
        script: Script<'_>,
        surface: &Surface,
        input: &CallInput,
        record: &mut CallRecord,
    ) -> Result<ScriptResult, CallError> {
        let (Shared { pipeline, limits, pool, journals, .. }, caller) = (&*self.0, &input.caller);
        let (arrived, lifetime) = (Instant::now(), surface.approvals.lifetime.saturating_add(TIME_TO_RESUME));
        let depth = input.parent.as_ref().map_or(0, |parent| parent.depth + 1);
        let lease = pool.lease(caller, depth).await;
        let mut lease =
            lease.map_err(|error| CallError::failed(error.reason(), format!("Nothing was run: {error}.")))?;
        let (journal, claimed) = match self.journal(script, input, lifetime).await {
            Ok(opened) => opened,
            Err(error) => {
                pool.release(lease);
                return Err(error);
            }
        };
        if let Some(tool) = &journal.tool {
            record.set_tool(tool);
        }

        let (steps, alive) = self.steps(&journal, input, record, depth, arrived);
        let calls = Calls::new(
            Arc::clone(&steps),
            alive,
            limits.max_concurrent_calls.get(),
            input.client.wants_trace,
        );
        let changed = journal.changed_tool(surface, input).map(str::to_owned);
        let log = Log::new(surface.max_result_bytes / 5);
        let mut run = Run::new(journal, calls, log, pool.account(caller), limits, &pipeline.clock);
        let ended = match changed {
            None => supervise(&mut run, &mut lease.assigned, pool, input, limits, &steps.allowance).await,
            Some(tool) => Err(Stop::Failed(
                Reason::ScriptGone,
                format!(
                    "The script cannot go on: {tool}, or your right to it, has changed since it stopped."
                ),
            )),
        };
        pool.release(lease);
        let Run { mut journal, mut calls, log, call_count, .. } = run;
        calls.stop(&mut journal).await;
        if let Some((events, trace)) = input.events.as_ref().zip(calls.trace.take()) {
            _ = events.send(Answer::Message(trace.join("\n").into())).await;
        }

        // What a tool's script prints is for its operator: it may come from tools that the caller lacks.
        let mut log = log.into_text().filter(|_| journal.tool.is_none());
        let is_recorded = !steps.trail.has_rows_waiting() || steps.trail.commit().await.is_ok();
        let ended = if is_recorded {
            ended
        } else {
            log = None;
            Err(Stop::Failed(
                Reason::StoreUnavailable,
                "The audit trail is unavailable, so no data can be returned.".into(),
            ))
        };
        if steps.trail.has_parent_row() {
            record.note_intent();
        }
        let ending = Ending { journals, surface, input, claimed, lifetime };
        let (answer, reason, handle) = ending.conclude(ended, &mut journal, log).await;
        let writes = journal.all_writes();
        record.detail.handle = handle.map(|handle| handle.simple().to_string());
        (record.detail.calls, record.detail.writes) = (Some(call_count), Some(writes.len()));
        Ok(ScriptResult { answer, reason, writes, tool: journal.tool })
    }

    /// A new journal, or that of a suspended script, which is then this call's alone.
    async fn journal(
        &self,
        script: Script<'_>,
        input: &CallInput,
        lifetime: Duration,
    ) -> Result<(Journal, Option<Checkpoint>), CallError> {
        let (seed, started_at) = (
            [Uuid::new_v4(), Uuid::new_v4()].map(Uuid::into_bytes).concat(),
            self.0.pipeline.clock.now() / 1000,
        );
        let new = Journal { seed, started_at, ..Journal::default() };
        match script {
            Script::Code { code, reads_only } => Ok((Journal { code, reads_only, ..new }, None)),
            Script::Tool { tool, arguments } => {
                let (code, uses) =
                    tool.script().map(|it| (it.code.clone(), it.uses.clone())).unwrap_or_default();
                let (name, reads_only) = (Some(tool.name().to_owned()), tool.is_read_only());
                Ok((Journal { code, tool: name, arguments: Some(arguments), uses, reads_only, ..new }, None))
            }
            Script::Suspended { handle, reads_only } => {
                let (checkpoint, journal) = self.0.journals.open(handle, &input.caller).await?;
                if reads_only && !journal.reads_only {
                    let message =
                        "Nothing was run: this script may change something. Resume it with run_script.";
                    return Err(CallError::forbidden(Reason::NotReadOnly, message));
                }
                Ok((journal, Some(self.0.journals.claim(checkpoint, lifetime).await?)))
            }
        }
    }

    fn steps(
        &self,
        journal: &Journal,
        input: &CallInput,
        record: &CallRecord,
        depth: usize,
        arrived: Instant,
    ) -> (Arc<Steps>, mpsc::Receiver<Answer>) {
        let (Shared { pipeline, surface, limits, allowances, .. }, row) = (&*self.0, record.intent());
        let (Pipeline { tokens, tasks, recorder, .. }, (stopped, alive)) = (&**pipeline, mpsc::channel(1));
        let Client { revision, session_id, .. } = &input.client;
        let parent =
            Parent { id: row.id.clone(), reads_only: journal.reads_only, uses: journal.uses.clone(), depth };
        let steps = Steps {
            pipeline: Arc::clone(pipeline),
            surface: Arc::clone(surface),
            runner: Box::new(self.clone()),
            parent: Arc::new(parent),
            client: Client {
                revision: revision.clone(),
                session_id: session_id.clone(),
                ..Client::default()
            },
            access_token: input.access_token.clone(),
            rights: Rights::new(input.caller.clone(), arrived, tokens.clone()),
            allowance: allowances.of(&input.caller, limits.rate(), tokens, tasks),
            trail: Trail::new(row, recorder.clone(), tasks.clone()),
            stopped,
            was_rate_limited: false.into(),
        };
        (Arc::new(steps), alive)
    }
}

/// Runs the script within its limits, for as long as its client waits.
async fn supervise(
    run: &mut Run<'_>,
    Assigned { worker, memory, .. }: &mut Assigned,
    pool: &Pool,
    input: &CallInput,
    limits: &ScriptLimits,
    allowance: &Allowance,
) -> Result<Bytes, Stop> {
    let (process, deadline) = (worker.process_id(), run.deadline);
    tokio::select! {
        biased;
        () = input.client_left() => Err(Stop::Failed(Reason::Cancelled, "The script was cancelled.".to_owned())),
        () = tokio::time::sleep_until(deadline) => {
            let (limit, pauses) = (limits.timeout, allowance.explain_pauses().unwrap_or_default());
            Err(Stop::Failed(Reason::Timeout, format!("The script reached its time limit of {limit:?}.{pauses}")))
        }
        error = watchdog::watch(process, limits, memory, || pool.make_room()) => Err(Stop::limit(error)),
        ended = run.drive(worker) => ended,
    }
}
