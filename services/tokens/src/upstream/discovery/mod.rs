//! Finds the authorization server of a hosted MCP server, each time that somebody links an account there.

mod guard;
mod metadata;
mod registration;

use doorward_proto::tokens::v1::upstream_terms::{Client, Discovery};
use doorward_protocol::oauth::is_scope_token;
use serde::{Deserialize, Serialize};
use url::Url;

pub use self::registration::forget;
use self::{
    guard::Guard,
    metadata::{IssuerMetadata, Resource},
    registration::{Registrar, Registration},
};
use crate::{
    Tokens,
    sign_in::{ProviderError, token_endpoint::TokenEndpoint},
};

const MAX_SCOPES: usize = 200;

/// Where one person's tokens come from. It is kept with them, so they go nowhere else whatever the server says later.
#[derive(Clone, Deserialize, Serialize)]
pub struct Authorization {
    pub client: Registration,
    token_url: String,
    /// RFC 8707.
    pub resource: String,
    /// All that was asked for.
    pub scope: String,
    /// RFC 9207.
    sends_issuer: bool,
}

/// What is known before the server is asked.
pub struct Attempt<'a> {
    pub source: &'a str,
    pub terms: &'a Discovery,
    pub configured: &'a Client,
    /// That of the tokens which are to be replaced.
    pub earlier: Option<Authorization>,
    /// What a call has been refused for.
    pub wanted_scope: &'a str,
    /// Whether the last attempt never came back.
    pub is_repeated: bool,
}

impl Authorization {
    /// Also gives the authorization endpoint.
    pub async fn discover(tokens: &Tokens, attempt: Attempt<'_>) -> Result<(Self, Url), ProviderError> {
        let Attempt { source, terms, configured, earlier, wanted_scope, is_repeated } = attempt;
        let guard = Guard { upstream: &tokens.upstream, terms };
        let resource = Resource::discover(guard).await?;
        let issuer = IssuerMetadata::discover(guard, &resource.issuer).await?;
        let authorize_url = guard.check(&issuer.authorization_endpoint)?;
        guard.client_for(&issuer.token_endpoint).await?;
        let client =
            Registrar { tokens, guard, source, issuer: &issuer }.identify(configured, is_repeated).await?;

        let first = configured.parameters.get("scope").unwrap_or(&resource.scope);
        let earlier =
            earlier.filter(|it| it.client.issuer == client.issuer).map(|it| it.scope).unwrap_or_default();
        let mut scope = union(&[first, &earlier, wanted_scope]);
        // Asked for alone, it would take the place of the server's default scopes.
        if !scope.is_empty() && issuer.scopes_supported.iter().flatten().any(|it| it == "offline_access") {
            scope = union(&[&scope, "offline_access"]);
        }
        let authorization = Self {
            client,
            token_url: issuer.token_endpoint,
            resource: configured.parameters.get("resource").cloned().unwrap_or(resource.identifier),
            scope,
            sends_issuer: issuer.authorization_response_iss_parameter_supported == Some(true),
        };
        Ok((authorization, authorize_url))
    }

    /// RFC 9207, section 2.4: the comparison is of plain strings, and holds for an error too.
    pub fn check_issuer(&self, named: Option<&str>) -> Result<(), ProviderError> {
        if named.map_or(!self.sends_issuer, |named| named == self.client.issuer) {
            return Ok(());
        }
        Err(ProviderError::Failed(format!("the answer's `iss` is not `{}`", self.client.issuer)))
    }

    pub async fn token_endpoint<'a>(
        &'a self,
        tokens: &'a Tokens,
        terms: &'a Discovery,
    ) -> Result<TokenEndpoint<'a>, ProviderError> {
        Ok(TokenEndpoint {
            http: Guard { upstream: &tokens.upstream, terms }.client_for(&self.token_url).await?,
            clock: &tokens.clock,
            url: &self.token_url,
            client_id: &self.client.id,
            secret: Some(self.client.secret.as_str()).filter(|secret| !secret.is_empty()),
            takes_basic: !self.client.secret_in_form,
            resource: Some(&self.resource),
        })
    }
}

/// Each valid scope of these lists, once.
pub fn union(lists: &[&str]) -> String {
    let mut scopes = Vec::new();
    for scope in lists.iter().flat_map(|list| list.split(' ')).filter(|scope| is_scope_token(scope)) {
        if !scopes.contains(&scope) && scopes.len() < MAX_SCOPES {
            scopes.push(scope);
        }
    }
    scopes.join(" ")
}
