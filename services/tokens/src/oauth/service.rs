//! `OauthService`: the endpoints that clients call.

use doorward_proto::tokens::v1::{
    OauthErrorCode::{AccessDenied, InvalidRequest, UnauthorizedClient},
    issue_tokens_request::Grant,
    oauth_service_server::OauthService,
    *,
};
use doorward_support::db::unavailable;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};
use tonic::{Request, Response, Status};

use super::{
    access, clients, codes,
    error::{EndpointError, Result, refuse},
    grants, introspection, jwt_bearer, machines, refresh, signing,
};
use crate::{Tokens, change::Change, entity::grant, personal, revocations};

fn require_enabled(tokens: &Tokens) -> Result<()> {
    let enabled = tokens.oauth.settings.enabled;
    enabled.then_some(()).ok_or_else(|| refuse(AccessDenied, "This server does not use OAuth."))
}

async fn issue(tokens: &Tokens, request: &IssueTokensRequest) -> Result<IssuedTokens> {
    require_enabled(tokens)?;
    match &request.grant {
        Some(Grant::AuthorizationCode(code)) => codes::redeem(tokens, request, code).await,
        Some(Grant::RefreshToken(token)) => refresh::exchange(tokens, request, token).await,
        Some(Grant::ClientCredentials(_)) => machines::issue(tokens, request).await,
        Some(Grant::IdJag(assertion)) => jwt_bearer::issue(tokens, request, assertion).await,
        None => Err(refuse(InvalidRequest, "Send a grant_type.")),
    }
}

/// RFC 7009, section 2.1.
async fn revoke(tokens: &Tokens, request: &RevokeTokenRequest) -> Result<()> {
    require_enabled(tokens)?;
    let client = clients::authenticate(tokens, request.client.as_ref(), None).await?.client;
    let not_theirs = || refuse(UnauthorizedClient, "The token was not issued to this client.");
    if request.token.starts_with(personal::secret::PREFIX) {
        return Err(not_theirs());
    }
    let named = match refresh::Token::parse(&request.token) {
        Some(token) => grant::Column::FamilyHash.eq(token.family_hash()),
        None => {
            let keys = signing::at(tokens, revocations::current(&tokens.db).await?).await?;
            let Some(claims) = access::verify(&keys, &request.token, tokens.clock.now()) else {
                return Ok(());
            };
            grant::Column::Id.eq(claims.grant_id)
        }
    };
    let Some(grant) = grant::Entity::find().filter(named).one(&tokens.db).await? else { return Ok(()) };
    if grant.client_id != client.id {
        return Err(not_theirs());
    }
    let mut change = Change::begin(tokens, &client.id).await?;
    grants::revoke(&mut change, grant::Column::Id.eq(grant.id), "revoked_by_client").await?;
    Ok(change.commit().await?)
}

/// A refusal is part of the answer; a database error means that there is none.
fn answer<T, O>(
    result: Result<T>,
    granted: impl FnOnce(T) -> O,
    refused: impl FnOnce(OauthError) -> O,
) -> std::result::Result<O, Status> {
    match result {
        Ok(value) => Ok(granted(value)),
        Err(EndpointError::Refused(error)) => Ok(refused(error)),
        Err(EndpointError::Database(cause)) => Err(unavailable(cause)),
    }
}

type Reply<T> = std::result::Result<Response<T>, Status>;

#[tonic::async_trait]
impl OauthService for Tokens {
    async fn register_client(
        &self,
        request: Request<RegisterClientRequest>,
    ) -> Reply<RegisterClientResponse> {
        use register_client_response::Outcome::{Error, Registration};
        let registered = clients::register(self, &request.get_ref().metadata).await;
        let outcome = answer(registered, |json| Registration(json.to_string().into()), Error)?;
        Ok(Response::new(RegisterClientResponse { outcome: Some(outcome) }))
    }

    async fn issue_tokens(&self, request: Request<IssueTokensRequest>) -> Reply<IssueTokensResponse> {
        use issue_tokens_response::Outcome;
        let outcome = answer(issue(self, request.get_ref()).await, Outcome::Tokens, Outcome::Error)?;
        Ok(Response::new(IssueTokensResponse { outcome: Some(outcome) }))
    }

    async fn revoke_token(&self, request: Request<RevokeTokenRequest>) -> Reply<RevokeTokenResponse> {
        let error = answer(revoke(self, request.get_ref()).await, |()| None, Some)?;
        Ok(Response::new(RevokeTokenResponse { error }))
    }

    async fn introspect_token(
        &self,
        request: Request<IntrospectTokenRequest>,
    ) -> Reply<IntrospectTokenResponse> {
        use introspect_token_response::Outcome;
        let introspect = async {
            require_enabled(self)?;
            introspection::introspect(self, request.get_ref()).await
        };
        let outcome = answer(introspect.await, Outcome::Introspection, Outcome::Error)?;
        Ok(Response::new(IntrospectTokenResponse { outcome: Some(outcome) }))
    }

    async fn get_key_set(&self, _: Request<GetKeySetRequest>) -> Reply<GetKeySetResponse> {
        use get_key_set_response::Outcome::{Error, KeySet};
        let outcome = answer(signing::published(self).await, |json| KeySet(json.to_string().into()), Error)?;
        Ok(Response::new(GetKeySetResponse { outcome: Some(outcome) }))
    }
}
