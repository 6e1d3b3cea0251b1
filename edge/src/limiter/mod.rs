//! Rate limits. An edge admits from its own buckets and reconciles them with the shared ones in batches, so
//! whatever the edges overshoot together is carried forward as debt.

pub mod address;
mod bucket;
mod refusals;
mod reporter;
mod settings;

use std::{
    convert::Infallible,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use axum::{
    Json,
    extract::ConnectInfo,
    response::{IntoResponse, Response},
};
use doorward_channel::Channel;
use doorward_quota::Rate;
use doorward_trace as trace;
use http::{StatusCode, header, request::Parts};
use opentelemetry::{KeyValue, metrics::Counter};
use parking_lot::Mutex;
use quick_cache::sync::Cache;
use serde_json::json;
use tokio::time::{Instant, timeout_at};

pub use self::settings::{Limit, LimitSettings};
use self::{
    bucket::Bucket,
    refusals::RateLimitedCounter,
    reporter::{SharedBucket, UsageReporter},
};
use crate::fingerprint::fingerprint;

/// For credentials, and as many again for anonymous callers. A bucket that is pushed out is learnt again from the service.
const MAX_BUCKETS: usize = 50_000;
/// The longest that a request waits for the limits service, before it passes anyway.
const MAX_WAIT: Duration = Duration::from_millis(500);

/// Whose allowance a request uses.
#[derive(Clone, Copy)]
pub enum LimitKey<'a> {
    /// The id of a grant or personal token that has been verified.
    Credential(&'a str),
    /// What a caller says is its client id, together with its address.
    Client(&'a str),
    Address,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum RateLimitError {
    #[error("Too many requests, so nothing was done. Try again in {seconds} s.")]
    Rate { seconds: u64 },
    #[error("Too many messages, so nothing was done. Send at most {burst} at once.")]
    Burst { burst: u64 },
}

impl RateLimitError {
    pub fn retry_after_seconds(self) -> u64 {
        match self {
            Self::Rate { seconds } => seconds,
            Self::Burst { .. } => 1,
        }
    }
}

/// In the form of an OAuth error (RFC 6749, section 5.2), with a code that tells a client to keep its tokens.
impl IntoResponse for RateLimitError {
    fn into_response(self) -> Response {
        let headers = [
            (header::RETRY_AFTER, self.retry_after_seconds().to_string()),
            (header::CACHE_CONTROL, "no-store".to_owned()),
        ];
        let body = json!({"error": "temporarily_unavailable", "error_description": self.to_string()});
        (StatusCode::TOO_MANY_REQUESTS, headers, Json(body)).into_response()
    }
}

pub struct Limiter {
    settings: LimitSettings,
    credentials: Cache<String, Arc<SharedBucket>>,
    /// Apart, so that invented callers cannot push real ones out.
    anonymous: Cache<String, Arc<SharedBucket>>,
    reporter: UsageReporter,
    pub(crate) audited_refusals: RateLimitedCounter,
    refusals: Counter<u64>,
    fail_open: Counter<u64>,
}

impl Limiter {
    pub fn new(settings: LimitSettings, tokens: Channel) -> Self {
        let meter = trace::meter();
        let counter = |name, description| {
            let counter =
                meter.u64_counter(name).with_unit("{request}").with_description(description).build();
            // A series that starts at zero lets an alert see the first increase.
            for limit in [Limit::Mcp, Limit::Token, Limit::Register] {
                counter.add(0, &labels(limit));
            }
            counter
        };
        Self {
            settings,
            credentials: Cache::new(MAX_BUCKETS),
            anonymous: Cache::new(MAX_BUCKETS),
            audited_refusals: RateLimitedCounter::new(tokens.clone()),
            reporter: UsageReporter::new(tokens),
            refusals: counter("doorward.limits.refusals", "Requests refused with 429"),
            fail_open: counter("doorward.limits.fail_open", "Requests passed without the limits service"),
        }
    }

    /// Nothing is shared with other edges unless this is running.
    pub async fn reconcile_regularly(&self) -> Infallible {
        self.reporter.report_regularly().await
    }

    /// The peer's address, or the one that trusted proxies vouch for.
    pub fn client_address(&self, request: &Parts) -> IpAddr {
        let peer = request.extensions.get::<ConnectInfo<SocketAddr>>();
        let peer = peer.map_or(Ipv4Addr::UNSPECIFIED.into(), |peer| peer.ip());
        address::client(peer, &request.headers, &self.settings.trusted_proxies)
    }

    /// Counts `requests` against `key`, all or none.
    pub async fn admit(
        &self,
        limit: Limit,
        from: IpAddr,
        key: LimitKey<'_>,
        requests: u64,
    ) -> Result<(), RateLimitError> {
        self.spend(limit, from, key, requests).await.inspect_err(|_| self.refusals.add(1, &labels(limit)))
    }

    async fn spend(
        &self,
        limit: Limit,
        from: IpAddr,
        key: LimitKey<'_>,
        requests: u64,
    ) -> Result<(), RateLimitError> {
        let (rate, range) = self.settings.rate(limit, from);
        if requests > rate.burst {
            return Err(RateLimitError::Burst { burst: rate.burst });
        }
        let (shared, cost) = (self.shared_bucket(limit, rate, range, from, key), rate.cost(requests));
        let mut deadline = None;
        loop {
            let mut reported = {
                let mut bucket = shared.bucket.lock();
                let now = Instant::now();
                let held = bucket.covers(cost, rate, now).map_err(|wait| RateLimitError::Rate {
                    seconds: wait.as_secs() + u64::from(wait.subsec_nanos() > 0),
                })?;
                let fails_open =
                    !self.reporter.is_answering() || deadline.is_some_and(|deadline| deadline <= now);
                if fails_open {
                    self.fail_open.add(1, &labels(limit));
                }
                if fails_open || bucket.is_within_share(cost, held) {
                    bucket.spend(cost, now);
                    self.reporter.record(&shared, &mut bucket, cost, now);
                    return Ok(());
                }
                self.reporter.flush()
            };
            let deadline = *deadline.get_or_insert_with(|| Instant::now() + MAX_WAIT);
            _ = Box::pin(timeout_at(deadline, reported.changed())).await;
        }
    }

    fn shared_bucket(
        &self,
        limit: Limit,
        rate: Rate,
        range: &str,
        from: IpAddr,
        key: LimitKey<'_>,
    ) -> Arc<SharedBucket> {
        let (limit, from) = (limit.name(), address::subscriber(from));
        let name = match key {
            LimitKey::Credential(id) => [limit, range, "credential", id].join(":"),
            LimitKey::Address => format!("{limit}:{range}:address:{from}"),
            // Hashed, since the caller chooses its length and its characters.
            LimitKey::Client(id) => {
                let id = fingerprint(id);
                format!("{limit}:{range}:client:{id}:{from}")
            }
        };
        let is_anonymous = !matches!(key, LimitKey::Credential(_));
        let buckets = if is_anonymous { &self.anonymous } else { &self.credentials };
        let Ok(shared) = buckets.get_or_insert_with(&name, || {
            let bucket = Mutex::new(Bucket::full());
            Ok::<_, Infallible>(Arc::new(SharedBucket { name: name.clone(), rate, is_anonymous, bucket }))
        });
        shared
    }
}

fn labels(limit: Limit) -> [KeyValue; 1] {
    [KeyValue::new("doorward.limit", limit.name())]
}
