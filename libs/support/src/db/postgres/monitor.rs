//! Watches the server on a connection outside the pool, and replaces the pool after a failover.
//!
//! A failover may close connections, leave them silent, or leave them on a server that is now read-only.

use std::{pin::pin, sync::Arc, time::Duration};

use futures_util::{StreamExt, stream};
use sqlx::Executor;
use tokio::{sync::watch, time::sleep};

use super::{Pool, PostgresUrl, Server, is_read_only};

const PROBE_EVERY: Duration = Duration::from_millis(500);
/// After this, an unanswered probe is raced against a new connection. A server that is only slow answers it first.
const SILENT_AFTER: Duration = Duration::from_secs(1);
/// For statements under way on a pool that has been replaced.
const GRACE: Duration = Duration::from_millis(500);
const RECONNECT_EVERY: Duration = Duration::from_millis(500);
const MAX_ATTEMPTS_AT_ONCE: usize = 8;

/// The server's side of the deadline for statements outside transactions, which no setting could give them behind a
/// pooler. It terminates, since a commit that is cancelled while it waits for a standby reports success.
const END_OVERDUE: &str = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = session_user AND backend_type = 'client backend'
      AND application_name = current_setting('application_name')
      AND state = 'active' AND query_start < now() - interval '5 seconds'";
const PROBES_FOR_EACH_SWEEP: u32 = 4;

/// Ends when the last handle of the database is dropped.
pub async fn run(url: PostgresUrl, pool_size: u32, mut server: Server, pools: watch::Sender<Arc<Pool>>) {
    let follow = async {
        loop {
            let old = pools.borrow().clone();
            let cause;
            (server, cause) = next_server(&url, &mut server, &old).await;
            tracing::warn!(cause, host = server.options.get_host(), "reconnected to the database");
            pools.send_replace(server.pool(pool_size));
            tokio::spawn(async move {
                sleep(GRACE).await;
                old.abandon().await;
            });
        }
    };
    tokio::select! {
        () = follow => {}
        () = pools.closed() => {}
    }
}

/// Returns once the pool must be replaced and a writable server has answered, and says why.
async fn next_server(url: &PostgresUrl, server: &mut Server, pool: &Pool) -> (Server, &'static str) {
    let mut probes = 0_u32;
    let cause = loop {
        sleep(PROBE_EVERY).await;
        probes = probes.wrapping_add(1);
        let probe = async {
            if pool.is_suspect() || probes.is_multiple_of(PROBES_FOR_EACH_SWEEP) {
                // A broken connection fails the next statement too.
                _ = server.connection.execute(END_OVERDUE).await;
            }
            is_read_only(&mut server.connection).await
        };
        let replacement = async {
            sleep(SILENT_AFTER).await;
            find_writable(url, pool).await
        };
        let answer = tokio::select! {
            biased;
            answer = probe => answer,
            server = replacement => return (server, "its connections had gone silent"),
        };
        match answer {
            Err(_) => break "its connections had closed",
            Ok(true) => break "it had become read-only",
            Ok(false) if pool.is_suspect() => break "statements had timed out, or met a read-only server",
            Ok(false) => pool.set_read_only(false),
        }
    };
    (find_writable(url, pool).await, cause)
}

/// Attempts overlap, so that one which hangs does not delay the next.
async fn find_writable(url: &PostgresUrl, pool: &Pool) -> Server {
    let ticks = stream::unfold(Duration::ZERO, |pause| async move {
        sleep(pause).await;
        Some(((), RECONNECT_EVERY))
    });
    let mut attempts = pin!(ticks.map(|()| Server::find(url)).buffer_unordered(MAX_ATTEMPTS_AT_ONCE));
    loop {
        match attempts.next().await {
            Some(Ok(server)) if !server.is_read_only => return server,
            Some(Ok(_)) if !pool.is_read_only() => {
                tracing::warn!("the database is read-only; looking for a server that accepts writes");
                pool.set_read_only(true);
            }
            _ => {}
        }
    }
}
