//! Sends one request to one HTTP API.

mod redirect;
mod status;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use doorward_catalog::{HttpRequest, SourceInfo, Tool};
use doorward_support::outbound::{self, BodyError, Exchange};
use http::{Method, StatusCode, header};
use reqwest::{Client, Request, Response};

use super::{
    error::UpstreamError,
    reply::{Head, Reply, Status},
};
use crate::{
    content::Part,
    credential::Credential,
    memory,
    settings::{Settings, SetupError, SourceSettings},
};

/// The connection pools that all sources share.
#[derive(Clone)]
pub struct Clients {
    /// For a GET that changes nothing, which may follow any redirect within its origin.
    safe: Client,
    /// Follows only 307 and 308, which say that nothing was done yet (RFC 9110, section 15.4).
    pub method_keeping: Client,
}

impl Clients {
    pub fn new(settings: &Settings) -> Result<Self, SetupError> {
        let builder = || settings.outbound.client(&settings.dir);
        let keeps_method =
            |status| matches!(status, StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
        Ok(Self {
            safe: builder()?.build()?,
            method_keeping: builder()?.redirect(outbound::redirects(keeps_method)).build()?,
        })
    }
}

pub struct Api {
    pub(super) clients: Clients,
    name: String,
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
            timeout: source.timeout,
            max_reply_bytes: source.max_reply_bytes,
        })
    }

    pub async fn send(
        &self,
        HttpRequest { method, url, headers, body }: HttpRequest,
        credential: Arc<Credential>,
        tool: &Tool,
    ) -> Result<Reply, UpstreamError> {
        let is_get = method == Method::GET;
        let mut request = Request::new(method, url);
        *request.headers_mut() = headers;
        *request.body_mut() = body.map(Into::into);
        *request.timeout_mut() = Some(self.timeout);
        credential.apply(&mut request);
        if is_get && tool.is_read_only() {
            let (response, _exchange) = self.execute(&self.clients.safe, request).await?;
            return Ok(self.read(response, credential).await);
        }

        let (headers, started) = (request.headers().clone(), Instant::now());
        let (response, exchange) = self.execute(&self.clients.method_keeping, request).await?;
        let (status, location) = (response.status(), status::redirect_to_get(&response, is_get));
        let first = self.read(response, credential).await;
        drop(exchange);
        if location.is_none() && status != StatusCode::SEE_OTHER {
            return Ok(first);
        }
        // Boxed, so that other calls do not pay for the size of its state.
        Box::pin(self.follow(first, status, location, headers, started, tool)).await
    }

    /// The exchange's span lasts until it is dropped.
    async fn execute(
        &self,
        client: &Client,
        mut request: Request,
    ) -> Result<(Response, Exchange), UpstreamError> {
        let mut exchange = Exchange::start(&self.name, &mut request);
        let response = client.execute(request).await.map_err(|error| self.error(&error))?;
        exchange.answered(response.status());
        Ok((response, exchange))
    }

    async fn read(&self, mut response: Response, credential: Arc<Credential>) -> Reply {
        let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
        let url = headers.contains_key(header::LINK).then(|| response.url().clone());
        let media_type =
            headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()?.parse().ok());
        let (delivery, hints) = (status::delivery(status, &headers), status::hints(&headers));
        let parts = match memory::read_body(response, self.max_reply_bytes).await {
            Ok(bytes) if bytes.is_empty() => Ok(Vec::new()),
            Ok(bytes) => Ok(vec![Part { media_type, bytes }]),
            Err(BodyError::TooLarge(limit)) => Err(UpstreamError::TooLarge(limit)),
            Err(BodyError::NoMemory) => Err(UpstreamError::NoMemory),
            Err(BodyError::Broken(error)) => Err(self.error(&error)),
        };
        Reply {
            delivery,
            status: Status::Http(status),
            summary: status::summary(status),
            hints,
            head: Some(Head { headers, url }),
            parts,
            credential,
        }
    }

    fn error(&self, error: &reqwest::Error) -> UpstreamError {
        UpstreamError::from_transport(error, &self.name, self.timeout)
    }
}
