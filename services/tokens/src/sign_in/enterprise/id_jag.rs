//! Identity assertion JWT authorization grants (draft-ietf-oauth-identity-assertion-authz-grant): the provider's
//! word that a client may act for a person here.

use super::{Assertion, Result, Unverified};
use crate::{
    Tokens,
    directory::members::Member,
    entity::person::ClaimSource,
    resolve::TokenError,
    sign_in::{claims, oidc::ClaimSet},
};

/// A client may present one again until it expires, so `jti` is not remembered.
pub struct IdJag<'a>(Assertion<'a>);

impl<'a> IdJag<'a> {
    pub async fn verify(tokens: &'a Tokens, jwt: &'a str) -> Result<Self> {
        let token = Unverified::new(tokens, jwt, |settings| settings.id_jag);
        let token = token.filter(|token| token.kind == "oauth-id-jag+jwt").ok_or(TokenError::Invalid)?;
        let assertion = token.verify(tokens).await?;
        let is_issuer = |audience: &str| {
            tokens.site.bases().iter().any(|it| it.issuer() == audience.trim_end_matches('/'))
        };
        // With a second audience, that server could redeem it here.
        match claims::list(&assertion.claims["aud"]).as_slice() {
            _ if !assertion.claims["jti"].is_string() => Err(TokenError::Invalid.into()),
            [audience] if is_issuer(audience) => Ok(Self(assertion)),
            _ => Err(TokenError::WrongResource.into()),
        }
    }

    pub fn client_id(&self) -> &str {
        self.0.claims["client_id"].as_str().unwrap_or_default()
    }

    pub fn scopes(&self) -> Vec<String> {
        claims::words(&self.0.claims["scope"])
    }

    pub fn resources(&self) -> Vec<String> {
        claims::list(&self.0.claims["resource"])
    }

    pub async fn member(&self, tokens: &Tokens) -> Result<Member> {
        let set =
            ClaimSet::new(ClaimSource::IdJag, self.0.claims.clone()).map_err(|_| TokenError::Invalid)?;
        let person = self.0.provision(tokens, &set).await?;
        Ok(Member::load_usual(&tokens.db, tokens.clock.now(), &person).await??)
    }
}
