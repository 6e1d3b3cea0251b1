//! Reports what this edge has admitted to the limits service, and learns what the others have.

use std::{collections::VecDeque, convert::Infallible, sync::Arc, time::Duration};

use doorward_channel::Channel;
use doorward_proto::limits::v1::{BucketRate, ReconcileRequest};
use doorward_quota::Rate;
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, watch},
    time::{Instant, timeout},
};

use super::bucket::Bucket;

const INTERVAL: Duration = Duration::from_millis(250);
const DEADLINE: Duration = Duration::from_secs(1);
const MAX_BATCH: usize = 1_000;
/// Less is not worth writing a row for, and waits until it adds up. Only a very high limit makes a request so cheap.
const SMALLEST_REPORT: Duration = Duration::from_millis(1);
/// How many buckets of callers without a credential are reported. Anyone can invent those, and each is a row
/// written; past this rate they are held by this edge alone.
const ANONYMOUS_REPORTS: Rate = Rate::per_minute(12_000, 200);

/// A bucket, with the name by which all edges know it.
pub struct SharedBucket {
    pub name: String,
    pub rate: Rate,
    pub is_anonymous: bool,
    pub bucket: Mutex<Bucket>,
}

pub struct UsageReporter {
    channel: Channel,
    queue: Mutex<VecDeque<Arc<SharedBucket>>>,
    anonymous_reports: Mutex<Bucket>,
    flush: Notify,
    /// Whether the last report was answered. It is sent anew after every report.
    answered: watch::Sender<bool>,
}

impl UsageReporter {
    pub fn new(channel: Channel) -> Self {
        Self {
            channel: channel.with_deadline(DEADLINE),
            queue: Mutex::default(),
            anonymous_reports: Mutex::new(Bucket::full()),
            flush: Notify::new(),
            answered: watch::Sender::new(true),
        }
    }

    pub fn is_answering(&self) -> bool {
        *self.answered.borrow()
    }

    /// Puts `cost` into a report. `bucket` is the shared bucket's own, locked.
    pub fn record(&self, shared: &Arc<SharedBucket>, bucket: &mut Bucket, cost: Duration, now: Instant) {
        if !bucket.queued && bucket.unconfirmed + cost < SMALLEST_REPORT {
            bucket.unconfirmed += cost;
            return;
        }
        if !bucket.queued && (!shared.is_anonymous || self.has_room_for_anonymous(now)) {
            bucket.queued = true;
            self.queue.lock().push_back(shared.clone());
        }
        if bucket.queued {
            bucket.unconfirmed += cost;
        }
    }

    fn has_room_for_anonymous(&self, now: Instant) -> bool {
        let (mut reports, cost) = (self.anonymous_reports.lock(), ANONYMOUS_REPORTS.cost(1));
        reports.covers(cost, ANONYMOUS_REPORTS, now).inspect(|_| reports.spend(cost, now)).is_ok()
    }

    /// Asks for a report at once. The receiver changes when one has ended.
    pub fn flush(&self) -> watch::Receiver<bool> {
        let ended = self.answered.subscribe();
        self.flush.notify_one();
        ended
    }

    pub async fn report_regularly(&self) -> Infallible {
        loop {
            if self.queue.lock().len() < MAX_BATCH {
                _ = timeout(INTERVAL, self.flush.notified()).await;
            }
            self.report().await;
        }
    }

    async fn report(&self) {
        let (request, reported) = self.next_batch();
        if reported.is_empty() {
            return;
        }
        // Backlogs count from when the service read its clock, which is no earlier than this.
        let asked = Instant::now();
        let reply = self.channel.clone().limits().reconcile(request).await.map(tonic::Response::into_inner);
        for (shared, cost) in reported {
            let backlog = reply.as_ref().ok().and_then(|reply| reply.backlog_micros.get(&shared.name));
            let full_at = backlog.and_then(|micros| asked.checked_add(Duration::from_micros(*micros)));
            shared.bucket.lock().settle(cost, full_at);
        }
        match (self.answered.send_replace(reply.is_ok()), reply) {
            (true, Err(cause)) => tracing::warn!(%cause, "limits are not shared; this edge holds them alone"),
            (false, Ok(_)) => tracing::info!("limits are shared again"),
            _ => {}
        }
    }

    fn next_batch(&self) -> (ReconcileRequest, Vec<(Arc<SharedBucket>, Duration)>) {
        let buckets: Vec<_> = {
            let mut queue = self.queue.lock();
            let count = queue.len().min(MAX_BATCH);
            queue.drain(..count).collect()
        };
        let mut request = ReconcileRequest::default();
        let mut reported = Vec::with_capacity(buckets.len());
        for shared in buckets {
            let cost = {
                let mut bucket = shared.bucket.lock();
                bucket.queued = false;
                bucket.unconfirmed
            };
            let spent = request.spent_micros.entry(shared.name.clone()).or_default();
            *spent = spent.saturating_add(cost.as_micros().try_into().unwrap_or(u64::MAX));
            let rate = BucketRate {
                interval_nanos: shared.rate.cost(1).as_nanos().try_into().unwrap_or(u64::MAX),
                capacity_micros: shared.rate.capacity().as_micros().try_into().unwrap_or(u64::MAX),
            };
            request.rates.insert(shared.name.clone(), rate);
            reported.push((shared, cost));
        }
        (request, reported)
    }
}
