//! Which approvals a person sees and may decide, and the making of one decision.

use doorward_proto::{
    audit::v1::{Outcome, Record},
    tokens::v1::Actor,
    tools::v1::{Approval, ApprovalState},
};
use doorward_support::{db, time};
use opentelemetry::context::FutureExt;
use prost::Message;
use sea_orm::{ColumnTrait, Condition};
use serde_json::json;
use tonic::Status;

use crate::{
    approvals::{Column, Model},
    caller,
    service::Tools,
    settings::ApprovalSettings,
};

#[derive(Clone)]
pub struct Approver {
    tools: Tools,
    actor: Actor,
    settings: ApprovalSettings,
}

impl Approver {
    pub fn new(tools: &Tools, actor: Actor) -> Self {
        Self { tools: tools.clone(), actor, settings: tools.surface().approvals }
    }

    /// Their own calls in workspaces where they still are, and all calls where they have the approver's role.
    pub fn visible(&self) -> Condition {
        let (approver, memberships) = (self.settings.approver, || self.actor.seats.iter());
        let overseen = memberships().filter(|it| approver.is_some() && caller::role(it.role()) >= approver);
        let own = Condition::all()
            .add(Column::Subject.eq(&self.actor.id))
            .add(Column::WorkspaceId.is_in(memberships().map(|it| &it.workspace_id)));
        Condition::any().add(own).add(Column::WorkspaceId.is_in(overseen.map(|it| &it.workspace_id)))
    }

    /// The visible ones for which [`Self::needs_second_person`] is false.
    pub fn decidable(&self) -> Condition {
        let not_theirs_or_no_matter = Condition::any()
            .add(Column::Subject.ne(&self.actor.id))
            .add(Column::SecondPerson.eq(false))
            .add_option((!self.settings.second_person).then(|| Column::SecondPerson.is_null()));
        Condition::all().add(self.visible()).add(not_theirs_or_no_matter)
    }

    fn needs_second_person(&self, row: &Model) -> bool {
        row.subject == self.actor.id && row.second_person.unwrap_or(self.settings.second_person)
    }

    pub async fn find(&self, id: &str) -> Result<Model, Status> {
        let unknown = || Status::not_found("there is no such approval");
        let found = self.tools.pipeline().approvals.find(id.parse().map_err(|_| unknown())?, self.visible());
        found.await.map_err(db::unavailable)?.ok_or_else(unknown)
    }

    /// Whether the approval is now as they decided.
    pub async fn decide(&self, id: &str, allow: bool) -> Result<bool, Status> {
        let (pipeline, row) = (self.tools.pipeline(), self.find(id).await?);
        if self.needs_second_person(&row) {
            return Err(Status::permission_denied(
                "this call needs a second person, so it is not yours to decide",
            ));
        }
        let verdict = if allow { ApprovalState::Allowed } else { ApprovalState::Denied };
        let state = row.current_state(&pipeline.clock);
        if state == verdict || (allow && state == ApprovalState::Used) {
            return Ok(true);
        }
        // A task of its own, so that a browser that hangs up does not cancel the record.
        let decision = pipeline.tasks.spawn(self.clone().record(row, verdict).with_current_context());
        decision.await.map_err(|_| Status::internal("the decision ended without an answer"))?
    }

    /// As with a write, the audit row comes first and its outcome afterwards.
    async fn record(self, row: Model, verdict: ApprovalState) -> Result<bool, Status> {
        let (pipeline, Actor { id, email, .. }) = (self.tools.pipeline(), &self.actor);
        let mut detail = json!({ "approval": row.id, "caller": row.subject });
        if row.current_state(&pipeline.clock) == ApprovalState::Allowed {
            detail["withdraws"] = row.decided_by.as_str().into();
        }
        let record = Record {
            subject: id.clone(),
            email: email.clone(),
            detail: detail.to_string(),
            ..row.event(&format!("approval.{verdict}"), &pipeline.clock)
        };
        let recorded = pipeline.recorder.commit(record.clone()).await;
        recorded.map_err(|_| Status::unavailable("the audit trail is unavailable"))?;
        let is_made = match verdict {
            ApprovalState::Allowed => pipeline.approvals.allow(row.id, &self.actor).await,
            _ => pipeline.approvals.deny(&row, &self.actor).await,
        };
        let is_made = is_made.map_err(db::unavailable)?;
        let outcome = if is_made { Outcome::Ok } else { Outcome::Error };
        pipeline
            .tasks
            .spawn(pipeline.recorder.commit_eventually(Record { outcome: outcome.into(), ..record }));
        // Someone may have just made the same decision.
        Ok(is_made || self.find(&row.id.to_string()).await?.current_state(&pipeline.clock) == verdict)
    }

    pub fn describe(&self, row: Model, contents: Approval) -> Approval {
        Approval {
            id: row.id.to_string(),
            state: row.current_state(&self.tools.pipeline().clock).into(),
            needs_second_person: self.needs_second_person(&row),
            ending: row.ending.and_then(|ending| Record::decode(ending.as_slice()).ok()),
            subject: row.subject,
            email: row.email,
            workspace_id: row.workspace_id,
            client_id: row.client_id,
            credential_id: row.credential_id,
            tool: row.tool,
            title: row.title,
            create_time: Some(time::to_timestamp(row.created_at)),
            expire_time: Some(time::to_timestamp(row.expires_at)),
            decided_by: row.decided_by,
            ..contents
        }
    }
}
