//! Access tokens: JWTs (RFC 9068) that work for as long as their grant exists.

use std::sync::Arc;

use doorward_proto::{identity::v1::Caller, tokens::v1::*};
use doorward_protocol::Base;
use doorward_support::time;
use sea_orm::{DbErr, EntityTrait};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    failure::{Result, refuse},
    machines,
    signing::{self, Key, KeySet},
    terms,
};
use crate::{
    Tokens, activity,
    directory::members::Member,
    entity::grant,
    resolve::{Admission, Denial},
};

/// Sets access tokens apart from everything else that the same keys sign.
const TYPE: &str = "at+jwt";
const MICROS_PER_SECOND: i64 = 1_000_000;

#[derive(Deserialize, Serialize)]
pub struct Claims {
    pub iss: String,
    sub: String,
    aud: String,
    exp: i64,
    pub iat: i64,
    jti: Uuid,
    client_id: String,
    scope: String,
    workspace_id: String,
    pub grant_id: String,
}

/// All that it takes to answer a token request. It is made before anything is spent, so that whatever it finds
/// wrong costs the client nothing.
pub struct Mint<'a> {
    key: Arc<Key>,
    base: &'a Base,
    scope: String,
    lifetime: i64,
}

impl<'a> Mint<'a> {
    pub async fn prepare(
        tokens: &'a Tokens,
        request: &IssueTokensRequest,
        grant: &grant::Model,
    ) -> Result<Self> {
        if terms::resource(&tokens.site, &request.resources)?.is_some_and(|named| named != grant.resource) {
            return Err(refuse(OauthErrorCode::InvalidTarget, "The grant is for a different endpoint."));
        }
        // Some clients repeat what they first asked for, though the person may have given less.
        let is_code = matches!(request.grant, Some(issue_tokens_request::Grant::AuthorizationCode(_)));
        let asked = if is_code { "" } else { &request.scope };
        Ok(Self {
            scope: terms::within(&tokens.site, asked, &grant.scopes)?,
            key: signing::signer(tokens).await?,
            base: tokens.site.base(&request.issuer),
            lifetime: time::micros(tokens.oauth.settings.access_token_lifetime),
        })
    }

    pub fn issue(self, grant: &grant::Model, refresh_token: String) -> IssuedTokens {
        let now = time::now();
        let expires_at = now + self.lifetime;
        let claims = Claims {
            iss: self.base.issuer().to_owned(),
            sub: grant.person_id.as_ref().unwrap_or(&grant.client_id).clone(),
            aud: self.base.url(&grant.resource),
            exp: expires_at / MICROS_PER_SECOND,
            iat: now / MICROS_PER_SECOND,
            jti: Uuid::new_v4(),
            client_id: grant.client_id.clone(),
            scope: self.scope,
            workspace_id: grant.workspace_id.clone(),
            grant_id: grant.id.clone(),
        };
        IssuedTokens {
            access_token: self.key.sign(TYPE, &claims),
            expires_in_seconds: (claims.exp - claims.iat).try_into().unwrap_or_default(),
            refresh_token,
            scope: claims.scope,
        }
    }
}

/// Spares the database from junk.
pub fn is_plausible(token: &str) -> bool {
    jsonwebtoken::decode_header(token).is_ok_and(|header| header.typ.as_deref() == Some(TYPE))
}

/// Checks the signature alone.
pub fn verify(keys: &KeySet, token: &str) -> Option<Claims> {
    keys.verify(TYPE, token)
}

/// Decides on a token that was presented at `resource`, or at any endpoint.
pub async fn admit(
    tokens: &Tokens,
    revision: u64,
    token: &str,
    resource: Option<&str>,
) -> std::result::Result<std::result::Result<Admission, Denial>, DbErr> {
    let keys = signing::at(tokens, revision).await?;
    let Some(claims) = verify(&keys, token) else {
        return Ok(Err(if keys.signer().is_some() { Denial::Invalid } else { Denial::NoSigningKey }));
    };
    let base = tokens.site.base(&claims.iss);
    let audience = claims.aud.strip_prefix(base.issuer()).filter(|_| base.issuer() == claims.iss);
    if audience.is_none_or(|audience| resource.is_some_and(|resource| resource != audience)) {
        return Ok(Err(Denial::WrongResource));
    }
    let expires_at = claims.exp.saturating_mul(MICROS_PER_SECOND);
    if expires_at <= time::now() {
        return Ok(Err(Denial::NeedsRefresh));
    }
    let Some(grant) = grant::Entity::find_by_id(&claims.grant_id).one(&tokens.db).await? else {
        return Ok(Err(Denial::Revoked));
    };
    let caller = match &grant.person_id {
        Some(person) => Member::load(&tokens.db, person, &grant.workspace_id).await?.map(Member::into_caller),
        None => machines::caller(&tokens.db, &grant).await?,
    };
    if caller.is_ok() && grant.last_used_at.is_none() {
        activity::record_first_use(&tokens.db, &grant.id).await;
    }
    Ok(caller.map(|caller| Admission {
        expires_at: Some(expires_at),
        caller: Caller {
            scopes: claims.scope.split(' ').map(String::from).collect(),
            credential_id: grant.id,
            client_id: grant.client_id,
            resource: grant.resource,
            ..caller
        },
    }))
}
