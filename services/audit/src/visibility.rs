//! Who is reading, and which records are open to them.

use doorward_channel::{
    Channel, Console,
    browser::{self, Intent, UserCredentials},
};
use doorward_proto::{
    AdminScope,
    audit::v1::Bearer,
    tokens::v1::{
        ResolveTokenRequest, resolve_token_response::Verdict, token_service_client::TokenServiceClient,
    },
};
use tonic::{Request, Status};

pub enum Reader {
    Operator,
    /// Sees their own records, and those of the workspaces that they administer.
    Person {
        id: String,
        administers: Vec<String>,
    },
    /// A token is given to an assistant, so it never carries its owner's right to administer.
    Token {
        subject: String,
        workspace_id: String,
    },
}

impl Reader {
    pub async fn of<T>(
        tokens: Option<&Channel>,
        request: &Request<T>,
        bearer: Option<Bearer>,
    ) -> Result<Self, Status> {
        if request.extensions().get::<Console>().is_some() {
            return Ok(Self::Operator);
        }
        let tokens = tokens.ok_or_else(|| {
            Status::failed_precondition("the audit role needs grpc.tokens to learn what the actor may read")
        })?;
        // Whoever got in by showing an admin token is judged by that alone.
        if let Some(bearer) =
            bearer.filter(|_| UserCredentials::of(request.metadata()).admin_token.is_empty())
        {
            return Self::of_bearer(tokens, bearer).await;
        }
        let actor = browser::administrator(tokens, request.metadata(), Intent::Read).await?;
        Ok(match actor.admin_scope() {
            AdminScope::Deployment => Self::Operator,
            AdminScope::Workspaces(administers) => Self::Person { id: actor.id, administers },
        })
    }

    async fn of_bearer(tokens: &Channel, Bearer { token, resource }: Bearer) -> Result<Self, Status> {
        let reply = TokenServiceClient::new(tokens.clone())
            .resolve_token(ResolveTokenRequest { token, resource })
            .await?;
        let Some(Verdict::Caller(caller)) = reply.into_inner().verdict else {
            return Err(Status::unauthenticated("the token is not accepted for that resource"));
        };
        Ok(Self::Token { subject: caller.subject, workspace_id: caller.workspace_id })
    }

    /// The empty id stands for every workspace.
    pub fn require_admin(&self, workspace_id: &str) -> Result<(), Status> {
        match self {
            Self::Operator => Ok(()),
            Self::Person { administers, .. } if administers.iter().any(|id| id == workspace_id) => Ok(()),
            _ => Err(Status::permission_denied("only its admins and operators may read a workspace's trail")),
        }
    }
}
