//! Stage 10: commits the call's row. It is the only stage that gives an answer, so none leaves without its row.

use std::time::Duration;

use doorward_channel::FinishOnDrop;
use doorward_proto::{
    audit::v1::{Outcome, Record},
    tools::v1::{ApprovalState, call_tool_response::Answer},
};
use futures_util::{StreamExt as _, stream};
use tokio_util::task::TaskTracker;

use super::{error::CallError, shape::Shaped};
use crate::{
    answer, approvals,
    audit::{CallRecord, Recorder},
    upstream::Status,
};

/// How long the result of a write waits for its outcome to be recorded. Its row already exists.
const MAX_WAIT: Duration = Duration::from_secs(1);

pub async fn record(
    ended: Result<Shaped, CallError>,
    record: CallRecord,
    recorder: &Recorder,
    approvals: &approvals::Store,
    tasks: &TaskTracker,
) -> Answer {
    match record_if_begun(ended, record, recorder, approvals, tasks).await {
        (answer, Some(row)) => recorder.commit(row).await.map_or_else(|_| unrecorded(), |()| answer),
        (answer, None) => answer,
    }
}

/// Completes a row that is stored already. Any other is returned, and must be committed before the answer leaves.
pub async fn record_if_begun(
    ended: Result<Shaped, CallError>,
    mut record: CallRecord,
    recorder: &Recorder,
    approvals: &approvals::Store,
    tasks: &TaskTracker,
) -> (Answer, Option<Record>) {
    let (answer, outcome, reason, status) = match ended {
        Ok(Shaped { answer, outcome, reason, status, .. }) => (answer, outcome, reason, status),
        Err(CallError::Refused(reason, answer)) => (*answer, reason.outcome(), Some(reason), None),
        Err(CallError::Unrecorded) if record.has_intent() => (unrecorded(), Outcome::Error, None, None),
        Err(CallError::Unrecorded) => return (unrecorded(), None),
    };
    record.detail.reason = reason;
    let has_intent = record.has_intent();
    let is_used = |state: &String| state.parse() == Ok(ApprovalState::Used);
    let used = record.detail.approval.filter(|_| record.detail.approval_state.as_ref().is_some_and(is_used));
    let row = record.finish(outcome, status.map_or(0, Status::number));
    if let Some(id) = used {
        tasks.spawn(approvals.note_ending(id, &row, reason));
    }
    if !has_intent {
        return (answer, Some(row));
    }
    // The API may have acted, so its result goes back whatever becomes of this: an error would invite a second write.
    let recording = FinishOnDrop::new(stream::once(recorder.commit_eventually(row)), tasks);
    _ = tokio::time::timeout(MAX_WAIT, recording.count()).await;
    (answer, None)
}

fn unrecorded() -> Answer {
    Answer::Result(answer::error(
        "The audit trail is unavailable, so nothing was changed and no data can be returned. Retry in a few seconds.",
    ))
}
