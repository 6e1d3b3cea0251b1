//! Stage 5: reserves the call's approval and its share of a budget. Both go back if the request does not leave.

use doorward_channel::Channel;
use doorward_proto::{
    audit::v1::{Outcome, Record},
    tools::v1::{ApprovalState, Link, call_tool_response::Answer},
};
use doorward_protocol::call_detail::{CallDetail, Reason};
use tokio_util::task::TaskTracker;

use super::{arguments::CheckedCall, error::CallError, place::Placed};
use crate::{
    approvals::{self, ApprovalError, Reservation},
    audit::Recorder,
    budget::{BudgetError, Charge},
    surface::Surface,
};

pub struct Reserved<'a> {
    pub placed: Placed<'a>,
    pub reservations: Reservations<'a>,
    _stage: (),
}

#[derive(Default)]
pub struct Reservations<'a> {
    pub approval: Option<Box<Reservation<'a>>>,
    charge: Option<Box<Charge>>,
}

impl<'a> Reservations<'a> {
    /// Once it is known whether the call has gone ahead. Returns the approval that it has used.
    pub async fn settle(
        self,
        has_left: bool,
        recorder: &Recorder,
        tasks: &TaskTracker,
        detail: &mut CallDetail,
    ) -> Option<Box<Reservation<'a>>> {
        if let Some(approval) = &self.approval {
            let outcome = if has_left { Outcome::Ok } else { Outcome::Cancelled }.into();
            tasks.spawn(recorder.commit_eventually(Record { outcome, ..approval.used.clone() }));
        }
        if has_left {
            return self.approval;
        }
        self.release(detail).await;
        None
    }

    pub async fn release(self, detail: &mut CallDetail) {
        // Boxed, so that other calls do not pay for the size of their state.
        if let Some(approval) = self.approval {
            detail.approval_state = Some(ApprovalState::Allowed.to_string());
            Box::pin(approval.release()).await;
        }
        if let Some(charge) = self.charge {
            Box::pin(charge.release()).await;
        }
    }
}

pub async fn take<'a>(
    mut placed: Placed<'a>,
    surface: &Surface,
    limits: &Channel,
    approvals: &'a approvals::Store,
    recorder: &Recorder,
    detail: &mut CallDetail,
) -> Result<Reserved<'a>, CallError> {
    let checked = &mut placed.credentialed.checked;
    let reservations = reserve(checked, surface, limits, approvals, recorder, detail).await?;
    Ok(Reserved { placed, reservations, _stage: () })
}

/// The approval comes first, so that a call that has to wait never touches the budget.
pub async fn reserve<'a>(
    checked: &mut impl CheckedCall<'a>,
    surface: &Surface,
    limits: &Channel,
    approvals: &'a approvals::Store,
    recorder: &Recorder,
    detail: &mut CallDetail,
) -> Result<Reservations<'a>, CallError> {
    let (approver, call) = (Approver { surface, approvals, recorder }, checked.call());
    let mut reservations = approver.reserve(checked, detail).await?;
    if let Some(budget) = surface.budgets.get(call.tool.name()) {
        match Box::pin(budget.charge(limits, &call.input.caller)).await {
            Ok(charge) => reservations.charge = charge.map(Box::new),
            Err(BudgetError { retry_after_seconds }) => {
                reservations.release(detail).await;
                detail.over_budget = Some(budget.name.clone());
                let cheaper = budget.fallback.clone().ok_or_else(|| {
                    let name = &budget.name;
                    let message = format!("Nothing was sent: your `{name}` budget is spent. Retry in {retry_after_seconds} seconds.");
                    CallError::forbidden(Reason::OverBudget, message)
                })?;
                (detail.approval, detail.approval_state) = (None, None);
                *checked = checked.with(cheaper, detail)?;
                reservations = approver.reserve(checked, detail).await?;
            }
        }
    }
    Ok(reservations)
}

struct Approver<'a, 'b> {
    surface: &'b Surface,
    approvals: &'a approvals::Store,
    recorder: &'b Recorder,
}

impl<'a> Approver<'a, '_> {
    async fn reserve(
        &self,
        checked: &mut impl CheckedCall<'a>,
        detail: &mut CallDetail,
    ) -> Result<Reservations<'a>, CallError> {
        let Some(request) = checked.take_approval() else { return Ok(Reservations::default()) };
        let (tool, round) = (checked.call().tool.name(), &checked.call().input.client.request_state);
        let taken = Box::pin(Reservation::take(
            self.approvals,
            self.recorder,
            self.surface.approvals,
            *request,
            round,
        ));
        let (id, state, reserved) = match taken.await {
            Ok(approval) => (
                approval.id(),
                ApprovalState::Used,
                Ok(Reservations { approval: Some(approval.into()), charge: None }),
            ),
            Err(ApprovalError::Pending { id, needs_second_person }) => {
                let whose = if needs_second_person { "a second person's" } else { "a person's" };
                let message = format!(
                    "Nothing was sent yet: {tool} needs {whose} approval. Once it is given, repeat the call with \
                     the same arguments."
                );
                let link = Answer::Link(Link { url: format!("/approvals/{id}"), message });
                (id, ApprovalState::Pending, Err(CallError::new(Reason::ApprovalPending, link)))
            }
            Err(ApprovalError::Denied(id)) => {
                let message = "Nothing was sent: a person denied this call. Do not repeat it.";
                (id, ApprovalState::Denied, Err(CallError::forbidden(Reason::ApprovalDenied, message)))
            }
            Err(ApprovalError::CannotAsk(why)) => {
                return Err(CallError::forbidden(
                    Reason::ApprovalUnavailable,
                    format!("Nothing was sent: {why}"),
                ));
            }
            Err(ApprovalError::Unrecorded) => return Err(CallError::Unrecorded),
        };
        (detail.approval, detail.approval_state) = (Some(id), Some(state.to_string()));
        reserved
    }
}
