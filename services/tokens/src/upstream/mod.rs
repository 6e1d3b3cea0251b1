//! The credentials with which the tools role calls APIs, and the accounts that people link for that.

pub mod account;
mod discovery;
mod fetched;
mod identity;
mod linking;
mod login;

use std::time::Duration;

use doorward_proto::{
    identity::v1::Caller,
    tokens::v1::{
        ObtainCredentialRequest, ObtainCredentialResponse, UpstreamTerms,
        upstream_service_server::UpstreamService,
        upstream_terms::{Client, Kind},
    },
};
use doorward_support::Clock;
use opentelemetry::context::FutureExt;
use tokio::sync::OnceCell;
use tokio_util::task::TaskTracker;
use tonic::{Request, Response, Status};

pub use self::{discovery::Authorization, fetched::housekeeping};
use crate::{
    Settings, Tokens,
    error::{Result, ServiceError},
    sign_in::{
        ProviderError,
        token_endpoint::{TokenEndpoint, TokenSet},
    },
};

/// How long a credential that its person can remove or replace is used without asking again.
const REMOVAL_LAG: Duration = Duration::from_secs(2);

pub struct Upstream {
    settings: Settings,
    /// Made on first use, since reading the system's roots would slow every command.
    http: OnceCell<reqwest::Client>,
    /// For URLs that a server has named.
    public_http: OnceCell<reqwest::Client>,
    /// Renewals under way. One that is dropped could lose the only refresh token.
    tasks: TaskTracker,
}

impl Upstream {
    pub fn new(settings: &Settings) -> Self {
        Self {
            settings: settings.clone(),
            http: OnceCell::new(),
            public_http: OnceCell::new(),
            tasks: TaskTracker::new(),
        }
    }

    pub async fn drain(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }

    async fn http(&self) -> std::result::Result<&reqwest::Client, String> {
        let make = async { crate::sign_in::http::client(&self.settings.outbound, &self.settings.dir) };
        self.http.get_or_try_init(|| make).await
    }

    async fn token_endpoint<'a>(&'a self, clock: &'a Clock, client: &'a Client) -> Result<TokenEndpoint<'a>> {
        Ok(TokenEndpoint {
            http: self.http().await.map_err(Status::unavailable)?,
            clock,
            url: &client.token_url,
            client_id: &client.id,
            secret: Some(client.secret.as_str()).filter(|secret| !secret.is_empty()),
            takes_basic: !client.secret_in_form,
            resource: client.parameters.get("resource").map(String::as_str),
        })
    }
}

/// One request for a credential.
#[derive(Clone, Copy)]
struct CredentialRequest<'a> {
    tokens: &'a Tokens,
    caller: &'a Caller,
    terms: &'a UpstreamTerms,
    rejected: &'a str,
    missing_scope: &'a str,
}

impl CredentialRequest<'_> {
    fn now(self) -> i64 {
        self.tokens.clock.now()
    }

    /// Whether `held` needs no renewal.
    fn accepts(self, held: &TokenSet) -> bool {
        held.is_fresh(self.rejected, self.now())
    }

    async fn obtain(self) -> Result<ObtainCredentialResponse> {
        match required(&self.terms.kind)? {
            Kind::Oauth(_) if !self.missing_scope.is_empty() => account::step_up(self).await,
            Kind::Identity(terms) => identity::mint(self, terms).await,
            Kind::Login(terms) => login::obtain(self, terms).await,
            Kind::Oauth(_) | Kind::UserKey(_) => account::obtain(self).await,
            Kind::ClientCredentials(client) => fetched::for_doorward(self, client).await,
            Kind::TokenExchange(exchange) => fetched::by_exchange(self, exchange).await,
        }
    }

    /// Logs why an authorization server gave no token. The caller hears only whether to try again.
    fn failed(self, error: ProviderError) -> ServiceError {
        tracing::warn!(source = self.terms.source, cause = %error, "no token could be obtained for an API");
        ServiceError::Status(match error {
            ProviderError::Refused(_) | ProviderError::Inconclusive(_) => {
                Status::failed_precondition("the API's authorization server refused to issue a token")
            }
            ProviderError::Misconfigured(_) => Status::failed_precondition(
                "the API's authorization server does not accept this server's client settings, which its \
                 operator must correct",
            ),
            ProviderError::Failed(_) => Status::unavailable("the authorization server gave no token"),
        })
    }

    /// A renewal that fails costs nothing while the token that is `held` still works.
    fn fall_back(self, held: TokenSet, error: ProviderError) -> Result<TokenSet> {
        let error = self.failed(error);
        if held.is_unexpired(self.now()) && held.access_token != self.rejected {
            Ok(held)
        } else {
            Err(error)
        }
    }
}

fn required<T>(part: &Option<T>) -> Result<&T> {
    Ok(part.as_ref().ok_or_else(|| Status::invalid_argument("the request lacks a part"))?)
}

/// The access token, for use until it is due for renewal and for no longer than `at_most`.
fn to_response(issued: TokenSet, now: i64, at_most: Duration) -> ObtainCredentialResponse {
    let left = |due: i64| Duration::from_micros(due.saturating_sub(now).try_into().unwrap_or(0));
    let reuse_for = issued.renew_at.map_or(at_most, left).min(at_most).try_into().ok();
    ObtainCredentialResponse { token: issued.access_token, reuse_for, link: String::new() }
}

/// A person's own token, if they have one that works, and where they can provide another.
fn personal(issued: Option<TokenSet>, now: i64, link: String) -> ObtainCredentialResponse {
    let answer =
        issued.filter(|issued| issued.is_usable(now)).map(|issued| to_response(issued, now, REMOVAL_LAG));
    ObtainCredentialResponse { link, ..answer.unwrap_or_default() }
}

#[tonic::async_trait]
impl UpstreamService for Tokens {
    async fn obtain_credential(
        &self,
        request: Request<ObtainCredentialRequest>,
    ) -> std::result::Result<Response<ObtainCredentialResponse>, Status> {
        let (tokens, request) = (self.clone(), request.into_inner());
        let work = async move {
            let (caller, terms) = (required(&request.caller)?, required(&request.terms)?);
            CredentialRequest {
                tokens: &tokens,
                caller,
                terms,
                rejected: &request.rejected_token,
                missing_scope: &request.missing_scope,
            }
            .obtain()
            .await
        };
        let outcome = self.upstream.tasks.spawn(work.with_current_context()).await;
        Ok(Response::new(outcome.map_err(|_| Status::internal("the request ended without an answer"))??))
    }
}
