//! The HTTP+SSE transport of 2024-11-05. A GET opens the one stream, and its first event says where to POST.

use std::sync::Arc;

use http::{HeaderMap, HeaderValue, Method, header};
use tokio_util::task::AbortOnDropHandle;

use super::{http::Http, router::Router};
use crate::upstream::{
    error::UpstreamError,
    mcp::message::{Message, Response},
};

/// The server ends the session when this is dropped.
pub struct SseStream {
    pub router: Arc<Router>,
    _reader: AbortOnDropHandle<()>,
}

impl SseStream {
    /// Also gives the way to the server's endpoint. The inner `Err` is what it answered in place of a stream.
    pub async fn open(mut http: Http) -> Result<Result<(Http, Self), Response>, UpstreamError> {
        let accept = (header::ACCEPT, HeaderValue::from_static("text/event-stream"));
        let mut incoming = http.open(Method::GET, None, HeaderMap::from_iter([accept])).await?;
        if incoming.events.is_none() {
            return Ok(Err(incoming.finish()));
        }
        let first = incoming.next().await?.filter(|_| incoming.named_an_endpoint());
        let endpoint = first.and_then(|data| http.url.join(str::from_utf8(&data).ok()?.trim()).ok());
        // The credential goes there.
        http.url =
            endpoint.filter(|url| url.origin() == http.url.origin()).ok_or(UpstreamError::Unreadable)?;

        let router = Arc::<Router>::default();
        let (routed, endpoint) = (Arc::clone(&router), http.clone());
        let reader = tokio::spawn(async move {
            let error = loop {
                let bytes = match incoming.next().await {
                    Ok(Some(bytes)) => bytes,
                    Ok(None) => break UpstreamError::Broken,
                    Err(error) => break error,
                };
                if let Some(response) = routed.route(&Message::parse(&bytes), &bytes) {
                    _ = endpoint
                        .open(Method::POST, Some(response.to_string().into()), HeaderMap::new())
                        .await;
                }
            };
            routed.close(error);
        });
        Ok(Ok((http, Self { router, _reader: AbortOnDropHandle::new(reader) })))
    }
}
