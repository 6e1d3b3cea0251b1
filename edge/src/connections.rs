//! Accepts connections, keeps them from staying for ever or becoming too many, and drains them at the end.

mod http2;

use std::{
    net::SocketAddr,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use axum::{extract::ConnectInfo, serve::Listener};
use doorward_channel::Channel;
use doorward_quota::MemoryBudget;
use doorward_tls::{Acceptor, TlsStream};
use futures_util::{FutureExt, StreamExt, TryFutureExt, stream::FuturesUnordered};
use http::{HeaderValue, Request, header};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    io::{self, AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    sync::Notify,
    time::{sleep, timeout},
};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::{either::Either, io::InspectReader, sync::CancellationToken, task::TaskTracker};
use tower::{Layer, Service};

use crate::{
    capacity::{LoadShed, LoadShedLayer},
    peer::Peer,
    routing::Routes,
    settings::Settings,
};

/// For a client to take any more of its reply.
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);
/// Before a connection is closed, for a busy client to send one more request and be told to close. Closing first would cut off a
/// request that is on its way, and the client could not know whether it had run.
const CLOSE_DELAY: Duration = Duration::from_secs(1);
/// For a request under way at shutdown.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(60);
const LINGER: Duration = Duration::from_secs(5);
const MAX_HEADER_BYTES: usize = 64 << 10;
/// An idle connection keeps the largest buffer that it has had.
const MAX_BUFFER_BYTES: usize = 2 * MAX_HEADER_BYTES;

/// Each connection holds a reference.
struct Shared {
    service: LoadShed<Routes>,
    tls: Option<Acceptor>,
    /// For the answers to ACME challenges.
    tokens: Channel,
    idle_timeout: Duration,
    memory: MemoryBudget,
    /// Connections wait in line for these from their start, and leave the first line once they have shown a token.
    evict_anonymous: Notify,
    evict_any: Notify,
    anonymous_count: AtomicUsize,
}

impl Shared {
    /// The oldest connection makes way: refusing the newest would let idle ones keep everybody out. Those without a
    /// token go first, unless they are so few that the newest would be among them.
    fn evict(&self, max_connections: usize) {
        let are_many = self.anonymous_count.load(Relaxed) > max_connections / 10;
        if are_many { &self.evict_anonymous } else { &self.evict_any }.notify_one();
    }

    async fn evicted(&self, peer: &Peer) {
        let as_anonymous = async {
            self.anonymous_count.fetch_add(1, Relaxed);
            let _counted = Counted(&self.anonymous_count);
            peer.authenticated.run_until_cancelled(self.evict_anonymous.notified()).await
        };
        tokio::select! {
            biased;
            Some(()) = as_anonymous => {}
            () = self.evict_any.notified() => {}
        }
    }
}

struct Counted<'a>(&'a AtomicUsize);

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

/// Returns after `shutdown`, once every connection and everything else in `tasks` has ended.
pub async fn serve(
    mut listener: TcpListener,
    routes: Routes,
    settings: &Settings,
    tokens: Channel,
    tasks: &TaskTracker,
    shutdown: &CancellationToken,
) {
    let shared = Arc::new(Shared {
        service: LoadShedLayer::new(settings.max_requests).layer(routes),
        tls: settings.tls.clone(),
        tokens,
        idle_timeout: settings.idle_timeout,
        memory: settings.memory.requests.clone(),
        evict_anonymous: Notify::new(),
        evict_any: Notify::new(),
        anonymous_count: AtomicUsize::new(0),
    });
    let spawn = |(stream, address)| {
        if Arc::strong_count(&shared) > settings.max_connections as usize {
            shared.evict(settings.max_connections as usize);
        }
        let (shared, shutdown) = (shared.clone(), shutdown.child_token());
        let connection = async move {
            let peer = Peer::new(shared.memory.clone());
            tokio::select! {
                biased;
                ended = serve_connection(stream, address, &peer, &shared, shutdown) => ended,
                cause = when_woken(peer.misbehaves()) => Err(cause.into()),
            }
        };
        tasks.spawn(async {
            if let Err(cause) = connection.await {
                tracing::debug!(%cause, "a connection ended early");
            }
        });
    };
    // Unlike tokio's, this `accept` outlasts errors, and pauses after those that would only repeat.
    while let Some(accepted) = shutdown.run_until_cancelled(Listener::accept(&mut listener)).await {
        spawn(accepted);
    }
    backlog(listener).into_iter().for_each(spawn);
    tasks.close();
    tasks.wait().await;
}

