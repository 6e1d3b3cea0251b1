//! Takes a script's calls into the pipeline, each under the rights and the configuration of its own moment.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use arc_swap::ArcSwap;
use bytes::Bytes;
use doorward_proto::{
    audit,
    tools::v1::{Client, Link, call_tool_response::Answer},
};
use doorward_protocol::call_detail::Reason;
use tokio::sync::mpsc;

use super::{
    allowance::{Allowance, AllowanceError},
    reply,
    rights::{Rights, RightsError},
    trail::Trail,
};
use crate::{
    audit::CallRecord,
    call::{Pipeline, ScriptRunner, Step, Write},
    input::{CallInput, Parent},
    personal::PersonalSurfaces,
};

/// A call, as the script asked for it.
pub struct Request {
    pub tool: String,
    pub arguments: Bytes,
    pub wants_parameters: bool,
}

pub struct Outcome {
    pub state: State,
    pub writes: Vec<Write>,
    /// The tool of the catalogue whose data is in the reply.
    pub source_tool: Option<String>,
    /// Present if it was refused, or failed.
    pub reason: Option<Reason>,
}

pub enum State {
    Replied(Bytes),
    /// It waits for a person. A resumed script makes the call again.
    Held(Link, Reason),
    /// Too many approvals are waiting. It is held if others are, and otherwise this is its reply.
    Crowded(Bytes),
    /// The caller has lost their access.
    Revoked(String),
}

pub struct Steps {
    pub pipeline: Arc<Pipeline>,
    pub surface: Arc<ArcSwap<PersonalSurfaces>>,
    /// For a tool that is a script too.
    pub runner: Box<dyn ScriptRunner + Send>,
    pub parent: Arc<Parent>,
    /// What sources may know of the script's client, which they cannot reach.
    pub client: Client,
    pub access_token: String,
    pub rights: Rights,
    pub allowance: Arc<Allowance>,
    pub trail: Trail,
    /// It is closed once the script has stopped.
    pub stopped: mpsc::Sender<Answer>,
    pub was_rate_limited: AtomicBool,
}

impl Steps {
    /// `about_to_write` is called before a change may leave.
    pub async fn call(&self, request: Request, about_to_write: impl FnOnce(Write)) -> Outcome {
        let allowed = tokio::select! {
            biased;
            () = self.stopped.closed() => return Outcome::refused(Reason::Cancelled, "The script has stopped."),
            allowed = self.allowance.take() => allowed,
        };
        let surfaces = self.surface.load_full();
        let surface = match surfaces.common_with(&request.tool) {
            Some(surface) => surface,
            None => {
                let caller = self.rights.current(false).await.unwrap_or_default();
                Box::pin(surfaces.of(&caller, &self.pipeline.tokens)).await
            }
        };
        let (name, arguments, parent) = (request.tool, request.arguments, Arc::clone(&self.parent));
        let tool = surface.catalog.get(&name);
        let is_write = tool.is_some_and(|tool| !tool.is_read_only()) && !parent.reads_only;
        if is_write && allowed.is_ok() && self.trail.commit().await.is_err() {
            return Outcome::refused(
                Reason::StoreUnavailable,
                "Nothing was sent: the audit trail is unavailable.",
            );
        }
        let caller = match self.rights.current(is_write).await {
            Ok(caller) => caller,
            Err(RightsError::Revoked(why)) => {
                return Outcome::new(State::Revoked(why), Some(Reason::Revoked));
            }
            Err(RightsError::Unavailable) => {
                return Outcome::refused(
                    Reason::StoreUnavailable,
                    "Nothing was sent: your rights could not be checked.",
                );
            }
        };
        // A write that has left runs to its end, so that its outcome is known.
        let may_abandon = !is_write || tool.is_some_and(|tool| tool.script().is_some());
        let input = CallInput {
            client: self.client.clone(),
            access_token: self.access_token.clone(),
            events: may_abandon.then(|| self.stopped.clone()),
            parent: Some(parent),
            ..CallInput::new(caller, name, arguments)
        };
        if let Err(error) = allowed {
            return self.rate_limited(&input, error);
        }
        if is_write {
            about_to_write(Write::new(&input, true));
        }
        if self.stopped.is_closed() {
            return Outcome::refused(Reason::Cancelled, "The script has stopped.");
        }
        let mut step = self.pipeline.step(&surface, &input, &*self.runner).await;
        if let Some(row) = step.row.take() {
            self.trail.add(row);
        }
        let (writes, reason) = (step.writes.clone(), step.reason);
        let has_data = step.reason.is_none_or(|reason| reason.outcome() == audit::v1::Outcome::Error);
        let state = match step {
            Step { answer: Answer::Link(link), reason, .. } => {
                State::Held(link, reason.unwrap_or(Reason::ApprovalPending))
            }
            Step { reason: Some(Reason::ApprovalUnavailable), .. } => {
                State::Crowded(reply::of_step(step, None))
            }
            step => State::Replied(reply::of_step(step, tool.filter(|_| request.wants_parameters))),
        };
        Outcome { state, writes, source_tool: (has_data && tool.is_some()).then_some(input.name), reason }
    }

    /// Only the first such call of a script has a row, so that a loop cannot flood the trail.
    fn rate_limited(
        &self,
        input: &CallInput,
        AllowanceError { retry_after_seconds }: AllowanceError,
    ) -> Outcome {
        if !self.was_rate_limited.swap(true, Ordering::Relaxed) {
            let mut record = CallRecord::begin(input, &self.pipeline.clock);
            record.detail.reason = Some(Reason::RateLimited);
            self.trail.add(record.finish(Reason::RateLimited.outcome(), 0));
        }
        let message = format!(
            "Nothing was sent: your scripts have reached their rate limit. Retry in {retry_after_seconds} seconds."
        );
        Outcome::refused(Reason::RateLimited, &message)
    }
}

impl Outcome {
    fn new(state: State, reason: Option<Reason>) -> Self {
        Self { state, writes: Vec::new(), source_tool: None, reason }
    }

    fn refused(reason: Reason, message: &str) -> Self {
        Self::new(State::Replied(reply::of_refusal(reason, message)), Some(reason))
    }
}
