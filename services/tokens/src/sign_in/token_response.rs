//! Reads a token endpoint's answer. Servers stray from RFC 6749, section 5, in statuses, codes and shapes.

use reqwest::StatusCode;
use serde::Deserialize;
use serde_json::Value;

use super::{ProviderError, http::Reply};

/// The server is in trouble, whatever the status. All but the first three are Slack's, which come with a 200.
const OUTAGES: [&str; 8] = [
    "server_error",
    "temporarily_unavailable",
    "slow_down",
    "fatal_error",
    "internal_error",
    "ratelimited",
    "request_timeout",
    "service_unavailable",
];

/// Doorward's own registration is wrong: RFC 6749's codes, then Google's, GitHub's and Slack's.
const CLIENT_ERRORS: [&str; 7] = [
    "invalid_client",
    "unsupported_grant_type",
    "deleted_client",
    "disabled_client",
    "incorrect_client_credentials",
    "invalid_client_id",
    "bad_client_secret",
];

#[derive(Deserialize)]
pub struct TokenResponse {
    pub access_token: Option<String>,
    #[serde(default)]
    pub expires_in: Value,
    pub refresh_token: Option<String>,
    pub id_token: Option<String>,
    #[serde(default)]
    token_type: Value,
    /// Slack puts the person's token here, and at the top that of the bot which everyone shares.
    authed_user: Option<Box<TokenResponse>>,
}

impl TokenResponse {
    pub fn read(reply: &Reply, is_refresh: bool) -> Result<Self, ProviderError> {
        let has_token = || reply.json::<Self>().is_ok_and(|response| response.access_token.is_some());
        if let Some(code) = reply.error().filter(|_| !has_token()) {
            return Err(classify(reply.status, &code, is_refresh));
        }
        let mut response: Self = reply.json()?;
        match response.authed_user.take().filter(|person| person.access_token.is_some()) {
            Some(person) => Ok(*person),
            None if response.token_type == "bot" => Err(ProviderError::Refused(
                "the token is the app's bot's, not the person's; ask for scopes as `user_scope`".to_owned(),
            )),
            None => Ok(response),
        }
    }
}

fn classify(status: StatusCode, code: &str, is_refresh: bool) -> ProviderError {
    let cause = format!("the token endpoint answered {} {code}", status.as_u16());
    let is_busy = matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS);
    if is_busy || !(status.is_success() || status.is_client_error()) || OUTAGES.contains(&code) {
        return ProviderError::Failed(cause);
    }
    match code {
        // Entra says `interaction_required` when its policies want to see the person again.
        "invalid_grant" | "interaction_required" => ProviderError::Refused(cause),
        // With 403, Atlassian means a dead refresh token. With 400 or 401, Keycloak, Auth0, Entra and Atlassian
        // mean a wrong client id or secret.
        "unauthorized_client" if status != StatusCode::FORBIDDEN => ProviderError::Misconfigured(cause),
        "access_denied" if status == StatusCode::UNAUTHORIZED => ProviderError::Misconfigured(cause),
        _ if CLIENT_ERRORS.contains(&code) => ProviderError::Misconfigured(cause),
        // Besides the client, a refresh sends only the token. Dex calls a dead one `invalid_request`, Slack
        // `invalid_refresh_token` and GitHub `bad_refresh_token`.
        _ if is_refresh => ProviderError::Refused(cause),
        _ => ProviderError::Misconfigured(cause),
    }
}
