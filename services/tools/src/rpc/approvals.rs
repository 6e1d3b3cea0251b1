//! Shows approvals to the people whom they concern, and takes their decisions.

use doorward_channel::browser::{self, Intent};
use doorward_proto::{
    RpcRequest,
    tokens::v1::SignInError,
    tools::v1::{approval_service_server::ApprovalService, *},
};
use doorward_support::db;
use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use tonic::{Code, Request, Response, Status};

use super::approver::Approver;
use crate::{approvals::preview, service::Tools};

const MAX_DECIDED: usize = 1_000;
/// So that their audit rows share commits.
const DECIDED_AT_ONCE: usize = 16;

type Reply<T> = Result<Response<T>, Status>;

impl Tools {
    async fn approver<T: RpcRequest>(&self, request: &Request<T>) -> Result<Approver, Status> {
        let actor =
            browser::administrator(&self.pipeline().tokens, request.metadata(), Intent::of(request)).await?;
        if T::CHANGES_STATE && actor.via_token {
            return Err(SignInError::ViaToken.into());
        }
        Ok(Approver::new(self, actor))
    }
}

#[tonic::async_trait]
impl ApprovalService for Tools {
    async fn list_approvals(&self, request: Request<ListApprovalsRequest>) -> Reply<ListApprovalsResponse> {
        let (approver, store) = (self.approver(&request).await?, &self.pipeline().approvals);
        let rows = store.list(approver.visible()).await.map_err(db::unavailable)?;
        let approvals = rows.into_iter().map(|row| {
            let contents = store.unseal(&row).unwrap_or_default();
            let (arguments, arguments_cut) = preview::of(&contents.arguments);
            approver
                .describe(row, Approval { arguments, arguments_cut, description: String::new(), ..contents })
        });
        Ok(Response::new(ListApprovalsResponse { approvals: approvals.collect() }))
    }

    async fn count_approvals(
        &self,
        request: Request<CountApprovalsRequest>,
    ) -> Reply<CountApprovalsResponse> {
        let decidable = self.approver(&request).await?.decidable();
        let waiting = self.pipeline().approvals.count_waiting(decidable).await.map_err(db::unavailable)?;
        Ok(Response::new(CountApprovalsResponse { waiting: waiting.try_into().unwrap_or(u32::MAX) }))
    }

    async fn get_approval(&self, request: Request<GetApprovalRequest>) -> Reply<GetApprovalResponse> {
        let approver = self.approver(&request).await?;
        let row = approver.find(&request.get_ref().id).await?;
        let contents = self.pipeline().approvals.unseal(&row);
        let contents = contents.ok_or_else(|| Status::not_found("the approval's key is gone"))?;
        Ok(Response::new(GetApprovalResponse { approval: Some(approver.describe(row, contents)) }))
    }

    async fn decide_approval(
        &self,
        request: Request<DecideApprovalRequest>,
    ) -> Reply<DecideApprovalResponse> {
        let approver = self.approver(&request).await?;
        let DecideApprovalRequest { id, allow } = request.get_ref();
        Ok(Response::new(DecideApprovalResponse { stands: approver.decide(id, *allow).await? }))
    }

    async fn decide_approvals(
        &self,
        request: Request<DecideApprovalsRequest>,
    ) -> Reply<DecideApprovalsResponse> {
        let approver = &self.approver(&request).await?;
        let DecideApprovalsRequest { mut ids, allow } = request.into_inner();
        if ids.len() > MAX_DECIDED {
            return Err(Status::invalid_argument(format!("at most {MAX_DECIDED} can be decided at once")));
        }
        ids.sort_unstable();
        ids.dedup();
        let decisions = stream::iter(ids).map(|id| async move {
            match approver.decide(&id, allow).await {
                Ok(stands) => Ok((!stands).then_some(id)),
                Err(status) if matches!(status.code(), Code::NotFound | Code::PermissionDenied) => {
                    Ok(Some(id))
                }
                Err(status) => Err(status),
            }
        });
        let unchanged: Vec<_> = decisions.buffered(DECIDED_AT_ONCE).try_collect().await?;
        Ok(Response::new(DecideApprovalsResponse {
            unchanged_ids: unchanged.into_iter().flatten().collect(),
        }))
    }
}
