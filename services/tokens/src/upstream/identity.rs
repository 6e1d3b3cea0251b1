//! Short-lived JWTs that tell an API who is calling.

use std::time::Duration;

use doorward_proto::tokens::v1::{ObtainCredentialResponse, upstream_terms::Identity};
use serde::Serialize;
use tonic::Status;
use uuid::Uuid;

use super::CredentialRequest;
use crate::{error::Result, oauth::signing};

/// What every JWT library accepts, and no MCP endpoint does: access tokens are `at+jwt`.
const TYPE: &str = "JWT";
const LIFETIME: Duration = Duration::from_mins(5);
/// The rest is for a slow call, and for an API whose clock is ahead.
const REUSE: Duration = Duration::from_mins(4);

#[derive(Serialize)]
struct Claims<'a> {
    iss: &'a str,
    sub: &'a str,
    aud: &'a str,
    iat: u64,
    exp: u64,
    jti: Uuid,
    #[serde(skip_serializing_if = "str::is_empty")]
    email: &'a str,
    workspace: &'a str,
    workspace_name: &'a str,
    role: String,
    scope: String,
    client_id: &'a str,
}

pub(super) async fn mint(
    request: CredentialRequest<'_>,
    terms: &Identity,
) -> Result<ObtainCredentialResponse> {
    let CredentialRequest { tokens, caller, .. } = request;
    let key = signing::signer(tokens).await.map_err(|cause| {
        tracing::error!(%cause, "no identity token can be signed");
        Status::unavailable("there is no key to sign with")
    })?;
    let now = tokens.clock.timestamp().seconds.unsigned_abs();
    let claims = Claims {
        iss: tokens.site.public().issuer(),
        sub: &caller.subject,
        aud: &terms.audience,
        iat: now,
        exp: now + LIFETIME.as_secs(),
        jti: Uuid::new_v4(),
        email: &caller.email,
        workspace: &caller.workspace_id,
        workspace_name: &caller.workspace_name,
        role: caller.role().to_string(),
        scope: caller.scopes.join(" "),
        client_id: &caller.client_id,
    };
    let (token, reuse_for) = (key.sign(TYPE, &claims), REUSE.try_into().ok());
    Ok(ObtainCredentialResponse { token, reuse_for, link: String::new() })
}
