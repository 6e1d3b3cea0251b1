//! `ConsentService`: no code is issued without a person's yes, unless the operator has given it for them.

use doorward_channel::browser::{Intent, UserCredentials};
use doorward_proto::tokens::v1::{consent_service_server::ConsentService, review_response::Outcome, *};
use doorward_support::db::unavailable;
use tonic::{Request, Response, Status};

use crate::{
    Tokens,
    directory::{members::Member, workspaces},
    error::Result,
    oauth::{
        authorization::{self, AuthorizeError, FatalClientError},
        clients::{Kind, documents::DocumentError},
        codes::{self, Approval},
        grants,
    },
    outbox::Event,
    sign_in::browser::{self, Browser},
    text,
};

async fn review(
    tokens: &Tokens,
    credentials: &UserCredentials,
    asked: &ReviewRequest,
) -> Result<Option<Outcome>> {
    let base = tokens.site.base(&asked.issuer);
    let Some(person) = Browser::of(credentials).person(&tokens.db, tokens.clock.now()).await? else {
        let error = authorization::precheck(tokens, base, &asked.query).await.err();
        return Ok(error.map(redirect).transpose()?.map(Outcome::Redirect));
    };
    let request = match authorization::validate(tokens, base, &asked.query).await {
        Ok(request) => request,
        Err(error) => return Ok(Some(Outcome::Redirect(redirect(error)?))),
    };
    let actor = browser::describe(&tokens.db, person).await?;
    let workspace_id = usual_workspace(&actor)?;
    // The operator's approval cannot say which of several workspaces is meant.
    if request.client.pre_approved && actor.seats.len() == 1 {
        return Ok(Some(Outcome::Redirect(approve(tokens, &request, &actor, workspace_id, false).await?)));
    }
    let wider = grants::wider_than_reading(&actor.id, &request.client.id, tokens.clock.now());
    let destination = request.redirect.destination();
    Ok(Some(Outcome::Consent(Consent {
        has_wider_access: wider.one(&tokens.db).await?.is_some(),
        verified_host: request.client.verified_host().unwrap_or_default(),
        added_by_operator: request.client.kind == Kind::Added,
        client_name: request.client.name,
        local: request.redirect.is_loopback() || destination.ends_with(':'),
        destination,
        scopes: request.scopes,
        resource: request.resource,
        workspace_id: workspace_id.to_owned(),
    })))
}

async fn decide(
    tokens: &Tokens,
    credentials: &UserCredentials,
    intent: Intent,
    decision: &DecideRequest,
) -> Result<String> {
    let actor = browser::acting(tokens, credentials, intent).await?;
    let base = tokens.site.base(&decision.issuer);
    let request = match authorization::validate(tokens, base, &decision.query).await {
        Ok(request) => request,
        Err(error) => return Ok(redirect(error)?),
    };
    if !decision.allow {
        Event::new("consent.denied")
            .by(&actor)
            .for_client(&request.client.id)
            .refused()
            .commit(tokens)
            .await?;
        return Ok(request.denied());
    }
    let workspace_id = match decision.workspace_id.as_str() {
        "" => usual_workspace(&actor)?,
        chosen => chosen,
    };
    approve(tokens, &request, &actor, workspace_id, decision.read_only).await
}

async fn approve(
    tokens: &Tokens,
    request: &authorization::Request,
    actor: &Actor,
    workspace_id: &str,
    read_only: bool,
) -> Result<String> {
    let member =
        Member::load(&tokens.db, tokens.clock.now(), &actor.id, &text::searchable(workspace_id)).await?;
    let member = member.map_err(|_| SignInError::NoWorkspace)?;
    Ok(codes::issue(tokens, request, Approval { member: &member, read_only }).await?)
}

fn usual_workspace(actor: &Actor) -> Result<&str> {
    let default = actor.seats.iter().find(|membership| membership.workspace_id == workspaces::DEFAULT);
    Ok(&default.or(actor.seats.first()).ok_or(SignInError::NoWorkspace)?.workspace_id)
}

/// Where to send the browser with the bad news, if anywhere is safe.
fn redirect(error: AuthorizeError) -> std::result::Result<String, Status> {
    Err(match error {
        AuthorizeError::Redirect(url) => return Ok(url),
        AuthorizeError::Database(cause) => unavailable(cause),
        AuthorizeError::Page(FatalClientError::Disabled) => Status::not_found(error.to_string()),
        AuthorizeError::Page(FatalClientError::UnknownClient) => SignInError::UnknownClient.into(),
        AuthorizeError::Page(FatalClientError::Document(DocumentError::Unreachable(_))) => {
            SignInError::ClientUnreachable.into()
        }
        AuthorizeError::Page(FatalClientError::UnknownRedirect) => SignInError::UnknownRedirect.into(),
        AuthorizeError::Page(problem) => SignInError::UnfitRequest.because(problem.to_string()),
    })
}

#[tonic::async_trait]
impl ConsentService for Tokens {
    async fn review(
        &self,
        request: Request<ReviewRequest>,
    ) -> std::result::Result<Response<ReviewResponse>, Status> {
        let outcome = review(self, &UserCredentials::of(request.metadata()), request.get_ref()).await?;
        Ok(Response::new(ReviewResponse { outcome }))
    }

    async fn decide(
        &self,
        request: Request<DecideRequest>,
    ) -> std::result::Result<Response<DecideResponse>, Status> {
        let redirect =
            decide(self, &UserCredentials::of(request.metadata()), Intent::of(&request), request.get_ref())
                .await?;
        Ok(Response::new(DecideResponse { redirect }))
    }
}
