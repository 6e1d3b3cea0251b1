//! Sends one request to one HTTP API.

use std::{sync::Arc, time::Duration};

use doorward_catalog::{HttpRequest, SourceInfo};
use doorward_support::outbound::{self, BodyError, Exchange};
use http::{HeaderMap, StatusCode, header};

use super::{Failure, Part, Reply, from_caller::FromCaller};
use crate::{Settings, SetupError, SourceSettings, credential::Credential};

/// The connection pools that all sources share.
#[derive(Clone)]
pub struct Clients {
    safe: reqwest::Client,
    /// Following a 301 or 302 would turn the request into a GET, and report a write that never happened.
    pub(super) method_keeping: reqwest::Client,
    pub(super) sessions: Arc<super::mcp::Sessions>,
}

impl Clients {
    pub fn new(settings: &Settings) -> Result<Self, SetupError> {
        let builder = || settings.outbound.client(&settings.dir);
        let keeps_meaning = |status| !matches!(status, StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND);
        Ok(Self {
            sessions: Arc::default(),
            safe: builder()?.build()?,
            method_keeping: builder()?.redirect(outbound::redirects(keeps_meaning)).build()?,
        })
    }
}

pub struct Api {
    clients: Clients,
    name: String,
    pub(super) from_caller: FromCaller,
    timeout: Duration,
    max_reply_bytes: usize,
}

impl Api {
    pub fn new(
        SourceInfo { name, base_url, down, .. }: &SourceInfo,
        source: &SourceSettings,
        clients: Clients,
    ) -> Result<Self, SetupError> {
        if base_url.is_none() && down.is_none() {
            let problem = "the document does not say where the API is; set this, or pass --base-url";
            return Err(SetupError::at(name, "base_url", problem));
        }
        Ok(Self {
            clients,
            name: name.clone(),
            from_caller: FromCaller::new(name, source)?,
            timeout: source.timeout,
            max_reply_bytes: source.max_reply_bytes,
        })
    }

    pub async fn send(
        &self,
        HttpRequest { method, url, headers, body }: HttpRequest,
        credential: Arc<Credential>,
    ) -> Result<Reply, Failure> {
        let client =
            if method == http::Method::GET { &self.clients.safe } else { &self.clients.method_keeping };
        let mut request = reqwest::Request::new(method, url);
        *request.headers_mut() = headers;
        *request.body_mut() = body.map(Into::into);
        *request.timeout_mut() = Some(self.timeout);
        credential.apply(&mut request);
        let mut exchange = Exchange::start(&self.name, &mut request);

        let response = client.execute(request).await.map_err(|error| self.failure(&error))?;
        exchange.answered(response.status());
        let (status, headers) = (response.status(), response.headers());
        let succeeded = status.is_success() || status == StatusCode::NOT_MODIFIED;
        let media_type =
            headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()?.parse().ok());
        let redirect =
            if status.is_redirection() && !succeeded { " The redirect was not followed." } else { "" };
        let (summary, hints) = (format!("The API answered {status}.{redirect}"), hints(headers));
        let parts = match outbound::read_body(response, self.max_reply_bytes).await {
            Ok(bytes) if bytes.is_empty() => Ok(Vec::new()),
            Ok(bytes) => Ok(vec![Part { media_type, bytes }]),
            Err(BodyError::TooLarge(limit)) => Err(Failure::TooLarge(limit)),
            Err(BodyError::Broken(error)) => Err(self.failure(&error)),
        };
        Ok(Reply {
            succeeded,
            is_in_doubt: false,
            status: status.as_u16().into(),
            summary,
            hints,
            parts,
            credential,
        })
    }

    fn failure(&self, error: &reqwest::Error) -> Failure {
        let cause = outbound::describe(error);
        tracing::warn!(source = self.name, cause, "the API call failed");
        if error.is_connect() {
            Failure::Unreachable
        } else if error.is_timeout() {
            Failure::TimedOut(self.timeout)
        } else {
            Failure::Broken
        }
    }
}

/// Where a redirect points, what was created, or when to try again.
fn hints(headers: &HeaderMap) -> String {
    let line = |name| Some(format!("\n{name}: {}", String::from_utf8_lossy(headers.get(&name)?.as_bytes())));
    [header::LOCATION, header::RETRY_AFTER].into_iter().filter_map(line).collect()
}
