//! Finds what serves a path. A POST to an MCP endpoint, as nearly every request is, goes past the router.

use std::{
    convert::Infallible,
    sync::Arc,
    task::{Context, Poll},
};

use axum::{
    BoxError, Router,
    body::{Body, HttpBody},
    response::Response,
    routing::future::RouteFuture,
};
use bytes::Bytes;
use futures_util::{
    FutureExt as _,
    future::{BoxFuture, Either},
};
use http::{Method, Request};
use tower::Service;

use crate::mcp::Endpoint;

#[derive(Clone)]
pub struct Routes {
    /// Each with its whole path.
    endpoints: Arc<[(String, Arc<Endpoint>)]>,
    router: Router,
}

impl Routes {
    /// Some proxies strip the public URL's path, `prefix`, and some pass it on, so both are served.
    pub fn new(prefix: &str, endpoints: Vec<Arc<Endpoint>>, others: Router, not_found: Router) -> Self {
        let router = endpoints.iter().map(Endpoint::routes).fold(others, Router::merge);
        let router = if prefix.is_empty() {
            router.fallback_service(not_found)
        } else {
            Router::new().nest(prefix, router.clone()).fallback_service(router.fallback_service(not_found))
        };
        let endpoints = endpoints.into_iter().map(|it| (format!("{prefix}{}", it.resource), it));
        Self { endpoints: endpoints.collect(), router }
    }
}

impl<B: HttpBody<Data = Bytes, Error: Into<BoxError>> + Send + 'static> Service<Request<B>> for Routes {
    type Response = Response;
    type Error = Infallible;
    type Future = Either<BoxFuture<'static, Result<Response, Infallible>>, RouteFuture<Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        match self.endpoints.iter().find(|(path, _)| path == request.uri().path()) {
            Some((_, endpoint)) if request.method() == Method::POST => {
                let endpoint = Arc::clone(endpoint);
                Either::Left(async move { Ok(endpoint.handle(request.map(Body::new)).await) }.boxed())
            }
            _ => Either::Right(self.router.call(request)),
        }
    }
}
