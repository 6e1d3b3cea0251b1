//! `TokenService`: who a bearer token belongs to, and when that stops being true.

use doorward_proto::{
    identity::v1::Caller,
    tokens::v1::{resolve_token_response::Verdict, token_service_server::TokenService, *},
};
use doorward_support::{db::unavailable, time};
use futures_util::{StreamExt, stream::BoxStream};
use sea_orm::DbErr;
use tonic::{Request, Response, Status};

use crate::{
    Tokens, activity,
    error::ServiceError,
    oauth::access,
    personal, revocations,
    sign_in::enterprise::{AssertionError, access_token},
};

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

/// Decides on a token of ours that was presented at `resource`, or at any endpoint. The verdict holds as of the revision.
pub async fn validate(
    tokens: &Tokens,
    token: &str,
    resource: Option<&str>,
) -> Result<(u64, Result<ResolvedToken, TokenError>), DbErr> {
    if let Some(hash) = personal::secret::verify(&tokens.keys, token) {
        let revision = revocations::current(&tokens.db).await?;
        Ok((revision, personal::validate(tokens, hash, resource).await?))
    } else if tokens.oauth.settings.enabled && access::is_plausible(token) {
        let revision = revocations::current(&tokens.db).await?;
        Ok((revision, access::validate(tokens, revision, token, resource).await?))
    } else {
        Ok((0, Err(TokenError::Invalid)))
    }
}

async fn resolve(
    tokens: &Tokens,
    request: &ResolveTokenRequest,
) -> Result<ResolveTokenResponse, ServiceError> {
    let (revision, verdict) = match access_token::recognise(tokens, &request.token) {
        Some(token) => match access_token::validate(tokens, token, &request.resource).await {
            Ok((revision, resolved)) => (revision, Ok(resolved)),
            Err(AssertionError::Token(error)) => (0, Err(error)),
            Err(AssertionError::Service(error)) => return Err(error),
        },
        None => validate(tokens, &request.token, Some(&request.resource)).await?,
    };
    let (verdict, expires_at) = match verdict {
        Ok(ResolvedToken { caller, expires_at }) => (Verdict::Caller(caller), expires_at),
        Err(error) => (Verdict::Refusal(error.into()), None),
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
        Ok(Response::new(resolve(self, request.get_ref()).await?))
    }

    async fn refresh_caller(
        &self,
        request: Request<RefreshCallerRequest>,
    ) -> Result<Response<RefreshCallerResponse>, Status> {
        let was = request.into_inner().caller.unwrap_or_default();
        let now = crate::current_caller::read(self, was).await.map_err(unavailable)?;
        let refusal = now.as_ref().err().map(|error| (*error).into());
        Ok(Response::new(RefreshCallerResponse { caller: now.ok(), refusal }))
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
        activity::record(&self.db, self.clock.now(), request.get_ref()).await.map_err(unavailable)?;
        Ok(Response::new(RecordActivityResponse {}))
    }
}
