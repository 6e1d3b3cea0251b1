//! A person's own tokens.

use std::time::Duration;

use askama::Template;
use axum::response::{Redirect, Response};
use doorward_proto::{scope, tokens::v1::*};
use http::StatusCode;

use super::{
    context::PageContext,
    error::PageError,
    form::FormData,
    format::seconds_since,
    notice::Notice,
    path,
    return_path::ReturnPath,
    sign_in,
    view::{View, render},
};

#[derive(Template)]
#[template(path = "tokens.html")]
struct List<'a> {
    view: &'a View,
    actor: &'a Actor,
    tokens: Vec<PersonalToken>,
    resources: &'a [String],
    own_scopes: Vec<&'a String>,
}

impl List<'_> {
    fn name(&self, token: &PersonalToken) -> String {
        if token.name.is_empty() { self.view.t("tokens-unnamed") } else { token.name.clone() }
    }

    fn has_expired(&self, token: &PersonalToken) -> bool {
        token.expire_time.is_some_and(|time| seconds_since(&time) >= 0)
    }
}

#[derive(Template)]
#[template(path = "token.html")]
struct Created<'a> {
    view: &'a View,
    actor: &'a Actor,
    token: &'a str,
    url: &'a str,
    /// Each with the name of its assistant.
    snippets: Vec<(&'a str, String)>,
}

/// Those that the operator has added.
fn own_scopes(context: &PageContext) -> Vec<&String> {
    context
        .pages
        .site
        .scopes()
        .iter()
        .filter(|name| ![scope::READ, scope::WRITE].contains(&name.as_str()))
        .collect()
}

pub async fn own(context: &PageContext, actor: &Actor) -> Result<Vec<PersonalToken>, PageError> {
    let theirs = ListPersonalTokensRequest { user: actor.id.clone(), ..Default::default() };
    Ok(context
        .tokens(None)
        .personal_tokens()
        .list_personal_tokens(theirs)
        .await?
        .into_inner()
        .personal_tokens)
}

pub async fn list(context: PageContext) -> Result<Response, PageError> {
    let view = &context.view;
    let Some(actor) = &view.browser.actor else {
        return sign_in::require(&context, &ReturnPath::new(path::TOKENS)).await;
    };
    let (tokens, resources) = (own(&context, actor).await?, context.pages.site.resources());
    Ok(render(StatusCode::OK, &List { view, actor, tokens, resources, own_scopes: own_scopes(&context) }))
}

/// The token is in this answer and nowhere else: no redirect carries it, and no browser may store it.
pub async fn create(context: PageContext, form: FormData) -> Result<Response, PageError> {
    let view = &context.view;
    let Some(actor) = &view.browser.actor else {
        return Err(PageError::from(SignInError::SignedOut).retry_at(path::TOKENS));
    };
    let mut scopes =
        vec![if form.field("access") == "write" { scope::WRITE } else { scope::READ }.to_owned()];
    let is_ticked = |name: &&String| !form.field(&format!("scope:{name}")).is_empty();
    scopes.extend(own_scopes(&context).into_iter().filter(is_ticked).cloned());
    let is_admin = form.field("access") == scope::ADMIN;
    let (scopes, resource) = if is_admin {
        (vec![scope::ADMIN.to_owned()], String::new())
    } else {
        (scopes, form.field("resource"))
    };
    let days = Some(form.field("days")).filter(|days| !days.is_empty()).map(|days| days.parse::<u16>());
    let unreadable = |_| PageError::new(StatusCode::BAD_REQUEST, "problem-bad-form").retry_at(path::TOKENS);
    let days = days.transpose().map_err(unreadable)?;
    let request = CreatePersonalTokenRequest {
        user: actor.id.clone(),
        name: form.field("name"),
        scopes,
        workspace: form.field("workspace"),
        resource,
        lifetime: days.and_then(|days| Duration::from_hours(u64::from(days) * 24).try_into().ok()),
        never_expires: false,
    };
    context.claim(&form).await.map_err(|error| error.retry_at(path::TOKENS))?;
    let reply = context.tokens(Some(&form)).personal_tokens().create_personal_token(request).await;
    let CreatePersonalTokenResponse { token, personal_token } =
        reply.map_err(|status| PageError::from(status).retry_at(path::TOKENS))?.into_inner();

    let server = context.server(&personal_token.unwrap_or_default().resource);
    let guides = view.branding.guides.iter().filter(|guide| !is_admin && !guide.token_snippet.is_empty());
    let snippets = guides.map(|it| (it.name.as_str(), server.snippet(&it.token_snippet, &token))).collect();
    Ok(render(StatusCode::OK, &Created { view, actor, token: &token, url: &server.url, snippets }))
}

pub async fn revoke(context: PageContext, form: FormData) -> Result<Redirect, PageError> {
    let (view, id) = (&context.view, form.field("token"));
    let request = RevokePersonalTokenRequest { id: id.clone() };
    let reply = context.tokens(Some(&form)).personal_tokens().revoke_personal_token(request).await;
    let notice =
        Notice::of_action(view, &form, &id, "done-revoke", reply).map_err(|it| it.retry_at(path::TOKENS))?;
    Ok(notice.redirect(view, &view.href(path::TOKENS)))
}
