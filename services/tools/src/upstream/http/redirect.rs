//! Follows the redirect with which an API answers a request that may have changed something.

use std::{sync::Arc, time::Instant};

use doorward_catalog::Tool;
use futures_util::future::OptionFuture;
use http::{HeaderMap, Method, StatusCode, header};
use reqwest::Request;
use url::Url;

use super::Api;
use crate::{
    credential::Credential,
    upstream::{
        error::UpstreamError,
        reply::{Delivery, Reply},
    },
};

impl Api {
    /// `location` is present if it may be followed with a GET. `headers` and `started` are the first request's.
    pub(super) async fn follow(
        &self,
        first: Reply,
        status: StatusCode,
        location: Option<Url>,
        headers: HeaderMap,
        started: Instant,
        tool: &Tool,
    ) -> Result<Reply, UpstreamError> {
        let get = location.map(|url| self.get(url, headers, started, Arc::clone(&first.credential)));
        let second = OptionFuture::from(get).await;
        let then = match second {
            Some(Ok(reply)) if reply.delivery == Delivery::Succeeded || tool.is_read_only() => {
                return Ok(reply);
            }
            Some(Err(error)) if tool.is_read_only() => return Err(error.after_sending()),
            None if tool.is_read_only() => return Ok(first),
            Some(Ok(reply)) => format!("The GET that followed failed. {}", reply.summary),
            Some(Err(error)) => format!("The GET that followed got no answer: {error}."),
            None => "The redirect was not followed.".to_owned(),
        };
        let (delivery, meaning) = match status {
            StatusCode::SEE_OTHER => (Delivery::Succeeded, ", so the call was carried out; do not repeat it"),
            _ => (Delivery::InDoubt, ""),
        };
        let summary = format!("The API answered {status}{meaning}. {then}");
        Ok(Reply { delivery, summary, parts: Ok(Vec::new()), ..first })
    }

    async fn get(
        &self,
        url: Url,
        mut headers: HeaderMap,
        started: Instant,
        credential: Arc<Credential>,
    ) -> Result<Reply, UpstreamError> {
        // RFC 9110, section 15.4: what is about the first request's content and its preconditions stays behind.
        let is_stale =
            |name: &&header::HeaderName| ["content-", "if-"].iter().any(|it| name.as_str().starts_with(it));
        for name in Vec::from_iter(headers.keys().filter(is_stale).cloned()) {
            headers.remove(name);
        }
        let mut request = Request::new(Method::GET, url);
        *request.headers_mut() = headers;
        *request.timeout_mut() = Some(self.timeout.saturating_sub(started.elapsed()));
        let (response, _exchange) = self.execute(&self.clients.safe, request).await?;
        Ok(self.read(response, credential).await)
    }
}
