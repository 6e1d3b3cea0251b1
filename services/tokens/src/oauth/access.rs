//! Access tokens: JWTs (RFC 9068) that work for as long as their grant exists.

use std::sync::Arc;

use doorward_proto::tokens::v1::*;
use doorward_protocol::Base;
use doorward_support::time;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    error::{Result, refuse},
    parameters,
    signing::{self, Key, KeySet},
};
use crate::{Tokens, entity::grant, resolve::TokenError};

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
pub struct TokenIssuer<'a> {
    key: Arc<Key>,
    base: &'a Base,
    scope: String,
    now: i64,
    lifetime: i64,
}

impl<'a> TokenIssuer<'a> {
    pub async fn prepare(
        tokens: &'a Tokens,
        request: &IssueTokensRequest,
        grant: &grant::Model,
    ) -> Result<Self> {
        if parameters::resource(&tokens.site, &request.resources)?
            .is_some_and(|named| named != grant.resource)
        {
            return Err(refuse(OauthErrorCode::InvalidTarget, "The grant is for a different endpoint."));
        }
        // Some clients repeat what they first asked for, though the person may have given less.
        let is_code = matches!(request.grant, Some(issue_tokens_request::Grant::AuthorizationCode(_)));
        let asked = if is_code { "" } else { &request.scope };
        Ok(Self {
            scope: parameters::within(&tokens.site, asked, &grant.scopes)?,
            key: signing::signer(tokens).await?,
            base: tokens.site.base(&request.issuer),
            now: tokens.clock.now(),
            lifetime: time::micros(tokens.oauth.settings.access_token_lifetime),
        })
    }

    pub fn issue(self, grant: &grant::Model, refresh_token: String) -> IssuedTokens {
        let expires_at = self.now + self.lifetime;
        let claims = Claims {
            iss: self.base.issuer().to_owned(),
            sub: grant.person_id.as_ref().unwrap_or(&grant.client_id).clone(),
            aud: self.base.url(&grant.resource),
            exp: expires_at / MICROS_PER_SECOND,
            iat: self.now / MICROS_PER_SECOND,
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
            resource: String::new(),
        }
    }
}

/// Spares the database from junk.
pub fn is_plausible(token: &str) -> bool {
    jsonwebtoken::decode_header(token).is_ok_and(|header| header.typ.as_deref() == Some(TYPE))
}

/// Checks the signature alone.
pub fn verify(keys: &KeySet, token: &str, now: i64) -> Option<Claims> {
    keys.verify(TYPE, token, now)
}

/// Checks all that does not depend on the grant, for a token that was presented at `resource`, or at any endpoint.
pub fn check(
    tokens: &Tokens,
    keys: &KeySet,
    token: &str,
    resource: Option<&str>,
) -> std::result::Result<Claims, TokenError> {
    let now = tokens.clock.now();
    let Some(claims) = verify(keys, token, now) else {
        return Err(if keys.signer().is_some() { TokenError::Invalid } else { TokenError::NoSigningKey });
    };
    let base = tokens.site.base(&claims.iss);
    let audience = claims.aud.strip_prefix(base.issuer()).filter(|_| base.issuer() == claims.iss);
    if audience.is_none_or(|audience| resource.is_some_and(|resource| resource != audience)) {
        return Err(TokenError::WrongResource);
    }
    if claims.expires_at() <= now { Err(TokenError::NeedsRefresh) } else { Ok(claims) }
}

impl Claims {
    pub fn expires_at(&self) -> i64 {
        self.exp.saturating_mul(MICROS_PER_SECOND)
    }

    /// The token's scopes that its grant still has.
    pub fn scopes_under(&self, grant: &grant::Model) -> Vec<String> {
        parameters::remaining(
            &self.scope,
            if grant.person_id.is_some() { &grant.scopes } else { &self.scope },
        )
    }
}
