//! Shows approvals to the people who may decide them, and takes their decisions.

use doorward_channel::browser::{self, Intent};
use doorward_proto::{
    audit::v1::{Outcome, Record},
    tokens::v1::Actor,
    tools::v1::{approval_service_server::ApprovalService, *},
};
use doorward_support::{Clock, db, time};
use opentelemetry::context::FutureExt;
use sea_orm::{ColumnTrait, Condition};
use serde_json::json;
use tonic::{Request, Response, Status};

use crate::{
    approvals::{Column, Model},
    call::Pipeline,
    caller,
    service::Tools,
};

impl Tools {
    /// The actor's own calls in workspaces where they still are, and all calls where they are an approver.
    fn decidable_by(&self, actor: &Actor) -> Condition {
        let approver = self.surface().approvals.approver;
        let seats = || actor.seats.iter();
        let overseen = seats().filter(|seat| approver.is_some() && caller::role(seat.role()) >= approver);
        let own = Condition::all()
            .add(Column::Subject.eq(&actor.id))
            .add(Column::WorkspaceId.is_in(seats().map(|seat| &seat.workspace_id)));
        Condition::any().add(own).add(Column::WorkspaceId.is_in(overseen.map(|seat| &seat.workspace_id)))
    }

    async fn approval_for(&self, actor: &Actor, id: &str) -> Result<Model, Status> {
        let unknown = || Status::not_found("there is no such approval");
        let found =
            self.pipeline().approvals.find(id.parse().map_err(|_| unknown())?, self.decidable_by(actor));
        found.await.map_err(db::unavailable)?.ok_or_else(unknown)
    }
}

#[tonic::async_trait]
impl ApprovalService for Tools {
    async fn list_approvals(
        &self,
        request: Request<ListApprovalsRequest>,
    ) -> Result<Response<ListApprovalsResponse>, Status> {
        let actor = browser::actor(&self.pipeline().tokens, request.metadata(), Intent::of(&request)).await?;
        let rows =
            self.pipeline().approvals.list(self.decidable_by(&actor)).await.map_err(db::unavailable)?;
        let approvals =
            rows.into_iter().map(|row| describe(row, Approval::default(), &self.pipeline().clock)).collect();
        Ok(Response::new(ListApprovalsResponse { approvals }))
    }

    async fn get_approval(
        &self,
        request: Request<GetApprovalRequest>,
    ) -> Result<Response<GetApprovalResponse>, Status> {
        let actor = browser::actor(&self.pipeline().tokens, request.metadata(), Intent::of(&request)).await?;
        let row = self.approval_for(&actor, &request.get_ref().id).await?;
        let contents = self.pipeline().approvals.unseal(&row);
        let contents = contents.ok_or_else(|| Status::not_found("the approval's key is gone"))?;
        Ok(Response::new(GetApprovalResponse {
            approval: Some(describe(row, contents, &self.pipeline().clock)),
        }))
    }

    async fn decide_approval(
        &self,
        request: Request<DecideApprovalRequest>,
    ) -> Result<Response<DecideApprovalResponse>, Status> {
        let actor = browser::actor(&self.pipeline().tokens, request.metadata(), Intent::of(&request)).await?;
        let DecideApprovalRequest { id, allow } = request.into_inner();
        let row = self.approval_for(&actor, &id).await?;
        if row.current_state(&self.pipeline().clock) == ApprovalState::Pending {
            let verdict = if allow { ApprovalState::Allowed } else { ApprovalState::Denied };
            let tools = self.clone();
            // A task of its own, so that a browser that hangs up does not cancel the record.
            let decision = async move { decide(tools.pipeline(), row, verdict, actor).await };
            let decision = self.pipeline().tasks.spawn(decision.with_current_context());
            decision.await.map_err(|_| Status::internal("the decision ended without an answer"))??;
        }
        Ok(Response::new(DecideApprovalResponse {}))
    }
}

/// As with a write, the audit row comes first and its outcome afterwards.
async fn decide(pipeline: &Pipeline, row: Model, verdict: ApprovalState, actor: Actor) -> Result<(), Status> {
    let record = Record {
        subject: actor.id,
        email: actor.email.clone(),
        detail: json!({ "approval": row.id, "caller": row.subject }).to_string(),
        ..row.event(&format!("approval.{verdict}"), &pipeline.clock)
    };
    let recorded = pipeline.recorder.commit(record.clone()).await;
    recorded.map_err(|_| Status::unavailable("the audit trail is unavailable"))?;
    let stands = pipeline.approvals.decide(row.id, verdict, &actor.email).await.map_err(db::unavailable)?;
    let outcome = if stands { Outcome::Ok } else { Outcome::Error };
    pipeline.tasks.spawn(pipeline.recorder.commit_eventually(Record { outcome: outcome.into(), ..record }));
    Ok(())
}

fn describe(row: Model, contents: Approval, clock: &Clock) -> Approval {
    Approval {
        id: row.id.to_string(),
        state: row.current_state(clock).into(),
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
