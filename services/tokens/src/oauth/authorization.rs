//! Reads a request to `/oauth/authorize` (RFC 6749, section 4.1.1).

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_proto::{
    scope,
    tokens::v1::{OauthError, OauthErrorCode::*},
};
use doorward_protocol::{
    Base, Site,
    oauth::{Form, RepeatedParameterError},
};
use sea_orm::DbErr;

pub use super::redirect::Redirect;
use super::{
    clients::{
        self, Client, Kind,
        documents::{self, DocumentError},
    },
    parameters,
};
use crate::Tokens;

const MAX_STATE_BYTES: usize = 8 << 10;

/// A request that a person may be asked to approve.
pub struct Request {
    pub client: Client,
    pub redirect: Redirect,
    /// What was asked for, less what the client cannot have. Never empty.
    pub scopes: Vec<String>,
    /// The path of the endpoint.
    pub resource: String,
    pub(super) challenge: String,
    pub(super) response: ResponseParams,
}

/// What every response carries back.
pub(super) struct ResponseParams {
    state: Option<String>,
    issuer: String,
}

#[derive(Debug, thiserror::Error)]
pub enum AuthorizeError {
    /// There is nowhere safe to send the browser (RFC 6749, section 4.1.2.1).
    #[error(transparent)]
    Page(#[from] FatalClientError),
    /// The URL that tells the client what was wrong.
    #[error("the client's request is not valid")]
    Redirect(String),
    #[error(transparent)]
    Database(#[from] DbErr),
}

/// An error that is shown to the person, since the client cannot be told.
#[derive(Debug, thiserror::Error)]
pub enum FatalClientError {
    #[error("This server does not use OAuth.")]
    Disabled,
    #[error("The request has more than one {0}.")]
    Repeated(&'static str),
    #[error("This server does not know the app. Remove the server from the app, and add it again.")]
    UnknownClient,
    #[error("The app's description of itself cannot be used: {0}.")]
    Document(DocumentError),
    #[error("The app asked to be sent to an address that it has not registered.")]
    UnknownRedirect,
}

impl From<RepeatedParameterError> for AuthorizeError {
    fn from(RepeatedParameterError(name): RepeatedParameterError) -> Self {
        FatalClientError::Repeated(name).into()
    }
}

/// Finds what is wrong before anyone is asked to sign in. It fetches nothing, so it is safe for anonymous visitors;
/// a client that has to be fetched passes.
pub async fn precheck(tokens: &Tokens, base: &Base, query: &str) -> Result<(), AuthorizeError> {
    let form = Form::parse(query.as_bytes());
    let id = client_id(tokens, &form)?;
    if documents::locate(tokens, id).is_some() {
        return Ok(());
    }
    read(&tokens.site, base, &form, registered(tokens, id).await?).map(drop)
}

/// Only for someone who is signed in, since it may fetch the client's metadata document.
pub async fn validate(tokens: &Tokens, base: &Base, query: &str) -> Result<Request, AuthorizeError> {
    let form = Form::parse(query.as_bytes());
    let id = client_id(tokens, &form)?;
    let client = match documents::locate(tokens, id) {
        Some(url) => {
            let stored = clients::stored(tokens, id).await?;
            documents::current(tokens, &url, stored).await?.map_err(FatalClientError::Document)?
        }
        None => registered(tokens, id).await?,
    };
    read(&tokens.site, base, &form, client)
}

async fn registered(tokens: &Tokens, id: &str) -> Result<Client, AuthorizeError> {
    let client = clients::stored(tokens, id).await?.filter(|client| client.kind != Kind::Document);
    Ok(client.ok_or(FatalClientError::UnknownClient)?)
}

fn client_id<'a>(tokens: &Tokens, form: &'a Form<'_>) -> Result<&'a str, AuthorizeError> {
    if !tokens.oauth.settings.enabled {
        return Err(FatalClientError::Disabled.into());
    }
    Ok(form.get("client_id")?.ok_or(FatalClientError::UnknownClient)?)
}

fn read(site: &Site, base: &Base, form: &Form<'_>, client: Client) -> Result<Request, AuthorizeError> {
    let redirect = redirect(&client, form.get("redirect_uri")?).ok_or(FatalClientError::UnknownRedirect)?;
    let state = form.all("state").next().filter(|state| state.len() <= MAX_STATE_BYTES);
    let response = ResponseParams { state: state.map(String::from), issuer: base.issuer().to_owned() };
    let parse = || {
        if form.get("state")? != state {
            return Err(OauthError::new(InvalidRequest, "The state is longer than 8 KiB."));
        }
        let challenge = challenge(form)?;
        let resource = parameters::resource(site, form.all("resource"))?.unwrap_or(site.default_resource());
        Ok((challenge, resource, form.get("scope")?.unwrap_or_default()))
    };
    let (challenge, resource, asked) =
        parse().map_err(|error| AuthorizeError::Redirect(response.error(&redirect, &error)))?;
    let mut scopes = parameters::narrow(site, asked, client.scope_ceiling.as_deref());
    if scopes.is_empty() {
        scopes.push(scope::READ.to_owned());
    }
    Ok(Request {
        client,
        redirect,
        scopes,
        resource: resource.to_owned(),
        challenge: challenge.to_owned(),
        response,
    })
}

/// A client with only one may leave it out (OAuth 2.1, section 2.3.2).
fn redirect(client: &Client, asked: Option<&str>) -> Option<Redirect> {
    let mut registered = client.redirects();
    match asked {
        Some(asked) => Redirect::parse(asked).ok().filter(|asked| registered.any(|it| asked.matches(&it))),
        None => registered.next().filter(|_| registered.next().is_none()),
    }
}

/// The PKCE challenge (RFC 7636) of a request for a code.
fn challenge<'a>(form: &'a Form<'_>) -> Result<&'a str, OauthError> {
    match form.get("response_type")? {
        Some("code") => {}
        Some(_) => return Err(OauthError::new(UnsupportedResponseType, "The only response_type is code.")),
        None => return Err(OauthError::new(InvalidRequest, "Send response_type=code.")),
    }
    let is_sha256 = |text: &str| BASE64_URL_SAFE_NO_PAD.decode(text).is_ok_and(|hash| hash.len() == 32);
    match (form.get("code_challenge_method")?, form.get("code_challenge")?) {
        (Some("S256"), Some(challenge)) if is_sha256(challenge) => Ok(challenge),
        _ => Err(OauthError::new(
            InvalidRequest,
            "Send code_challenge_method=S256 and a code_challenge of 43 base64url characters.",
        )),
    }
}

impl Request {
    /// The URL that tells the client that the person said no.
    pub fn denied(&self) -> String {
        self.response.error(&self.redirect, &OauthError::new(AccessDenied, "The request was not approved."))
    }
}

impl ResponseParams {
    /// Errors carry `iss` too (RFC 9207).
    pub(super) fn respond(&self, redirect: &Redirect, parameters: &[(&str, &str)]) -> String {
        let state = self.state.as_deref().map(|state| ("state", state));
        redirect.with(parameters.iter().copied().chain(state).chain([("iss", self.issuer.as_str())]))
    }

    fn error(&self, redirect: &Redirect, error: &OauthError) -> String {
        let code = error.code().to_string();
        self.respond(redirect, &[("error", &code), ("error_description", &error.description)])
    }
}
