//! Takes a call's approval for one attempt, and gives it back if the call does not leave.

use doorward_proto::{
    audit::v1::{Outcome, Record},
    tools::v1::ApprovalState,
};
use doorward_support::db;
use sea_orm::DbErr;
use uuid::Uuid;

use super::{entity::Model, request::ApprovalRequest, store::Store};
use crate::{
    audit::{RecordError, Recorder},
    settings::ApprovalSettings,
};

/// More than anyone will read.
const MAX_ARGUMENT_BYTES: usize = 1 << 20;

/// Why a call may not run now.
pub enum ApprovalError {
    Pending {
        id: Uuid,
        needs_second_person: bool,
    },
    Denied(Uuid),
    CannotAsk(&'static str),
    /// The database or the audit trail is unavailable.
    Unrecorded,
}

impl From<DbErr> for ApprovalError {
    fn from(cause: DbErr) -> Self {
        db::unavailable(cause);
        Self::Unrecorded
    }
}

impl From<RecordError> for ApprovalError {
    fn from(_: RecordError) -> Self {
        Self::Unrecorded
    }
}

/// An approval that no other call can have. It stays used unless it is given back.
pub struct Reservation<'a> {
    store: &'a Store,
    approval: Model,
    request: ApprovalRequest<'a>,
    /// The audit row that says so, with no outcome yet.
    pub used: Record,
}

impl<'a> Reservation<'a> {
    /// Asks for the approval if it has not been given. `round` is the call's `requestState`.
    pub async fn take(
        store: &'a Store,
        recorder: &Recorder,
        settings: ApprovalSettings,
        request: ApprovalRequest<'a>,
        round: &str,
    ) -> Result<Self, ApprovalError> {
        if request.caller.is_machine() && settings.approver.is_none() {
            return Err(ApprovalError::CannotAsk(
                "this call needs a person's approval, and this server names no approver role.",
            ));
        }
        if request.arguments.len() > MAX_ARGUMENT_BYTES {
            return Err(ApprovalError::CannotAsk(
                "this call needs a person's approval, so its arguments may be at most 1 MiB.",
            ));
        }
        let needs_second_person = request.second_person.unwrap_or(settings.second_person);
        // Each turn means that a racing repeat of the call has taken an approval.
        loop {
            let approval = store.open_or_ask(&request, round, settings.lifetime).await?.ok_or(
                ApprovalError::CannotAsk(
                    "too many of your calls are waiting for approval. Retry when they are decided.",
                ),
            )?;
            let state = approval.current_state(&store.clock);
            if state == ApprovalState::Allowed {
                // It was given before `second_person` was switched on.
                if needs_second_person
                    && approval.decider_id.as_ref().is_none_or(|id| *id == approval.subject)
                {
                    store.end(approval.id).await?;
                    continue;
                }
                if store.spend(&approval).await? {
                    let used = approval.event("approval.used", &store.clock);
                    return Ok(Self { store, approval, request, used });
                }
                continue;
            }
            // Under the approval's own id, so that repeats add no row.
            let (id, outcome) = (approval.id.as_bytes().to_vec().into(), Outcome::Ok.into());
            recorder
                .commit(Record { id, outcome, ..approval.event("approval.requested", &store.clock) })
                .await?;
            return Err(match state {
                ApprovalState::Denied => ApprovalError::Denied(approval.id),
                _ => ApprovalError::Pending { id: approval.id, needs_second_person },
            });
        }
    }

    pub fn id(&self) -> Uuid {
        self.approval.id
    }

    pub async fn release(self) {
        if let Err(cause) = self.store.restore(&self.approval).await {
            tracing::warn!(%cause, "a call that was not sent will need another approval");
        }
    }

    /// For a call that its source answered with a question. The approval then covers one reply to that question,
    /// and no new start of the call: the source may have acted before it asked.
    pub async fn pass_on(self, round: &str) {
        if let Err(cause) = self.store.pass_on(self.approval.id, &self.request, round).await {
            tracing::warn!(%cause, "the reply to a source's question will need another approval");
        }
    }
}
