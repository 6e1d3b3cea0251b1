//! Which records a query may see.

use doorward_proto::{Channel, Console, audit::v1::QueryRequest, tokens::v1::GetAuthorityRequest};
use sea_orm::{ColumnTrait, Condition};
use tonic::{Request, Status};

use crate::record::Column;

pub async fn of(tokens: Option<&Channel>, request: &Request<QueryRequest>) -> Result<Condition, Status> {
    if request.extensions().get::<Console>().is_some() {
        return Ok(Condition::all());
    }
    let tokens = tokens.ok_or_else(|| {
        Status::failed_precondition("the audit role needs grpc.tokens to learn what the actor may read")
    })?;
    let QueryRequest { actor, workspace_id, subject, .. } = request.get_ref();
    let question = GetAuthorityRequest { actor: actor.clone() };
    let authority = tokens.clone().directory().get_authority(question).await?.into_inner();
    if authority.operator {
        return Ok(Condition::all());
    }
    // An empty page would read as "nothing happened there".
    if !workspace_id.is_empty() && subject != actor && !authority.workspace_ids.contains(workspace_id) {
        return Err(Status::permission_denied("only its admins and operators may read a workspace's trail"));
    }
    Ok(Condition::any()
        .add(Column::Subject.eq(actor))
        .add(Column::WorkspaceId.is_in(authority.workspace_ids)))
}