/// Polls `watch` only when it has been woken itself. Its connection's task wakes several times for each request.
async fn when_woken<F: Future>(watch: F) -> F::Output {
    FuturesUnordered::from_iter([watch]).select_next_some().await
}

/// Closes the listener. Connections that the kernel has already accepted would be reset with it.
fn backlog(listener: TcpListener) -> Vec<(TcpStream, SocketAddr)> {
    let Ok(listener) = listener.into_std() else { return Vec::new() };
    let accept = || {
        let (stream, peer) = listener.accept().ok()?;
        stream.set_nonblocking(true).ok()?;
        Some((TcpStream::from_std(stream).ok()?, peer))
    };
    std::iter::from_fn(accept).collect()
}

async fn serve_connection(
    stream: TcpStream,
    address: SocketAddr,
    peer: &Arc<Peer>,
    shared: &Shared,
    shutdown: CancellationToken,
) -> Result<(), axum::BoxError> {
    stream.set_nodelay(true)?;
    let Some(tls) = &shared.tls else {
        return serve_http1(Either::Left(stream), address, peer, shared, shutdown).await;
    };
    // Boxed, so that a plain connection's task does not have the size of these.
    let accepted = tokio::select! {
        accepted = Box::pin(tls.accept(stream, &shared.tokens)) => accepted?,
        () = shared.evicted(peer) => None,
        () = shutdown.cancelled().then(|()| sleep(CLOSE_DELAY)) => None,
    };
    match accepted.map(Box::new) {
        Some(stream) if stream.get_ref().1.alpn_protocol() == Some(b"h2") => {
            Box::pin(http2::serve(with_write_timeout(stream), address, peer, shared, shutdown)).await
        }
        Some(stream) => serve_http1(Either::Right(stream), address, peer, shared, shutdown).await,
        None => Ok(()),
    }
}

fn with_write_timeout<S: AsyncRead + AsyncWrite>(stream: S) -> Pin<Box<TimeoutWriter<S>>> {
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(WRITE_TIMEOUT));
    Box::pin(stream)
}

async fn serve_http1(
    stream: Either<TcpStream, Box<TlsStream<TcpStream>>>,
    address: SocketAddr,
    peer: &Arc<Peer>,
    shared: &Shared,
    shutdown: CancellationToken,
) -> Result<(), axum::BoxError> {
    let closing = shutdown.child_token();
    let service = service_fn(|mut request: Request<Incoming>| {
        request.extensions_mut().insert(ConnectInfo(address));
        request.extensions_mut().insert(peer.clone());
        peer.on_request();
        shared.service.clone().call(request).map_ok(|mut response| {
            peer.on_response();
            if closing.is_cancelled() {
                response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
            }
            response
        })
    });
    let stream = InspectReader::new(with_write_timeout(stream), |bytes: &[u8]| _ = peer.on_read(bytes.len()));
    let mut connection = http1::Builder::new()
        .timer(TokioTimer::new())
        // It counts from the previous reply. `Peer` has the deadline for headers that have begun.
        .header_read_timeout(shared.idle_timeout)
        .max_buf_size(MAX_BUFFER_BYTES)
        .max_header_size(MAX_HEADER_BYTES)
        .serve_connection(TokioIo::new(stream), service);

    let ended = tokio::select! {
        biased;
        _ = when_woken(closing.run_until_cancelled(shared.evicted(peer))) => None,
        ended = &mut connection => Some(ended),
    };
    let Some(ended) = ended else {
        closing.cancel();
        if let Ok(ended) = timeout(CLOSE_DELAY, &mut connection).await {
            return Ok(ended?);
        }
        Pin::new(&mut connection).graceful_shutdown();
        return Ok(match shutdown.run_until_cancelled(&mut connection).await {
            Some(ended) => ended,
            None => timeout(DRAIN_TIMEOUT, connection).await?,
        }?);
    };
    ended?;

    // Closing with input unread resets the connection, and a client that is still sending a refused body would
    // lose the reply that says why (RFC 9112, section 9.6).
    let mut stream = connection.into_parts().io.into_inner().into_inner();
    shutdown.run_until_cancelled(timeout(LINGER, io::copy(&mut stream, &mut io::sink()))).await;
    Ok(())
}
