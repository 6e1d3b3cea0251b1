//! Lets one replica at a time renew a token, since a refresh token may work only once.

use std::time::{Duration, Instant};

use doorward_support::housekeeping::Lease;
use tonic::Status;

use crate::{Tokens, error::Result};

/// Longer than a token endpoint is given to answer.
const LEASE_TIMEOUT: Duration = Duration::from_secs(9);
const PAUSE: Duration = Duration::from_millis(50);

/// Runs `renew` while nobody else renews the token called `id`. It must begin by reading that token again:
/// whoever held the lease before has usually done the work.
pub async fn with_lease<T>(
    Tokens { db, clock, .. }: &Tokens,
    id: &str,
    renew: impl Future<Output = Result<T>>,
) -> Result<T> {
    let (job, started) = (format!("renew {id}"), Instant::now());
    let lease = loop {
        if let Some(lease) = Lease::acquire(db, clock, &job, Duration::ZERO).await? {
            break lease;
        }
        if started.elapsed() > LEASE_TIMEOUT {
            return Err(Status::unavailable("the token is still being renewed").into());
        }
        tokio::time::sleep(PAUSE).await;
    };
    let outcome = renew.await;
    if let Err(cause) = lease.discard().await {
        tracing::warn!(%cause, "the next renewal of a token must wait for its lease to lapse");
    }
    outcome
}
