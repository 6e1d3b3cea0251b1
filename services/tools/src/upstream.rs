//! Sends one request to one API.

use std::time::Duration;

use bytes::Bytes;
use doorward_catalog::HttpRequest;
use doorward_support::outbound::{self, BodyError, Exchange};
use http::{HeaderValue, StatusCode, header};

use crate::{Settings, SetupError, SourceSettings, credential::Credential};

/// The connection pools that all sources share.
#[derive(Clone)]
pub struct Clients {
    safe: reqwest::Client,
    /// Following a 301 or 302 would turn the request into a GET, and report a write that never happened.
    method_keeping: reqwest::Client,
}

impl Clients {
    pub fn new(settings: &Settings) -> Result<Self, SetupError> {
        let builder = || settings.outbound.client(&settings.dir);
        let keeps_meaning = |status| !matches!(status, StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND);
        Ok(Self {
            safe: builder()?.build()?,
            method_keeping: builder()?.redirect(outbound::redirects(keeps_meaning)).build()?,
        })
    }
}

pub struct Upstream {
    clients: Clients,
    pub name: String,
    pub credential: Credential,
    timeout: Duration,
    max_reply_bytes: usize,
}

pub struct Reply {
    pub status: StatusCode,
    pub content_type: Option<HeaderValue>,
    /// Where a redirect points, what was created, or when to try again.
    pub hints: Vec<(header::HeaderName, HeaderValue)>,
    pub body: Result<Bytes, Failure>,
}

/// Why there is no reply, or no body. The text names no address, so that a caller may see it.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("it could not be reached")]
    Unreachable,
    #[error("it took longer than the limit of {0:?}")]
    TimedOut(Duration),
    #[error("the connection broke")]
    Broken,
    #[error("it is larger than the limit of {0} bytes")]
    TooLarge(usize),
}

impl Upstream {
    pub fn new(
        name: &str,
        source: &SourceSettings,
        settings: &Settings,
        clients: Clients,
    ) -> Result<Self, SetupError> {
        Ok(Self {
            clients,
            name: name.to_owned(),
            credential: Credential::for_api(name, source, &settings.dir)?,
            timeout: source.timeout,
            max_reply_bytes: source.max_reply_bytes,
        })
    }

    pub async fn send(
        &self,
        HttpRequest { method, url, headers, body }: HttpRequest,
    ) -> Result<Reply, Failure> {
        let client =
            if method == http::Method::GET { &self.clients.safe } else { &self.clients.method_keeping };
        let mut request = reqwest::Request::new(method, url);
        *request.headers_mut() = headers;
        *request.body_mut() = body.map(Into::into);
        *request.timeout_mut() = Some(self.timeout);
        self.credential.apply(&mut request);
        let mut exchange = Exchange::start(&self.name, &mut request);

        let mut response = client.execute(request).await.map_err(|error| self.failure(&error))?;
        exchange.answered(response.status());
        let headers = response.headers_mut();
        let hints = [header::LOCATION, header::RETRY_AFTER].into_iter();
        Ok(Reply {
            hints: hints.filter_map(|name| headers.remove(&name).map(|value| (name, value))).collect(),
            content_type: headers.remove(header::CONTENT_TYPE),
            status: response.status(),
            body: outbound::read_body(response, self.max_reply_bytes).await.map_err(|error| match error {
                BodyError::TooLarge(limit) => Failure::TooLarge(limit),
                BodyError::Broken(error) => self.failure(&error),
            }),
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
