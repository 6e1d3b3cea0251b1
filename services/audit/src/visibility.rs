//! Which records a query may see.

use doorward_proto::{
    Channel, Console,
    audit::v1::{Bearer, QueryRequest},
    browser::{self, Intent},
    identity::v1::Role,
    tokens::v1::{
        Actor, ResolveTokenRequest, resolve_token_response::Verdict, token_service_client::TokenServiceClient,
    },
};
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
    let QueryRequest { bearer, workspace_id, subject, .. } = request.get_ref();
    if let Some(bearer) = bearer {
        return of_bearer(tokens, bearer.clone()).await;
    }
    let Actor { id, operator, seats, .. } = browser::actor(tokens, request.metadata(), Intent::Read).await?;
    if operator {
        return Ok(Condition::all());
    }
    let administered = seats.into_iter().filter(|seat| seat.role() == Role::Admin);
    let administered: Vec<_> = administered.map(|seat| seat.workspace_id).collect();
    // An empty page would read as "nothing happened there".
    if !workspace_id.is_empty() && *subject != id && !administered.contains(workspace_id) {
        return Err(Status::permission_denied("only its admins and operators may read a workspace's trail"));
    }
    Ok(Condition::any().add(Column::Subject.eq(id)).add(Column::WorkspaceId.is_in(administered)))
}

/// A token is given to an assistant, so it never carries its owner's right to administer.
async fn of_bearer(tokens: &Channel, Bearer { token, resource }: Bearer) -> Result<Condition, Status> {
    let reply = TokenServiceClient::new(tokens.clone())
        .resolve_token(ResolveTokenRequest { token, resource })
        .await?;
    let Some(Verdict::Caller(caller)) = reply.into_inner().verdict else {
        return Err(Status::unauthenticated("the token is not accepted for that resource"));
    };
    Ok(Condition::all()
        .add(Column::Subject.eq(caller.subject))
        .add(Column::WorkspaceId.eq(caller.workspace_id)))
}
