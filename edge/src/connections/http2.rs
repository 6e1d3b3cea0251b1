//! A connection that speaks HTTP/2. Each of its streams has a [`Peer`] of its own, with the limits that a whole
//! HTTP/1.1 connection has.

use std::{
    net::SocketAddr,
    pin::pin,
    sync::{Arc, Weak},
    time::Duration,
};

use axum::{BoxError, extract::ConnectInfo};
use bytes::Bytes;
use futures_util::{FutureExt, TryFutureExt};
use http::{HeaderValue, Request, header};
use http_body_util::BodyExt;
use hyper::{body::Incoming, server::conn::http2, service::service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    sync::Notify,
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::CancellationToken;
use tower::Service;

use super::{CLOSE_DELAY, DRAIN_TIMEOUT, MAX_HEADER_BYTES, Shared};
use crate::peer::Peer;

/// The least that RFC 9113, section 6.5.2 recommends.
const MAX_STREAMS: u32 = 100;
const CHECK_INTERVAL: Duration = Duration::from_secs(5);
/// Finds clients that have gone without a word.
const PING_INTERVAL: Duration = Duration::from_secs(60);

struct Streams {
    /// Those whose request or large reply is under way.
    peers: Mutex<Vec<Weak<Peer>>>,
    last_request: Mutex<Instant>,
    check_now: Notify,
}

impl Streams {
    fn open(&self, connection: &Peer, shared: &Shared) -> Arc<Peer> {
        let peer = Peer::new(shared.memory.clone());
        connection.on_request();
        peer.on_request();
        *self.last_request.lock() = Instant::now();
        let mut peers = self.peers.lock();
        peers.retain(|peer| peer.strong_count() > 0);
        peers.push(Arc::downgrade(&peer));
        peer
    }

    /// Returns when the connection is to be cut, and says why.
    async fn misbehave(&self) -> &'static str {
        loop {
            _ = timeout(CHECK_INTERVAL, self.check_now.notified()).await;
            let peers = Vec::from_iter(self.peers.lock().iter().filter_map(Weak::upgrade));
            if let Some(cause) = peers.iter().find_map(|peer| peer.misbehaves().now_or_never()) {
                return cause;
            }
        }
    }

    fn any(&self, test: impl Fn(&Peer) -> bool) -> bool {
        self.peers.lock().iter().filter_map(Weak::upgrade).any(|peer| test(&peer))
    }

    async fn idle_for(&self, period: Duration) {
        loop {
            let Some(left) = period.checked_sub(self.last_request.lock().elapsed()) else { return };
            sleep(left).await;
        }
    }
}

pub async fn serve(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    address: SocketAddr,
    peer: &Arc<Peer>,
    shared: &Shared,
    shutdown: CancellationToken,
) -> Result<(), BoxError> {
    let streams =
        Streams { peers: Mutex::default(), last_request: Instant::now().into(), check_now: Notify::new() };
    let streams = Arc::new(streams);
    let service = service_fn(|mut request: Request<Incoming>| {
        let (own, connection, streams) = (streams.open(peer, shared), peer.clone(), streams.clone());
        // Everything that looks at the host looks at this header (RFC 9113, section 8.3.1).
        if let Some(Ok(host)) = request.uri().authority().map(|it| HeaderValue::try_from(it.as_str())) {
            request.headers_mut().insert(header::HOST, host);
        }
        request.extensions_mut().insert(ConnectInfo(address));
        request.extensions_mut().insert(own.clone());
        let reader = own.clone();
        let request = request.map(|body| {
            body.inspect_frame(move |frame| {
                if reader.on_read(frame.data_ref().map_or(0, Bytes::len)) {
                    streams.check_now.notify_one();
                }
            })
        });
        shared.service.clone().call(request).inspect_ok(move |_| {
            own.on_response();
            if own.authenticated.is_cancelled() {
                connection.set_authenticated();
            }
        })
    });
    let connection = http2::Builder::new(TokioExecutor::new())
        .timer(TokioTimer::new())
        .max_concurrent_streams(MAX_STREAMS)
        .max_header_list_size(MAX_HEADER_BYTES as u32)
        .keep_alive_interval(PING_INTERVAL)
        .serve_connection(TokioIo::new(stream), service);
    let serve = async {
        let mut connection = pin!(connection);
        tokio::select! {
            ended = &mut connection => return ended.map_err(BoxError::from),
            () = shutdown.cancelled() => {}
            () = shared.evicted(peer) => {}
            () = streams.idle_for(shared.idle_timeout) => {}
        }
        // GOAWAY tells the client which requests were not taken, and lets the others finish.
        connection.as_mut().graceful_shutdown();
        let overdue = async {
            // A client might never acknowledge it. With a token, it may have a long call or an event stream to finish.
            sleep(CLOSE_DELAY).await;
            if peer.authenticated.is_cancelled() || streams.any(|it| it.authenticated.is_cancelled()) {
                shutdown.cancelled().await;
            } else if !streams.any(|_| true) {
                return;
            }
            sleep(DRAIN_TIMEOUT).await;
        };
        tokio::select! {
            ended = connection => Ok(ended?),
            () = overdue => Err("the connection did not end in time".into()),
        }
    };
    tokio::select! {
        biased;
        ended = serve => ended,
        cause = streams.misbehave() => Err(cause.into()),
    }
}
