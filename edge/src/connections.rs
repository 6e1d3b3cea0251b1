//! Accepts connections, keeps slow ones from staying for ever, and drains them at the end.

use std::{pin::Pin, time::Duration};

use axum::{Router, extract::ConnectInfo, serve::Listener};
use hyper::{
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    io,
    net::{TcpListener, TcpStream},
    time::timeout,
};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

/// For a request's headers to arrive, counted from the previous reply, so it ends idle connections too.
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
/// For a client to take any more of its reply.
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);
/// For a request under way at shutdown.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(60);
const LINGER: Duration = Duration::from_secs(5);
const MAX_HEADER_BYTES: usize = 64 << 10;

/// Returns after `shutdown`, once every connection and everything else in `tasks` has ended.
pub async fn serve(
    mut listener: TcpListener,
    router: Router,
    tasks: &TaskTracker,
    shutdown: &CancellationToken,
) {
    // Unlike tokio's, this `accept` outlasts errors, and pauses after those that would only repeat.
    while let Some((stream, _)) = shutdown.run_until_cancelled(Listener::accept(&mut listener)).await {
        let connection = serve_connection(stream, router.clone(), shutdown.child_token());
        tasks.spawn(async {
            if let Err(cause) = connection.await {
                tracing::debug!(%cause, "a connection ended early");
            }
        });
    }
    drop(listener);
    tasks.close();
    tasks.wait().await;
}

async fn serve_connection(
    stream: TcpStream,
    router: Router,
    shutdown: CancellationToken,
) -> Result<(), axum::BoxError> {
    stream.set_nodelay(true)?;
    let (peer, router) = (ConnectInfo(stream.peer_addr()?), TowerToHyperService::new(router));
    let service = service_fn(move |mut request: http::Request<_>| {
        request.extensions_mut().insert(peer);
        router.call(request)
    });
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(WRITE_TIMEOUT));
    let mut connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .max_header_size(MAX_HEADER_BYTES)
        .serve_connection(TokioIo::new(Box::pin(stream)), service);

    let Some(ended) = shutdown.run_until_cancelled(&mut connection).await else {
        Pin::new(&mut connection).graceful_shutdown();
        return Ok(timeout(DRAIN_TIMEOUT, connection).await??);
    };
    ended?;

    // Closing with input unread resets the connection, and a client that is still sending a refused body would
    // lose the reply that says why (RFC 9112, section 9.6).
    let mut stream = connection.into_parts().io.into_inner();
    shutdown.run_until_cancelled(timeout(LINGER, io::copy(&mut stream, &mut io::sink()))).await;
    Ok(())
}
