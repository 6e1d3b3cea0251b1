//! Counts the requests of valid tokens that were refused, for the audit trail.

use std::{
    collections::HashMap,
    convert::Infallible,
    time::{Duration, SystemTime},
};

use doorward_channel::Channel;
use doorward_proto::{
    Timestamp,
    identity::v1::Caller,
    limits::v1::{RateLimitedCount, ReconcileRequest},
};
use parking_lot::Mutex;

const INTERVAL: Duration = Duration::from_secs(1);
const MAX_BATCH: usize = 1_000;
/// How long a count that cannot be delivered is kept.
const MAX_MINUTES: i64 = 10;

pub struct RateLimitedCounter {
    channel: Channel,
    /// Tells this process's counts from those of other edges.
    reporter: String,
    /// By credential and minute.
    counts: Mutex<HashMap<(String, i64), Entry>>,
}

struct Entry {
    refusals: RateLimitedCount,
    /// The state that the service has confirmed.
    reported: (u32, bool),
}

impl Entry {
    fn state(&self) -> (u32, bool) {
        (self.refusals.count, self.refusals.is_final)
    }

    fn is_pending(&self) -> bool {
        self.reported < self.state()
    }
}

impl RateLimitedCounter {
    pub fn new(channel: Channel) -> Self {
        Self { channel, reporter: uuid::Uuid::new_v4().to_string(), counts: Mutex::default() }
    }

    pub fn count(&self, caller: &Caller) {
        let now = Timestamp::from(SystemTime::now());
        let first = || {
            let caller = Caller { groups: Default::default(), claims: Default::default(), ..caller.clone() };
            let refusals =
                RateLimitedCount { caller: Some(caller), first_time: Some(now), ..Default::default() };
            Entry { refusals, reported: (0, false) }
        };
        let key = (caller.credential_id.clone(), minute(now));
        self.counts.lock().entry(key).or_insert_with(first).refusals.count += 1;
    }

    pub async fn report_regularly(&self) -> Infallible {
        loop {
            tokio::time::sleep(INTERVAL).await;
            self.report(minute(SystemTime::now().into())).await;
        }
    }

    /// When the process stops.
    pub async fn report_last(&self) {
        self.report(minute(SystemTime::now().into()) + 1).await;
    }

    /// The counts of minutes before `now` are final.
    async fn report(&self, now: i64) {
        let (keys, refusals): (Vec<_>, Vec<_>) = {
            let mut counts = self.counts.lock();
            counts.retain(|(_, minute), entry| {
                entry.refusals.is_final = *minute < now;
                (now - minute).abs() <= if entry.is_pending() { MAX_MINUTES } else { 1 }
            });
            let pending = counts.iter().filter(|(_, entry)| entry.is_pending()).take(MAX_BATCH);
            pending.map(|(key, entry)| ((key.clone(), entry.state()), entry.refusals.clone())).unzip()
        };
        if refusals.is_empty() {
            return;
        }
        let request = ReconcileRequest { refusals, reporter: self.reporter.clone(), ..Default::default() };
        if let Err(cause) = self.channel.clone().limits().reconcile(request).await {
            return tracing::warn!(%cause, "refused requests are not in the audit trail yet");
        }
        let mut counts = self.counts.lock();
        for (key, state) in keys {
            counts.entry(key).and_modify(|entry| entry.reported = state);
        }
    }
}

fn minute(time: Timestamp) -> i64 {
    time.seconds.div_euclid(60)
}
