//! `TokenService`: who a bearer token belongs to, and when that stops being true.

use doorward_proto::{
    identity::v1::Caller,
    tokens::v1::{resolve_token_response::Verdict, token_service_server::TokenService, *},
};
use doorward_support::{db::unavailable, time};
use futures_util::{StreamExt, stream::BoxStream};
use sea_orm::DbErr;
use tonic::{Request, Response, Status};

use crate::{Tokens, activity, personal, revocations};

/// What a good token stands for.
pub struct Admission {
    pub caller: Caller,
    pub expires_at: Option<i64>,
}

/// Why a token is not accepted.
#[derive(Clone, Copy)]
pub enum Denial {
    Invalid,
    Revoked,
    Expired,
    WrongResource,
    NotAMember,
    AccountDisabled,
    WorkspaceDisabled,
}

impl From<Denial> for Refusal {
    fn from(denial: Denial) -> Self {
        use Action::{ContactOperator, Reconnect};
        let (reason, action, problem) = match denial {
            Denial::Invalid => ("invalid_token", Reconnect, "This server does not recognise the token."),
            Denial::Revoked => ("revoked", Reconnect, "The token has been revoked."),
            Denial::Expired => ("expired", Reconnect, "The personal token has expired."),
            Denial::WrongResource => ("wrong_resource", Reconnect, "The token is for a different endpoint."),
            Denial::NotAMember => ("not_a_member", ContactOperator, "The account has left this workspace."),
            Denial::AccountDisabled => ("account_disabled", ContactOperator, "The account is disabled."),
            Denial::WorkspaceDisabled => {
                ("workspace_disabled", ContactOperator, "The workspace is disabled.")
            }
        };
        let advice = match action {
            Reconnect => "Connect again with a new token.",
            _ => "Ask whoever runs this server to restore access.",
        };
        Self { reason: reason.to_owned(), message: format!("{problem} {advice}"), action: action.into() }
    }
}

async fn resolve(tokens: &Tokens, request: &ResolveTokenRequest) -> Result<ResolveTokenResponse, DbErr> {
    let (revision, verdict) = match personal::secret::verify(&tokens.keys, &request.token) {
        Some(hash) => {
            let revision = revocations::current(&tokens.db).await?;
            (revision, personal::admit(&tokens.db, hash, &request.resource).await?)
        }
        None => (0, Err(Denial::Invalid)),
    };
    let (verdict, expires_at) = match verdict {
        Ok(Admission { caller, expires_at }) => (Verdict::Caller(caller), expires_at),
        Err(denial) => (Verdict::Refusal(denial.into()), None),
    };
    Ok(ResolveTokenResponse {
        verdict: Some(verdict),
        expire_time: expires_at.map(time::to_timestamp),
        revision,
    })
}

#[tonic::async_trait]
impl TokenService for Tokens {
    type WatchRevocationsStream = BoxStream<'static, Result<WatchRevocationsResponse, Status>>;

    async fn resolve_token(
        &self,
        request: Request<ResolveTokenRequest>,
    ) -> Result<Response<ResolveTokenResponse>, Status> {
        resolve(self, request.get_ref()).await.map(Response::new).map_err(unavailable)
    }

    async fn watch_revocations(
        &self,
        _: Request<WatchRevocationsRequest>,
    ) -> Result<Response<Self::WatchRevocationsStream>, Status> {
        Ok(Response::new(self.feed.watch().map(Ok).boxed()))
    }

    async fn record_activity(
        &self,
        request: Request<RecordActivityRequest>,
    ) -> Result<Response<RecordActivityResponse>, Status> {
        activity::record(&self.db, request.get_ref()).await.map_err(unavailable)?;
        Ok(Response::new(RecordActivityResponse {}))
    }
}
