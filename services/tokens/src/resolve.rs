//! `TokenService`: who a bearer token belongs to, and when that stops being true.

use std::sync::Arc;

use doorward_proto::{
    identity::v1::Caller,
    tokens::v1::{resolve_token_response::Verdict, token_service_server::TokenService, *},
};
use doorward_support::{Batcher, db::unavailable, time};
use futures_util::{StreamExt, stream::BoxStream};
use sea_orm::DbErr;
use tonic::{Request, Response, Status};

use crate::{
    Tokens,
    activity::{self, Recording},
    sign_in::enterprise::{AssertionError, access_token},
    validation::{self, Presented},
};

const MAX_BATCH: usize = 64;

/// What a good token stands for.
pub struct ResolvedToken {
    pub caller: Caller,
    pub expires_at: Option<i64>,
}

/// Why a token is not accepted.
#[derive(Clone, Copy, Debug)]
pub enum TokenError {
    Invalid,
    Revoked,
    Expired,
    NeedsRefresh,
    NoSigningKey,
    WrongResource,
    NotAnAccessToken,
    NotAdmitted,
    NotAMember,
    AccountDisabled,
    SignInLapsed,
    WorkspaceDisabled,
}

impl From<TokenError> for Refusal {
    fn from(error: TokenError) -> Self {
        use Action::{ContactOperator, Reconnect, Refresh};
        let (reason, action, problem) = match error {
            TokenError::Invalid => ("invalid_token", Reconnect, "This server does not recognise the token."),
            TokenError::Revoked => ("revoked", Reconnect, "The token has been revoked."),
            TokenError::Expired => ("expired", Reconnect, "The personal token has expired."),
            TokenError::NeedsRefresh => ("expired", Refresh, "The access token has expired."),
            TokenError::NoSigningKey => {
                ("no_signing_key", ContactOperator, "The server has no usable signing key.")
            }
            TokenError::WrongResource => {
                ("wrong_resource", Reconnect, "The token is for a different endpoint.")
            }
            TokenError::NotAnAccessToken => ("invalid_token", Reconnect, "The token is not an access token."),
            TokenError::NotAdmitted => {
                ("not_admitted", ContactOperator, "This account may not use this server.")
            }
            TokenError::NotAMember => {
                ("not_a_member", ContactOperator, "The account has left this workspace.")
            }
            TokenError::AccountDisabled => ("account_disabled", ContactOperator, "The account is disabled."),
            TokenError::SignInLapsed => {
                ("sign_in_lapsed", Reconnect, "The account's owner must sign in again.")
            }
            TokenError::WorkspaceDisabled => {
                ("workspace_disabled", ContactOperator, "The workspace is disabled.")
            }
        };
        let advice = match action {
            Refresh => "Refresh it, and try again.",
            Reconnect => "Connect again with a new token.",
            _ => "Ask whoever runs this server to restore access.",
        };
        Self { reason: reason.to_owned(), message: format!("{problem} {advice}"), action: action.into() }
    }
}

/// The revision as of which it holds, and the verdict.
pub type Validation = (u64, Result<ResolvedToken, TokenError>);

/// Checks tokens in batches, so that many first uses share a few statements.
#[derive(Clone)]
pub struct TokenResolver {
    tokens: Tokens,
    batcher: Batcher<Presented, Result<(Validation, Recording), DbErr>>,
}

impl TokenResolver {
    pub fn start(tokens: Tokens) -> Self {
        let shared = Arc::new(tokens.clone());
        let batcher = Batcher::start(MAX_BATCH, move |presented: Vec<_>| {
            let (tokens, count) = (shared.clone(), presented.len());
            async move {
                match validation::validate_all(&tokens, presented).await {
                    Ok(verdicts) => verdicts.into_iter().map(Ok).collect(),
                    // Each request logs it, under its own trace.
                    Err(cause) => (0..count).map(|_| Err(cause.clone())).collect(),
                }
            }
        });
        Self { tokens, batcher }
    }

    async fn validate(
        &self,
        ResolveTokenRequest { token, resource }: ResolveTokenRequest,
    ) -> Result<Validation, Status> {
        if let Some(token) = access_token::recognise(&self.tokens, &token) {
            return match Box::pin(access_token::validate(&self.tokens, token, &resource)).await {
                Ok((revision, resolved)) => Ok((revision, Ok(resolved))),
                Err(AssertionError::Token(error)) => Ok((0, Err(error))),
                Err(AssertionError::Service(error)) => Err(error.into()),
            };
        }
        let Some(presented) = Presented::new(&self.tokens, token, Some(resource)) else {
            return Ok((0, Err(TokenError::Invalid)));
        };
        let checked =
            self.batcher.submit(presented).await.map_err(|cause| Status::unavailable(cause.to_string()))?;
        let (validation, first_use) = checked.map_err(unavailable)?;
        first_use.await;
        Ok(validation)
    }
}

#[tonic::async_trait]
impl TokenService for TokenResolver {
    type WatchRevocationsStream = BoxStream<'static, Result<WatchRevocationsResponse, Status>>;

    async fn resolve_token(
        &self,
        request: Request<ResolveTokenRequest>,
    ) -> Result<Response<ResolveTokenResponse>, Status> {
        let (revision, verdict) = self.validate(request.into_inner()).await?;
        let (verdict, expires_at) = match verdict {
            Ok(ResolvedToken { caller, expires_at }) => (Verdict::Caller(caller), expires_at),
            Err(error) => (Verdict::Refusal(error.into()), None),
        };
        let expire_time = expires_at.map(time::to_timestamp);
        Ok(Response::new(ResolveTokenResponse { verdict: Some(verdict), expire_time, revision }))
    }

    async fn refresh_caller(
        &self,
        request: Request<RefreshCallerRequest>,
    ) -> Result<Response<RefreshCallerResponse>, Status> {
        let was = request.into_inner().caller.unwrap_or_default();
        let now = crate::current_caller::read(&self.tokens, was).await.map_err(unavailable)?;
        let refusal = now.as_ref().err().map(|error| (*error).into());
        Ok(Response::new(RefreshCallerResponse { caller: now.ok(), refusal }))
    }

    async fn watch_revocations(
        &self,
        _: Request<WatchRevocationsRequest>,
    ) -> Result<Response<Self::WatchRevocationsStream>, Status> {
        Ok(Response::new(self.tokens.feed.watch().map(Ok).boxed()))
    }

    async fn record_activity(
        &self,
        request: Request<RecordActivityRequest>,
    ) -> Result<Response<RecordActivityResponse>, Status> {
        activity::record(&self.tokens.db, self.tokens.clock.now(), request.get_ref())
            .await
            .map_err(unavailable)?;
        Ok(Response::new(RecordActivityResponse {}))
    }
}
