//! Asking an identity provider, an API's authorization server or the team's app.

use std::{path::Path, time::Duration};

use doorward_support::outbound;
use reqwest::{RequestBuilder, StatusCode, header};
use serde::de::DeserializeOwned;

use super::ProviderError;

const TIMEOUT: Duration = Duration::from_secs(8);
const MAX_REPLY_BYTES: usize = 1 << 20;

pub struct Reply {
    what: &'static str,
    pub status: StatusCode,
    body: Vec<u8>,
}

/// It follows no redirect, so that a secret goes only where it was sent.
pub fn client(settings: &outbound::Settings, dir: &Path) -> Result<reqwest::Client, String> {
    let client = settings.client(dir).map_err(|cause| cause.to_string())?;
    client.redirect(reqwest::redirect::Policy::none()).build().map_err(|cause| cause.to_string())
}

/// `what` names the endpoint in the operator's log.
pub async fn ask(what: &'static str, request: RequestBuilder) -> Result<Reply, ProviderError> {
    let failed = |cause| ProviderError::Failed(format!("{what}: {cause}"));
    let request = request.header(header::ACCEPT, "application/json").timeout(TIMEOUT);
    let response = request.send().await.map_err(|cause| failed(outbound::describe(&cause)))?;
    let status = response.status();
    let body =
        outbound::read_body(response, MAX_REPLY_BYTES).await.map_err(|cause| failed(cause.to_string()))?;
    Ok(Reply { what, status, body: body.into() })
}

impl Reply {
    /// The body of a successful reply.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, ProviderError> {
        let Self { what, status, body } = self;
        if !status.is_success() {
            let error = self.error().unwrap_or_default();
            return Err(ProviderError::Failed(
                format!("{what} answered {status} {error}").trim_end().to_owned(),
            ));
        }
        serde_json::from_slice(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body)).map_err(|cause| {
            // Other messages quote the value, which may be a token.
            let missing = Some(cause.to_string()).filter(|cause| cause.starts_with("missing field"));
            let place = || format!("see line {} column {}", cause.line(), cause.column());
            ProviderError::Failed(format!(
                "{what} did not answer with the expected JSON: {}",
                missing.unwrap_or_else(place)
            ))
        })
    }

    /// The code of an OAuth error (RFC 6749, section 5.2).
    pub fn error(&self) -> Option<String> {
        let body = doorward_json::parse(&self.body).ok()?;
        body["error"].as_str().map(crate::text::clip)
    }
}
