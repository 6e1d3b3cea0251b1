//! Accepts connections, keeps them from staying for ever or becoming too many, and drains them at the end.

use std::{net::SocketAddr, pin::Pin, sync::Arc, time::Duration};

use axum::{Router, extract::ConnectInfo, serve::Listener};
use futures_util::TryFutureExt;
use http::{HeaderValue, Request, header};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    io,
    net::{TcpListener, TcpStream},
    sync::Notify,
    time::timeout,
};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::capacity::Capacity;

/// For a request's headers to arrive, counted from the previous reply, so it ends idle connections too.
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
/// For a client to take any more of its reply.
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);
/// Before a connection is closed, for a busy client to send one more request and be told to close. Closing first would cut off a
/// request that is on its way, and the client could not know whether it had run.
const FAREWELL: Duration = Duration::from_secs(1);
/// For a request under way at shutdown.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(60);
const LINGER: Duration = Duration::from_secs(5);
const MAX_HEADER_BYTES: usize = 64 << 10;

/// Returns after `shutdown`, once every connection and everything else in `tasks` has ended.
pub async fn serve(
    mut listener: TcpListener,
    router: Router,
    capacity: Capacity,
    max_connections: u32,
    tasks: &TaskTracker,
    shutdown: &CancellationToken,
) {
    // Each connection holds a reference, and waits in line from its start. Past the limit the oldest makes way:
    // refusing the newest would let idle ones keep everybody out.
    let crowd = Arc::new(Notify::new());
    let spawn = |(stream, peer)| {
        if Arc::strong_count(&crowd) > max_connections as usize {
            crowd.notify_one();
        }
        let (crowd, shutdown) = (crowd.clone(), shutdown.child_token());
        let connection = serve_connection(stream, peer, router.clone(), capacity.clone(), crowd, shutdown);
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
    peer: SocketAddr,
    router: Router,
    capacity: Capacity,
    crowd: Arc<Notify>,
    shutdown: CancellationToken,
) -> Result<(), axum::BoxError> {
    let closing = shutdown.child_token();
    let service = service_fn(|mut request: Request<Incoming>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        capacity.serve(&router, request).map_ok(|mut response| {
            if closing.is_cancelled() {
                response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
            }
            response
        })
    });
    stream.set_nodelay(true)?;
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(WRITE_TIMEOUT));
    let mut connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .max_header_size(MAX_HEADER_BYTES)
        .serve_connection(TokioIo::new(Box::pin(stream)), service);

    let ended = tokio::select! {
        biased;
        ended = closing.run_until_cancelled(&mut connection) => ended,
        () = crowd.notified() => None,
    };
    let Some(ended) = ended else {
        closing.cancel();
        if let Ok(ended) = timeout(FAREWELL, &mut connection).await {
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
    let mut stream = connection.into_parts().io.into_inner();
    shutdown.run_until_cancelled(timeout(LINGER, io::copy(&mut stream, &mut io::sink()))).await;
    Ok(())
}
