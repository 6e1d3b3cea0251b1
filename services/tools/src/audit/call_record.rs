//! The row of one call, from its start to its outcome.

use std::time::Instant;

use doorward_proto::{
    audit::v1::{Outcome, Record},
    identity::v1::CredentialKind,
    tools::v1::Action,
};
use doorward_protocol::call_detail::{CallDetail, Via};
use doorward_support::Clock;
use doorward_trace as trace;
use uuid::Uuid;

use super::recorder::{RecordError, Recorder};
use crate::input::CallInput;

pub struct CallRecord {
    row: Record,
    pub detail: CallDetail,
    started: Instant,
    has_intent: bool,
}

/// Proves that a call may be sent as far as the audit trail goes: it only reads, or its row is committed.
pub struct Receipt(());

/// A row of this moment and this trace.
pub fn new_record(event: &str, clock: &Clock) -> Record {
    Record {
        id: Uuid::now_v7().as_bytes().to_vec().into(),
        time: Some(clock.timestamp()),
        event: event.to_owned(),
        outcome: Outcome::Unknown.into(),
        trace_id: trace::current_id(),
        ..Default::default()
    }
}

impl CallRecord {
    pub fn begin(CallInput { caller, action, name, parent, .. }: &CallInput, clock: &Clock) -> Self {
        // A URI may hold arguments, so the row names only what serves it.
        let (event, tool) = match action {
            Action::Unspecified | Action::CallTool => ("tool.call", name.clone()),
            Action::GetPrompt => ("prompt.get", String::new()),
            Action::ReadResource => ("resource.read", String::new()),
            Action::FindResource | Action::WatchResource => ("resource.subscribe", String::new()),
            Action::Complete => ("completion.complete", String::new()),
        };
        let row = Record {
            workspace_id: caller.workspace_id.clone(),
            resource: caller.resource.clone(),
            subject: caller.subject.clone(),
            email: caller.email.clone(),
            client_id: caller.client_id.clone(),
            credential_id: caller.credential_id.clone(),
            tool,
            parent_id: parent.as_ref().map(|parent| parent.id.clone()).unwrap_or_default(),
            ..new_record(event, clock)
        };
        let via = (caller.credential_kind() == CredentialKind::Trial).then_some(Via::Trial);
        Self {
            row,
            detail: CallDetail { via, ..Default::default() },
            started: Instant::now(),
            has_intent: false,
        }
    }

    /// Names what serves the call, where that is not what the client named.
    pub fn set_tool(&mut self, name: &str) {
        name.clone_into(&mut self.row.tool);
    }

    /// Commits a write's row, with the outcome `unknown`. A read needs none until it has a result.
    pub async fn commit_intent(
        &mut self,
        recorder: &Recorder,
        is_write: bool,
    ) -> Result<Receipt, RecordError> {
        if is_write {
            recorder.commit(self.intent()).await?;
            self.has_intent = true;
        }
        Ok(Receipt(()))
    }

    /// The row as it stands, with the outcome `unknown`.
    pub fn intent(&self) -> Record {
        Record { detail: self.detail.encode(), ..self.row.clone() }
    }

    /// For a script, whose [`intent`](Self::intent) is committed with the first rows of its calls.
    pub fn note_intent(&mut self) {
        self.has_intent = true;
    }

    pub fn has_intent(&self) -> bool {
        self.has_intent
    }

    pub fn finish(self, outcome: Outcome, upstream_status: u32) -> Record {
        Record {
            outcome: outcome.into(),
            duration_micros: self.started.elapsed().as_micros().try_into().unwrap_or(u64::MAX),
            upstream_status,
            detail: self.detail.encode(),
            ..self.row
        }
    }
}
