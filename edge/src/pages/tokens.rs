//! A person's own tokens.

use std::time::Duration;

use askama::Template;
use axum::{
    Extension,
    response::{Redirect, Response},
};
use doorward_proto::{scope, tokens::v1::*};
use http::StatusCode;

use super::{
    frame::{Frame, render},
    next::Next,
    path,
    phrases::seconds_since,
    problem::Problem,
    sign_in,
    visit::{Submission, Visit, Visitor},
};

#[derive(Template)]
#[template(path = "tokens.html")]
struct List<'a> {
    frame: &'a Frame,
    actor: &'a Actor,
    tokens: Vec<PersonalToken>,
    resources: &'a [String],
    own_scopes: Vec<&'a String>,
}

impl List<'_> {
    fn name(&self, token: &PersonalToken) -> String {
        if token.name.is_empty() { self.frame.say("tokens-unnamed") } else { token.name.clone() }
    }

    fn has_expired(&self, token: &PersonalToken) -> bool {
        token.expire_time.is_some_and(|time| seconds_since(&time) >= 0)
    }
}

#[derive(Template)]
#[template(path = "token.html")]
struct Created<'a> {
    frame: &'a Frame,
    actor: &'a Actor,
    token: &'a str,
    url: &'a str,
    /// Each with the name of its assistant.
    snippets: Vec<(&'a str, String)>,
}

/// Those that the operator has added.
fn own_scopes(visitor: &Visitor) -> Vec<&String> {
    visitor
        .pages
        .site
        .scopes()
        .iter()
        .filter(|name| ![scope::READ, scope::WRITE].contains(&name.as_str()))
        .collect()
}

pub async fn own(visitor: &Visitor, actor: &Actor) -> Result<Vec<PersonalToken>, Problem> {
    let theirs = ListPersonalTokensRequest { user: actor.id.clone(), ..Default::default() };
    Ok(visitor
        .tokens(None)
        .personal_tokens()
        .list_personal_tokens(theirs)
        .await?
        .into_inner()
        .personal_tokens)
}

pub async fn list(Extension(visitor): Visit) -> Result<Response, Problem> {
    let frame = &visitor.frame;
    let Some(actor) = &frame.browser.actor else {
        return sign_in::ask(&visitor, &Next::new(path::TOKENS)).await;
    };
    let (tokens, resources) = (own(&visitor, actor).await?, visitor.pages.site.resources());
    Ok(render(StatusCode::OK, &List { frame, actor, tokens, resources, own_scopes: own_scopes(&visitor) }))
}

/// The token is in this answer and nowhere else: no redirect carries it, and no browser may store it.
pub async fn create(Extension(visitor): Visit, form: Submission) -> Result<Response, Problem> {
    let frame = &visitor.frame;
    let Some(actor) = &frame.browser.actor else {
        return Err(Problem::from(Obstacle::SignedOut).retry_at(path::TOKENS));
    };
    let mut scopes =
        vec![if form.field("access") == "write" { scope::WRITE } else { scope::READ }.to_owned()];
    let is_ticked = |name: &&String| !form.field(&format!("scope:{name}")).is_empty();
    scopes.extend(own_scopes(&visitor).into_iter().filter(is_ticked).cloned());
    let days = Some(form.field("days")).filter(|days| !days.is_empty()).map(|days| days.parse::<u16>());
    let unreadable = |_| Problem::new(StatusCode::BAD_REQUEST, "problem-bad-form").retry_at(path::TOKENS);
    let days = days.transpose().map_err(unreadable)?;
    let request = CreatePersonalTokenRequest {
        user: actor.id.clone(),
        name: form.field("name"),
        scopes,
        workspace: form.field("workspace"),
        resource: form.field("resource"),
        lifetime: days.and_then(|days| Duration::from_hours(u64::from(days) * 24).try_into().ok()),
        never_expires: false,
    };
    let reply = visitor.tokens(Some(&form)).personal_tokens().create_personal_token(request).await;
    let CreatePersonalTokenResponse { token, personal_token } =
        reply.map_err(|status| Problem::from(status).retry_at(path::TOKENS))?.into_inner();

    let server = visitor.server(&personal_token.unwrap_or_default().resource);
    let guides = frame.branding.guides.iter().filter(|guide| !guide.token_snippet.is_empty());
    let snippets = guides.map(|it| (it.name.as_str(), server.snippet(&it.token_snippet, &token))).collect();
    Ok(render(StatusCode::OK, &Created { frame, actor, token: &token, url: &server.url, snippets }))
}

pub async fn revoke(Extension(visitor): Visit, form: Submission) -> Result<Redirect, Problem> {
    let request = RevokePersonalTokenRequest { id: form.field("token") };
    let reply = visitor.tokens(Some(&form)).personal_tokens().revoke_personal_token(request).await;
    reply.map_err(|status| Problem::from(status).retry_at(path::TOKENS))?;
    Ok(Next::new(path::TOKENS).go(&visitor.frame))
}
