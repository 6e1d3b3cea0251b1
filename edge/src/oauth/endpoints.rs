//! Each endpoint turns its request into one call to the tokens service.

use std::sync::Arc;

use axum::{
    extract::State,
    response::{IntoResponse, Response},
};
use doorward_proto::tokens::v1::{
    OauthErrorCode::{AccessDenied, InvalidClient, InvalidGrant},
    issue_tokens_request::Grant,
    *,
};
use doorward_protocol::oauth::Form;
use http::StatusCode;
use serde_json::json;

use super::{
    Oauth,
    reply::{self, EndpointError, no_outcome},
    request::{self, PostRequest},
};
use crate::{
    auth::IntrospectionError,
    limiter::{Limit, LimitKey},
};

pub async fn register(State(oauth): State<Arc<Oauth>>, post: PostRequest) -> Result<Response, EndpointError> {
    use register_client_response::Outcome;

    if !oauth.features.enabled || !oauth.features.registration {
        return Err(EndpointError::new(
            AccessDenied,
            "Clients cannot register here. Ask whoever runs this server.",
        ));
    }
    oauth.throttle.limiter.admit(Limit::Register, post.from, LimitKey::Address, 1).await?;
    let reply = oauth.service.clone().register_client(RegisterClientRequest { metadata: post.body }).await?;
    match reply.into_inner().outcome.ok_or_else(no_outcome)? {
        Outcome::Registration(json) => Ok((StatusCode::CREATED, reply::json(json)).into_response()),
        Outcome::Error(error) => Err(EndpointError::Refused(error)),
    }
}

pub async fn token(State(oauth): State<Arc<Oauth>>, post: PostRequest) -> Result<Response, EndpointError> {
    use issue_tokens_response::Outcome;

    let form = Form::parse(&post.body);
    let (client, grant) = (post.proof(&form)?, request::grant(&form)?);
    match &grant {
        Grant::RefreshToken(token) => oauth.throttle.admit_refresh(post.from, token).await?,
        _ => oauth.throttle.admit_client(post.from, &client.client_id).await?,
    }
    let is_refresh = matches!(grant, Grant::RefreshToken(_));
    let request = IssueTokensRequest {
        issuer: oauth.site.base_for(&post.headers).issuer().to_owned(),
        client: Some(client),
        grant: Some(grant),
        scope: request::optional(&form, "scope")?,
        resources: form.all("resource").map(String::from).collect(),
    };
    let reply = oauth.service.clone().issue_tokens(request).await?;
    let issued = match reply.into_inner().outcome.ok_or_else(no_outcome)? {
        Outcome::Tokens(issued) => issued,
        Outcome::Error(error) => {
            if is_refresh && error.code() == InvalidGrant {
                oauth.throttle.count_guess(post.from).await?;
            }
            return Err(refuse(&oauth, &post, error).await);
        }
    };
    let mut answer = json!({
        "access_token": issued.access_token,
        "token_type": "Bearer",
        "expires_in": issued.expires_in_seconds,
        "scope": issued.scope,
    });
    if !issued.resource.is_empty() {
        answer["resource"] = issued.resource.into();
    }
    if !issued.refresh_token.is_empty() {
        oauth.throttle.note_issued(&issued.refresh_token);
        answer["refresh_token"] = issued.refresh_token.into();
    }
    Ok(reply::json(answer.to_string()))
}

pub async fn revoke(State(oauth): State<Arc<Oauth>>, post: PostRequest) -> Result<StatusCode, EndpointError> {
    let form = Form::parse(&post.body);
    let (client, token) = (post.proof(&form)?, request::required(&form, "token")?);
    oauth.throttle.admit_client(post.from, &client.client_id).await?;
    let reply =
        oauth.service.clone().revoke_token(RevokeTokenRequest { client: Some(client), token }).await?;
    match reply.into_inner().error {
        None => Ok(StatusCode::OK),
        Some(error) => Err(refuse(&oauth, &post, error).await),
    }
}

/// An API may ask for each request that it serves, so only failed attempts are counted.
pub async fn introspect(
    State(oauth): State<Arc<Oauth>>,
    post: PostRequest,
) -> Result<Response, EndpointError> {
    let form = Form::parse(&post.body);
    let (client, token) = (post.proof(&form)?, request::required(&form, "token")?);
    match oauth.authenticator.introspect(&oauth.service, client, token).await {
        Ok(document) => Ok(reply::json(document)),
        Err(IntrospectionError::Refused(error)) => Err(refuse(&oauth, &post, error).await),
        Err(IntrospectionError::Unavailable(status)) => Err(status.into()),
    }
}

pub async fn key_set(State(oauth): State<Arc<Oauth>>) -> Result<Response, EndpointError> {
    use get_key_set_response::Outcome;

    match oauth
        .service
        .clone()
        .get_key_set(GetKeySetRequest {})
        .await?
        .into_inner()
        .outcome
        .ok_or_else(no_outcome)?
    {
        Outcome::KeySet(json) => Ok(reply::json(json)),
        Outcome::Error(error) => Err(EndpointError::Refused(error)),
    }
}

async fn refuse(oauth: &Oauth, post: &PostRequest, error: OauthError) -> EndpointError {
    if error.code() == InvalidClient
        && let Err(exceeded) = oauth.throttle.count_guess(post.from).await
    {
        return exceeded.into();
    }
    post.refused(error)
}
