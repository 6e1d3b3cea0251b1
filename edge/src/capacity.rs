//! Sheds load: past a number of requests, the answer is 503 at once.
//!
//! tower's `ConcurrencyLimit` would give a request its place as soon as its headers are in, and so let clients that
//! send slowly keep everybody out. Here a request takes one only when its body is whole.

use std::{
    pin::Pin,
    sync::{Arc, OnceLock},
    task::{Context, Poll, ready},
};

use axum::{
    BoxError,
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures_util::future::{self, Either, Ready};
use http::{Request, StatusCode, header};
use hyper::body::{Body, Frame, SizeHint};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tower::{Layer, Service};

const OVERLOADED: &str = r#"{"jsonrpc":"2.0","error":{"code":-32603,"message":"The server is overloaded, and nothing was done. Try again shortly."}}"#;

pub struct LoadShedLayer(Arc<Semaphore>);

impl LoadShedLayer {
    pub fn new(max_requests: u32) -> Self {
        Self(Arc::new(Semaphore::new(max_requests as usize)))
    }
}

impl<S> Layer<S> for LoadShedLayer {
    type Service = LoadShed<S>;

    fn layer(&self, inner: S) -> LoadShed<S> {
        LoadShed { inner, places: self.0.clone() }
    }
}

#[derive(Clone)]
pub struct LoadShed<S> {
    inner: S,
    places: Arc<Semaphore>,
}

impl<S, B: Body> Service<Request<B>> for LoadShed<S>
where
    S: Service<Request<AdmittedBody<B>>, Response = Response, Future: Unpin>,
{
    type Response = Response;
    type Error = S::Error;
    type Future = Either<Ready<Result<Response, S::Error>>, ResponseFuture<S::Future>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let place = Arc::new(Place { places: self.places.clone(), permit: OnceLock::new() });
        // A probe that failed would have a busy edge restarted, or its load moved to the other busy ones.
        let is_probe = || matches!(request.uri().path(), "/healthz" | "/readyz");
        if request.body().is_end_stream() && !is_probe() && !place.take() {
            return Either::Left(future::ok(overloaded()));
        }
        let inner = self.inner.call(request.map(|body| AdmittedBody { body, place: place.clone() }));
        Either::Right(ResponseFuture { inner, place })
    }
}

fn overloaded() -> Response {
    let headers = [(header::RETRY_AFTER, "1"), (header::CONTENT_TYPE, "application/json")];
    (StatusCode::SERVICE_UNAVAILABLE, headers, OVERLOADED).into_response()
}

/// What one request holds until it is answered.
struct Place {
    places: Arc<Semaphore>,
    /// Holds `None` if the request was shed.
    permit: OnceLock<Option<OwnedSemaphorePermit>>,
}

impl Place {
    fn take(&self) -> bool {
        self.permit.get_or_init(|| self.places.clone().try_acquire_owned().ok()).is_some()
    }
}

pub struct ResponseFuture<F> {
    inner: F,
    place: Arc<Place>,
}

impl<F: Future<Output = Result<Response, E>> + Unpin, E> Future for ResponseFuture<F> {
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let response = ready!(Pin::new(&mut self.inner).poll(context))?;
        Poll::Ready(Ok(if matches!(self.place.permit.get(), Some(None)) { overloaded() } else { response }))
    }
}

/// Fails at its end if there is no place, which stops the handler before it acts.
pub struct AdmittedBody<B> {
    body: B,
    place: Arc<Place>,
}

impl<B: Body<Data = Bytes, Error = hyper::Error> + Unpin> Body for AdmittedBody<B> {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context)).transpose()?;
        if frame.is_none() && !self.place.take() {
            return Poll::Ready(Some(Err("the server is overloaded".into())));
        }
        Poll::Ready(frame.map(Ok))
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
