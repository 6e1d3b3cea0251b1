//! Sheds load: past a number of requests, or of bytes in their bodies, the answer is 503 at once.

use std::{
    convert::Infallible,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    task::{Context, Poll, ready},
};

use axum::{
    BoxError, Router,
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures_util::{FutureExt, TryFutureExt, future};
use http::{Request, StatusCode, header};
use hyper::body::{Body, Frame, Incoming, SizeHint};
use tower::Service;

const MAX_BODY_BYTES: usize = 256 << 20;
const OVERLOADED: &str = r#"{"jsonrpc":"2.0","error":{"code":-32603,"message":"The server is overloaded, and nothing was done. Try again shortly."}}"#;

#[derive(Clone)]
pub struct Capacity(Arc<Budgets>);

struct Budgets {
    requests: Budget,
    bytes: Budget,
}

/// How much is left.
struct Budget(AtomicUsize);

impl Budget {
    /// Moves `amount` to `holder`, if there is that much.
    fn lend(&self, amount: usize, holder: &AtomicUsize) -> bool {
        let taken = self.0.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(amount));
        taken.inspect(|_| _ = holder.fetch_add(amount, Relaxed)).is_ok()
    }
}

impl Capacity {
    pub fn new(max_requests: u32) -> Self {
        let budget = |size: usize| Budget(size.into());
        Self(Arc::new(Budgets { requests: budget(max_requests as usize), bytes: budget(MAX_BODY_BYTES) }))
    }

    pub fn serve(
        &self,
        router: &Router,
        request: Request<Incoming>,
    ) -> impl Future<Output = Result<Response, Infallible>> + Unpin + use<> {
        let claim = Arc::new(Claim {
            budgets: self.0.clone(),
            requests: 0.into(),
            bytes: 0.into(),
            is_shed: false.into(),
        });
        // A probe that failed would have a busy edge restarted, or its load moved to the other busy ones.
        let is_probe = || matches!(request.uri().path(), "/healthz" | "/readyz");
        if request.body().is_end_stream() && !claim.take_place() && !is_probe() {
            return future::ok(overloaded()).left_future();
        }
        let request = request.map(|body| Metered { body, claim: claim.clone() });
        let response = router.clone().call(request);
        response
            .map_ok(move |response| if claim.is_shed.load(Relaxed) { overloaded() } else { response })
            .right_future()
    }
}

fn overloaded() -> Response {
    let headers = [(header::RETRY_AFTER, "1"), (header::CONTENT_TYPE, "application/json")];
    (StatusCode::SERVICE_UNAVAILABLE, headers, OVERLOADED).into_response()
}

/// What one request holds until it is answered.
struct Claim {
    budgets: Arc<Budgets>,
    requests: AtomicUsize,
    bytes: AtomicUsize,
    is_shed: AtomicBool,
}

impl Claim {
    fn take_place(&self) -> bool {
        self.requests.load(Relaxed) > 0 || self.budgets.requests.lend(1, &self.requests)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.budgets.requests.0.fetch_add(*self.requests.get_mut(), Relaxed);
        self.budgets.bytes.0.fetch_add(*self.bytes.get_mut(), Relaxed);
    }
}

/// A body that is charged for as it arrives. Its request takes a place only once it is whole, so clients that
/// send slowly keep nobody out. Failing the body stops the handler before it acts.
struct Metered {
    body: Incoming,
    claim: Arc<Claim>,
}

impl Body for Metered {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context)).transpose()?;
        let claim = &self.claim;
        let fits = match &frame {
            Some(frame) => claim.budgets.bytes.lend(frame.data_ref().map_or(0, Bytes::len), &claim.bytes),
            None => claim.take_place(),
        };
        if !fits {
            claim.is_shed.store(true, Relaxed);
            return Poll::Ready(Some(Err("the server is overloaded".into())));
        }
        Poll::Ready(frame.map(Ok))
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
